# A simulated ant migration: 55 workers, 7 rooms in a row, and 12 readers that miss 5 to 15%.
title: A simulated ant colony moves nest
seed: 1
data:
  ants:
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
  filmed: {kind: events, files: simulate:colony/transport}
analyses:
  tasks: {method: discover, data: ants, window: 10 min, step: 10 s, labels: filmed}
