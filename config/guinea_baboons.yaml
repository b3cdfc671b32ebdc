# Guinea baboons: 13 wear proximity sensors, and an observer follows one animal at a time.
# Gelardi et al. 2020, SocioPatterns (CC BY-NC-SA); labelled by their observer.
title: Guinea baboons, from contacts alone
seed: 1
data:
  sensors:
    kind: contacts
    files: catalogue:guinea_baboons/baboons_proximity_data.txt.gz
    timezone: UTC+2
  observed:
    kind: events
    files: catalogue:guinea_baboons/baboons_obs_data.txt.gz
    timezone: UTC+2
    unobserved: Invisible
    # The adults that wear sensors were seen at these for minutes: too little to learn from.
    recode: {behaviour: {Embracing: Other, Chasing: Other, Carrying: Other, Playing with: Other}}
analyses:
  activity: {method: classify, data: sensors, labels: observed}
  society: {method: social, data: sensors}
