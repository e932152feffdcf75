defaults:
  - /data/khan@_here_
