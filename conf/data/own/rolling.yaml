defaults:
  - /data/series@_here_
