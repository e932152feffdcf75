# @package _global_
# The frost study's own protocol, on simulated logs of its size. Add data.path and data.target to
# run it on yours. docs/boosting.md says where it is unsound.
defaults:
  - override /task: boosting
  - override /data: frost_full
  - override /algorithm: pso

data:
  min_rows: 500
  dedup: {window: 100, weigh: false}
  undersample: 0.125
  clean_first: true
  split: random
  test_share: 0.3
  folds: 1
  feature_counts: [6, 12, 18]

task:
  library: xgboost
  metric: accuracy
  stopping: metric
  hand_over: best
  thresholds: false
  good_starts: false
  space:
    n_estimators: {low: 50, high: 500}
    max_depth: {low: 3, high: 12}
    learning_rate: {low: 0.01, high: 0.5, log: false}
    min_child_weight: null
    subsample: null
    colsample_bytree: null
    reg_lambda: null

algorithm: {particles: 10, inertia: 0.8, cognitive: 1.5, social: 1.5, neighbourhood: global, aligned: 0}
budget: 100
repeats: 1
baselines: [gbdt, lightgbm, xgboost]
