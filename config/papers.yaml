# What `ethomine reproduce` runs: each experiment of the four papers, on public data and on
# simulations. Settings are the papers' own where they give them. docs/papers.md has the rest.
title: The four papers, rebuilt
seed: 1
papers:
  sakuma: {worms: [worm_strains, odour_strains], birds: [shearwater_sexes]}
  muscioni: {baboons: [rodent_behaviour, troop_behaviour]}
  cabanes: {shop: [shop_sectors], ants: [colony_activities]}
  hemant: {dogs: [mouse_trees, chimp_trees, dog_trees]}

data:
  worms: # Posture over time, as the amplitude of the first eigenworm.
    kind: tracks
    files: catalogue:worms/Worms_*.tsv
    header: [strain]
    recode:
      strain: {1: N2, 2: goa-1, 3: unc-1, 4: unc-38, 5: unc-63}
  odour_assay: {kind: tracks, files: "simulate:odour", unit: mm}
  shearwaters:
    kind: tracks
    files: catalogue:shearwaters/train/*.csv
    header: [lon, lat, _, _, _, time, _, _]
    from_name: "{trip}.csv"
    animals: {files: "catalogue:shearwaters/train_labels.csv", header: [sex], in_file_order: true}
    recode:
      sex: {0: male, 1: female}

  rodent_pairs:
    kind: tracks
    files: catalogue:rodent_pairs/*DLC*.csv
    from_name: "{session}DLC*.csv"
    rate: 30
    unit: px
    ids_within: session
    min_likelihood: 0 # The files are already filtered.
  rodent_labels:
    kind: events
    files: catalogue:rodent_pairs/*_annot.txt
    from_name: "{session}_annot.txt"
    rate: 30
    unobserved: base
  troop: {kind: tracks, files: "simulate:troop"}
  troop_labels: {kind: events, files: "simulate:troop/focal"}

  shop: {kind: detections, files: "simulate:shop"}
  shop_labels: {kind: events, files: "simulate:shop/sectors"}
  colony:
    kind: detections
    files: simulate:colony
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
  colony_labels: {kind: events, files: "simulate:colony/activities"}

  mouse_contests:
    kind: events
    files: catalogue:mouse_contests/*.csv
    from_name: "{session}_wl_startend.csv"
    ids_within: session
  chimp_play:
    kind: events
    files: catalogue:chimp_play/*.tsv
    from_modifiers: Play Element # its modifiers are the moves themselves
    unobserved: Out Of Sight
    where:
      behavioral_category: Play Element
      behaviour: # modifiers that are not moves: notes, objects and playmates
        not: [Face_invisible, Ignore, Play Element, Branch, Fruit, Nut, Sapling, Stick, Stone, Tree,
              Fana, Fanle, Fanwaa, Flanle, Jeje, Jire, Joya, Peley, Tua]
  dogs:
    kind: events
    files: simulate:dogs
    animals: simulate:dogs/animals
    unobserved: out of sight

analyses:
  worm_strains:
    method: contrast
    data: worms
    compare: strain
    reference: N2
    symbols: # Eight, as in the paper, but of posture: these worms met no odour.
      bend: {column: value, quantiles: 4, names: [1, 2, 3, 4]}
      change: {change_of: value, names: [D, U]}
    length: [10, 90]
  odour_strains:
    method: contrast
    data: odour_assay
    compare: strain
    reference: N2
    symbols:
      direction: {toward: {x: -20, y: 0}, names: [B, F]}
      state: {pirouette: {}, names: [N, P]}
      odour: {change_of: odour, names: [D, U]}
    length: [10, 90]
  shearwater_sexes:
    method: contrast
    data: shearwaters
    compare: sex
    step: 1 min
    symbols: # --sea-temperature puts sst between these two.
      speed: {cuts: [15 km/h], names: [L, H]}
      coast:
        distance_to:
          - catalogue:coastline/ne_10m_coastline.7z
          - catalogue:coastline/ne_10m_minor_islands_coastline.json
        quantiles: 3
        names: [S, M, L]
    length: [10, 90]

  rodent_behaviour:
    method: classify
    data: rodent_pairs
    labels: rodent_labels
    protocol: paper
    max_gap: 2 s
    epochs: 10
    windows: [1 s, 2 s, 3 s] # The paper's ratios, for bouts that last seconds.
    search_with_network: false
    scales: [] # The paper describes each window alone.
    models: [majority, crf, ast, deepconvlstm, xgboost]
  troop_behaviour:
    method: classify
    data: troop
    labels: troop_labels
    protocol: paper
    proximity: 2 m
    windows: [60 s, 120 s, 180 s]
    search_with_network: false
    scales: []
    models: [majority, crf, ast, deepconvlstm, xgboost]

  shop_sectors: {method: discover, data: shop, window: 3 min, step: 10 s, labels: shop_labels}
  colony_activities:
    {method: discover, data: colony, window: 10 min, step: 10 s, labels: colony_labels}

  mouse_trees: {method: interactions, data: mouse_contests}
  chimp_trees: {method: interactions, data: chimp_play, gap: 2 s}
  dog_trees: {method: interactions, data: dogs, gap: 3 s, role: role}
