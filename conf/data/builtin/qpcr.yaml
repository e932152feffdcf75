defaults:
  - /data/simulated_plate@_here_
