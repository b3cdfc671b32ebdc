# Ten videos of two rodents, tracked by DeepLabCut, with the pair's behaviour in each frame.
# Mouse Behavior Classification 2024, doi:10.6084/m9.figshare.30393298; labelled by its authors.
title: Pairs of rodents on video
seed: 1
data:
  poses:
    kind: tracks
    files: catalogue:rodent_pairs/*.csv
    rate: 30
    ids_within: session
    min_likelihood: 0 # The files are already filtered.
  scored:
    kind: events
    files: catalogue:rodent_pairs/*_annot.txt
    rate: 30
    unobserved: base
analyses:
  behaviour: {method: classify, data: poses, labels: scored, max_gap: 2 s}
