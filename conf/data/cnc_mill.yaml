# University of Michigan SMART Lab 2018, CNC mill tool wear, CC0.
defaults:
  - files
  - _self_

path: ${oc.env:SWARM_DATA,data}/cnc_mill
target: tool_condition
feature_counts: [12, all]
