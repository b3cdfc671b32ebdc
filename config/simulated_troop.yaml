# A simulated troop of twelve, with GPS collars for two mornings and notes on the first.
# Grooming differs from resting, and co-feeding from foraging, only by a partner at arm's length.
title: Simulated troop
seed: 1
data:
  troop: {kind: tracks, files: "simulate:troop", animals: "simulate:troop/animals"}
  focal: {kind: events, files: "simulate:troop/focal"}
analyses:
  activity:
    method: classify
    data: troop
    labels: focal
    folds: 5
    trees: 25
