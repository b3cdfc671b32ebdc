# White-faced capuchins at a stone anvil: the steps of cracking a nut, and who draws an audience.
# Data: Goldsborough et al. 2025, as aggregated exports from BORIS.
title: Capuchins at the anvil
data:
  tool_use:
    kind: events
    files: catalogue:capuchins/EXP-ANV-*.csv
    animals: catalogue:capuchins/capuchinIDs.csv
  visits:
    kind: events
    files: catalogue:capuchins/socialattentioncoding.csv
    where: {behaviour: {not: present}} # only notes that an animal is in view
analyses:
  cracking:
    method: interactions
    data: tool_use
    own_acts: true # one animal's own steps, each after the last
    gap: 3 s
    compare: age
  audience:
    method: interactions
    data: visits
    gap: 10 s
