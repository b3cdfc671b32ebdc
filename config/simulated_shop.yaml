# A simulated shop: 60 baskets, and 4 readers whose overlapping ranges make 6 sectors.
title: Customers in a simulated shop
seed: 1
data:
  baskets: {kind: detections, files: simulate:shop}
  planted: {kind: events, files: simulate:shop/sectors}
analyses:
  sectors: {method: discover, data: baskets, window: 3 min, step: 10 s, labels: planted}
