# Accelerometers on the collars of ten cows, at 10 Hz, in a file for each clip of one behaviour.
# WASP-lab, db-cow-walking; labelled by its authors.
title: Cows with accelerometer collars
seed: 1
data:
  collars:
    kind: tracks
    files: catalogue:cow_collars/*.csv
    from_name: "*_{behaviour}_{animal}_*_*.csv"
analyses:
  activity:
    method: classify
    data: collars
    labels: {column: behaviour}
    sensors: [mpu9250_ax, mpu9250_ay, mpu9250_az] # One of the collar's two accelerometers.
    block_by: animal
