# @package _global_
# The PSO-CNN study's own network and protocol: 300 trainings of 50 epochs. Its data is private, so
# add data.path and data.target. docs/cnn.md says where it is unsound.
defaults:
  - override /task: cnn
  - override /algorithm: pso

data: {split: random, test_share: 0.15, folds: 6}

task:
  front: pooled
  channels: 16
  space:
    learning_rate: {low: 0.0001, high: 0.01}
    hidden: {low: 16, high: 256, log: false}
  batch: 32
  average: false
  warm_up: 0
  best_epoch: false
  epochs: 50
  share: 1.0
  race: false
  final: {epochs: 50, patience: null, seeds: 1}

algorithm: {particles: 15, inertia: [0.9, 0.4], cognitive: 1.5, social: 1.5, neighbourhood: global, aligned: 0}
budget: 300
repeats: 1
baselines: [manual]
