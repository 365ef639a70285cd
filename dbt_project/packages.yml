packages:
  - local: uplift
