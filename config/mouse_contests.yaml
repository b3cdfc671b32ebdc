# 12 cohorts of 12 male mice: which acts draw flight, freezing or a subordinate posture?
# Data: Lee et al., Curley lab. Each row is one encounter, with the response that was seen.
title: Contests between mice
data:
  mice:
    kind: events
    files: catalogue:mouse_contests/*.csv
    from_name: "{session}_wl_startend.csv" # a file is a cohort
    ids_within: session # each cohort numbers its mice from 1 to 12
analyses:
  contests:
    method: interactions
    data: mice
    folds: 12 # hold out one cohort at a time
  ranks:
    method: social
    data: mice
    wins: [Bite/Fighting, Chase, Lunge]
    losses: [Flee, Preemptive flee, Preemptive avoidance/flee*, Subordinate posture]
