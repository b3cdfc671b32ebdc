# 12 mice in an Eco-HAB, a ring of four cages with eight antennas, over three days.
# Data: pyEcoHAB, Nencki Institute.
title: Mice in an Eco-HAB, by dark and light
data:
  mice:
    kind: detections
    files: catalogue:ecohab_mice/*.txt # standard_setup.txt, among them, gives the layout
    phases: catalogue:ecohab_mice/config.txt
analyses:
  activities:
    method: discover
    data: mice
    names: # added after a first run, from the descriptions in its report
      A1: staying in B
      A2: staying in C
      A3: roaming
      A4: staying in D
      A5: staying in A
  phases: {method: contrast, data: activities, compare: phase, length: [1, 4]}
  society: {method: social, data: mice}
