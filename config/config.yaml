# The demo: simulated animals with planted truth, and every analysis. It needs no data or network.
title: "Demo: simulated seabirds, baboons, ants and dogs"
seed: 1
data:
  seabirds: # only males search in loops, two fast minutes and then two slow ones
    kind: tracks
    files: simulate:seabirds
    animals: simulate:seabirds/birds
  troop: # grooming and co-feeding differ from resting and foraging only by a partner close by
    kind: tracks
    files: simulate:troop
    animals: simulate:troop/animals
  focal: {kind: events, files: "simulate:troop/focal"}
  ants: # 55 workers move nest, past 12 readers that miss 5 to 15% of passes
    kind: detections
    files: simulate:colony
    animals: simulate:colony/animals
    layout:
      "1": [old nest 3, tunnel 1]
      "2": [tunnel 1, old nest 2]
      "3": [old nest 2, tunnel 2]
      "4": [tunnel 2, old nest 1]
      "5": [old nest 1, tunnel 3]
      "6": [tunnel 3, arena]
      "7": [arena, tunnel 4]
      "8": [tunnel 4, new nest 1]
      "9": [new nest 1, tunnel 5]
      "10": [tunnel 5, new nest 2]
      "11": [new nest 2, tunnel 6]
      "12": [tunnel 6, new nest 3]
  baskets: {kind: detections, files: "simulate:shop"} # 4 readers, whose ranges make 6 sectors
  dogs: # six commands, taught in two ways
    kind: events
    files: simulate:dogs
    animals: simulate:dogs/animals
    observations: simulate:dogs/observations # how long each session lasted
    unobserved: out of sight
    replicate: dog
  contests: {kind: events, files: "simulate:society"} # eight animals of decreasing ability
analyses:
  sexes:
    method: contrast
    data: seabirds
    compare: sex
    trips: {colony: {lon: -30, lat: 45}, radius: 3 km, min_duration: 2 h}
    symbols:
      speed: {cuts: [15 km/h], names: [L, H]}
    sensitivity: true
  activity: {method: classify, data: troop, labels: focal, folds: 5, trees: 25}
  tasks: {method: discover, data: ants, window: 10 min, step: 10 s}
  castes: {method: contrast, data: tasks, compare: caste} # an analysis as data
  sectors: {method: discover, data: baskets, window: 3 min, step: 10 s}
  training: {method: interactions, data: dogs, gap: 3 s, role: role, compare: training}
  ranks: {method: social, data: contests}
