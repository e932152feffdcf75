defaults:
  - /data/images@_here_
