# What the four papers print, as far as it survives in their text. Most of their tables and all of
# their figures are images that were not available: what is not here is left blank beside our result.
# These values are only shown and compared. Nothing is computed from them or fitted to them.
sakuma:
  table_1:
    # A reconstruction, which satisfies each statement that the paper makes about its table.
    sequences:
      male: [e a d f, a d e a, e a b f b d c]
      female: [a a b f, a e b b, a b f b b c e]
    frequent: # Section 3.1, at a support of 2.
      male: [a, d, e, f, a d, e a]
      female: [a, b, e, f, a b, b b, b f, a b f]
    top: # Section 2, for C = 2.
      male: [d, e a]
      female: [b, b b]
  table_2: # Section 4.1, by the group that is compared with N2 or with females.
    egl-21: {sequences: 72, symbols: 8}
    egl-3: {sequences: 86, symbols: 8}
    dop-3: {sequences: 154, symbols: 8}
    male: {sequences: 968, symbols: 18}
  repeated: # Section 4.3: the symbol that many of a group's top ten patterns repeat.
    - {item: Table 3, group: egl-21, other: N2, levels: {direction: B, state: P, odour: U}}
    - {item: Table 3, group: N2, other: egl-21, levels: {direction: F, state: N, odour: D}}
    - {item: Table 4, group: egl-3, other: N2, levels: {direction: B, state: P, odour: U}}
    - {item: Table 4, group: N2, other: egl-3, levels: {direction: F, state: N, odour: D}}
    - {item: Table 5, group: dop-3, other: N2, levels: {direction: F, state: P, odour: D}}
    - {item: Table 6, group: male, other: female, levels: {speed: H, sst: M, coast: L}}
    - {item: Table 6, group: female, other: male, levels: {speed: L, sst: H, coast: S}}
muscioni:
  best_window: 60 # Seconds, of 60 to 180.
  table_1: # Per cent. The paper also names a CRF, but prints no score for it.
    majority: {accuracy: 36.5, accuracy_sd: 0, weighted_f1: 17.8, weighted_f1_sd: 0}
    ast: {accuracy: 66.05, accuracy_sd: 4.3, weighted_f1: 70.05, weighted_f1_sd: 3.1}
    deepconvlstm: {accuracy: 67.50, accuracy_sd: 1.4, weighted_f1: 69.88, weighted_f1_sd: 1.1}
    xgboost: {accuracy: 77.88, accuracy_sd: 2.3, weighted_f1: 76.54, weighted_f1_sd: 1.7}
  lift: # Section 6, in points.
    baselines: {accuracy: 10, weighted_f1: 6}
    network: {accuracy: 7, weighted_f1: 4}
cabanes:
  shop: # Section 4.2.3.
    sectors: 6
    readers: 4
    shares: {dishes: 0.48, flowers: 0.06, furniture: 0.02} # S5, S2 and S4, without the entrance.
    way_in: [entrance, flowers] # S1 and S2.
    hub: dishes # S5.
    hub_links: 4
  ants: # Section 4.3.3.
    activities: 8
    workers: 55
    false_transporters: 2
    error: 0.05
hemant:
  support: [8, 9] # Per cent.
  thresholds: [1, 2, 3, 4, 5, 6, 7, 8, 9]
