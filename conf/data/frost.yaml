# Simulated heat-pump logs, cleaned as the frost study cleans its own.
defaults:
  - files
  - _self_

name: simulated frost logs
simulate: {rows: 16000, seed: 0}
target: level
min_rows: 500
dedup: {weigh: false}
undersample: 0.125
feature_counts: [4, 8, all]
