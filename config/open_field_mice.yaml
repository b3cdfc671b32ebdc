# 59 mice in an open field for ten minutes: does chronic social instability (CSI) change how they
# move? Each video frame has one of 25 pose clusters. Data: BehaviorFlow, ETH Zurich. About 11 MB.
title: Stressed and control mice in an open field
data:
  mice:
    kind: events
    files: catalogue:open_field_mice/*DeepCut*.csv # a row for each frame
    animals: catalogue:open_field_mice/Example_metadata.csv # matched by file name
    rate: 25
    columns: {behaviour: kmeans.25}
analyses:
  stress: {method: contrast, data: mice, compare: condition}
