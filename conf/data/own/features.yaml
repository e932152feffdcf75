defaults:
  - /data/files@_here_
  - _self_

folds: 5  # the outer ones
dedup: {window: 0}
