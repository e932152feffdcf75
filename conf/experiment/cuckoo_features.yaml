# @package _global_
# The cuckoo study's feature selection: a bit for each feature, flipped with the sigmoid of a flight,
# and AUC less 0.01 a feature. docs/features.md says why it fails on wide tables.
defaults:
  - override /task: features
  - override /algorithm: cuckoo

task: {encoding: bits, max_features: null, cost: 0.01, metric: auc, compare_at: [50]}
algorithm: {form: sigmoid, nests: 25}
budget: 2500
baselines: [all, rfe]
