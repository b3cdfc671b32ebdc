# Wild chickadees at four feeders in each of two experiments, from the loggers' raw files.
# Data: feedr (LaZerte).
title: Chickadees at RFID feeders
data:
  birds:
    kind: detections
    files: catalogue:chickadees/raw/*/*.TXT
    from_name: "{board}/*" # the loggers were moved for each experiment, which has its own folder
    timezone: America/Vancouver
analyses:
  feeding: {method: discover, data: birds}
