# NASA's C-MAPSS engines. The target is the cycles until failure, capped at 125.
defaults:
  - files
  - _self_

name: cmapss_fd001
path: ${oc.env:SWARM_DATA,data}/cmapss_fd001/train_FD001.txt
layout: cmapss
target: cycles left
kind: numbers
group: unit
drop: [cycle]
folds: 5
dedup: {window: 0}
