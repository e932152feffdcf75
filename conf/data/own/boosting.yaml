defaults:
  - /data/files@_here_
