# Katser and Kozitsin, Skoltech Anomaly Benchmark, github.com/waico/SKAB, GPL-3.
defaults:
  - files
  - _self_

path: ${oc.env:SWARM_DATA,data}/skab
target: anomaly
drop: [changepoint]  # a second label
feature_counts: [4, all]
