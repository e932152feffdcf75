# @package _global_
# The cuckoo study's LightGBM search, 25 nests for 100 generations, against TPE.
defaults:
  - override /task: boosting
  - override /algorithm: cuckoo

data:
  feature_counts: [all]

task:
  library: lightgbm
  good_starts: false
  race: false
  space:
    n_estimators: null
    max_depth: null
    min_child_weight: null
    subsample: null
    reg_lambda: null
    learning_rate: {low: 0.01, high: 0.3, log: false}
    colsample_bytree: {low: 0.5, high: 1.0}
    num_leaves: {type: choice, options: [15, 31, 63, 127]}
    min_child_samples: {type: choice, options: [20, 50, 100]}

algorithm: {form: source, nests: 25}
budget: 3125  # 25 nests, then 25 flights and 6 discoveries in each generation
stop: {patience: 20, min_gain: 0.001}  # each of the study's 10 generations is two batches here
repeats: 1
baselines: [lightgbm, tpe]
