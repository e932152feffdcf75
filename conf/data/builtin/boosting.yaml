defaults:
  - /data/frost@_here_
