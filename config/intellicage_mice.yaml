# 21 mice in two IntelliCages, whose four corners record each visit.
# Data: Puścian and Knapska; Dzik et al. 2017 (CC BY 3.0).
title: Mice in IntelliCages
data:
  mice:
    kind: detections
    files: catalogue:intellicage_mice/*.zip
    phases: catalogue:intellicage_mice/timeline.ini
analyses:
  activities: {method: discover, data: mice}
