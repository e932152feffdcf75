defaults:
  - /data/plate@_here_
