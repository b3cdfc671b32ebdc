# Common terns of two colonies, each followed by a boat whose GPS gave a fix every second.
# Akeresola et al., Validating hidden Markov models for seabird behavioural inference; labelled by
# the observers in the boats.
title: Terns followed by boat
seed: 1
data:
  flights:
    kind: tracks
    files: [catalogue:terns/Leith_*.csv, catalogue:terns/GlasEileanan_*.csv]
    from_name: "{site}_Common_CR.csv"
    columns: {animal: [site, id], time: [date, tsecs], behaviour: contbeh}
    recode: {behaviour: {AS: active search, TS: transit search, DF: direct flight}}
analyses:
  foraging: {method: classify, data: flights, labels: {column: behaviour}, block_by: animal}
