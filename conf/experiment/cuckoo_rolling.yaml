# @package _global_
# The cuckoo study's online re-tuning: a three-hour horizon, 25 nests for 25 generations, and every
# winner adopted. It re-tunes every ten minutes, which a replay cannot afford; this does so weekly.
defaults:
  - override /task: rolling
  - override /algorithm: cuckoo

task: {horizon: 3h, margin: -1000000}
algorithm: {form: source, nests: 25}
budget: 800
