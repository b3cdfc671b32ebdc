# Simulated dog training with the six commands of Hemant et al.: sit, run, catch, stand, jump, bark.
title: Simulated dog training
data:
  dogs:
    kind: events
    files: simulate:dogs
    animals: simulate:dogs/animals
    observations: simulate:dogs/observations # how long each session lasted
    unobserved: out of sight
    replicate: dog
analyses:
  training:
    method: interactions
    data: dogs
    gap: 3 s
    role: role
    compare: training
