# 631 trips of streaked shearwaters from Awashima, Japan: what do males do that females don't?
# Data: Animal Behavior Challenge 2018. Coastline: Natural Earth. About 95 MB are downloaded.
title: Streaked shearwaters, by sex
data:
  birds:
    kind: tracks
    files: catalogue:shearwaters/train/*.csv
    header: [lon, lat, _, _, daytime, time, _, _] # the files have none; time is elapsed seconds
    from_name: "{trip}.csv"
    animals: # line i gives the sex for the i-th file
      files: catalogue:shearwaters/train_labels.csv
      header: [sex]
      in_file_order: true
    recode:
      sex: {0: male, 1: female}
analyses:
  sexes:
    method: contrast
    data: birds
    compare: sex
    step: 1 min
    symbols:
      speed: {cuts: [15 km/h], names: [L, H]}
      coast:
        distance_to: # Awashima itself is only among the minor islands
          - catalogue:coastline/ne_10m_coastline.7z
          - catalogue:coastline/ne_10m_minor_islands_coastline.json
        quantiles: 3
        names: [S, M, L]
    length: [10, 90]
