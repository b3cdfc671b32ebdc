# Play among wild chimpanzees at Bossou: which of one player's moves draw which from the other?
# Data: Mielke and Carvalho 2022, as 89 tabular exports from BORIS.
title: Chimpanzee play
data:
  chimps:
    kind: events
    files: catalogue:chimp_play/*.tsv
    from_modifiers: Play Element # its modifiers are the moves themselves
    unobserved: Out Of Sight
    where:
      behavioral_category: Play Element
      behaviour: # modifiers that are not moves: notes, objects and playmates
        not: [Face_invisible, Ignore, Play Element, Branch, Fruit, Nut, Sapling, Stick, Stone, Tree,
              Fana, Fanle, Fanwaa, Flanle, Jeje, Jire, Joya, Peley, Tua]
analyses:
  play:
    method: interactions
    data: chimps
    gap: 2 s
