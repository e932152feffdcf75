# A power plant's output from four ambient readings; swarm/data/bundled has the credit.
defaults:
  - files
  - _self_

name: a power plant
bundled: power_plant
target: PE
folds: 5
dedup: {window: 0}
