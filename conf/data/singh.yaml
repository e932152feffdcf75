# Singh et al. 2002: 12,600 genes in 102 prostate samples.
defaults:
  - files
  - _self_

path: ${oc.env:SWARM_DATA,data}/singh
target: label
folds: 5
dedup: {window: 0}
