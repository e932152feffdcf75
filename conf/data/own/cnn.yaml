defaults:
  - /data/files@_here_
  - _self_

folds: 5  # the last one validates
dedup: {window: 0}
