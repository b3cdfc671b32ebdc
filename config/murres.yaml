# 22 thick-billed murres: do birds with chicks forage differently from birds on eggs?
# Data: Movebank study 248994009 (Elliott). The two stages were tracked on different dates, and the
# report says so.
title: Thick-billed murres, by breeding stage
data:
  birds: {kind: tracks, files: "catalogue:murres/murres.rda"}
analyses:
  stages:
    method: contrast
    data: birds
    compare: animal_reproductive_condition
    trips: {radius: 1 km, min_duration: 30 min} # the colony comes from the deployment columns
