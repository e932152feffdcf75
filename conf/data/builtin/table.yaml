defaults:
  - /data/power_plant@_here_
