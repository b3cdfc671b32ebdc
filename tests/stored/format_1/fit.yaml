title: A few simulated animals
data:
  birds: {kind: tracks, files: raw/gps.csv.gz, animals: raw/birds.csv.gz}
  troop: {kind: tracks, files: raw/troop.csv.gz}
  focal: {kind: events, files: raw/focal.csv.gz}
  baskets: {kind: detections, files: raw/shop.csv.gz}
  dogs:
    kind: events
    files: raw/dogs.csv.gz
    animals: raw/dog_table.csv.gz
    unobserved: out of sight
    replicate: dog
analyses:
  sexes:
    method: contrast
    data: birds
    compare: sex
    trips: {radius: 3 km}
    symbols: {speed: {cuts: 15 km/h}}
    sensitivity: true
  xgboost: &classify
    {method: classify, data: troop, labels: focal, windows: 2 min, scales: 3, folds: 3, trees: 5, smooth: true}
  majority: {<<: *classify, models: majority, smooth: false}
  crf: {<<: *classify, models: crf, smooth: false}
  ast: {<<: *classify, models: ast, smooth: false, epochs: 3}
  deepconvlstm: {<<: *classify, models: deepconvlstm, smooth: false, epochs: 1}
  sectors: {method: discover, data: baskets, window: 3 min, step: 1 min, resamples: 2}
  flight: {method: discover, data: birds, step: 5 min, resamples: 2}
  training: {method: interactions, data: dogs, gap: 3 s, role: role, compare: training}
