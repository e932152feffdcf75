# Genes of four kinds of tumour; swarm/data/bundled has the credit.
defaults:
  - files
  - _self_

name: Khan's tumours
bundled: khan
target: tumour
folds: 5
dedup: {window: 0}
