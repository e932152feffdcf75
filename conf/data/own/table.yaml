defaults:
  - /data/files@_here_
  - _self_

folds: auto
