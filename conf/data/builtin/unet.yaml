defaults:
  - /data/simulated_lesions@_here_
