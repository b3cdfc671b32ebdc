title: Saved models, applied to the data that they were fitted to
data:
  birds: {kind: tracks, files: raw/gps.csv.gz}
  troop: {kind: tracks, files: raw/troop.csv.gz}
  baskets: {kind: detections, files: raw/shop.csv.gz}
analyses:
  majority: {method: classify, data: troop, saved_model: models/majority.npz}
  xgboost: {method: classify, data: troop, saved_model: models/xgboost.npz}
  crf: {method: classify, data: troop, saved_model: models/crf.npz}
  ast: {method: classify, data: troop, saved_model: models/ast.npz}
  deepconvlstm: {method: classify, data: troop, saved_model: models/deepconvlstm.npz}
  sectors: {method: discover, data: baskets, saved_model: models/sectors.npz}
  flight: {method: discover, data: birds, saved_model: models/flight.npz}
