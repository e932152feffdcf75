# Written by python -m benchmarks.portfolio.
- family: derived_lightgbm
  params: {learning_rate: 0.06, num_leaves: 24, min_child_samples: 8, colsample_bytree: 0.5,
    subsample: 0.85, reg_lambda: 1.0, extra_trees: false, derived: none, link: identity}
- family: linear
  params: {alpha: 3.0, scaling: standard, bins: 0}
- family: network
  params: {layers: 2, width: 128, activation: relu, learning_rate: 0.004, weight_decay: 0.02,
    dropout: 0.1, scaling: robust, bins: 8, link: log}
- family: forest
  params: {splits: random, max_features: 0.9, min_leaf: 1}
- family: derived_lightgbm
  params: {learning_rate: 0.06, num_leaves: 24, min_child_samples: 6, colsample_bytree: 0.35,
    subsample: 0.85, reg_lambda: 1.0, extra_trees: false, derived: pairs, link: log}
- family: network
  params: {layers: 3, width: 64, activation: relu, learning_rate: 0.01, weight_decay: 0.2,
    dropout: 0.05, scaling: rank, bins: 16, link: identity}
- family: network
  params: {layers: 1, width: 128, activation: relu, learning_rate: 0.008, weight_decay: 0.2,
    dropout: 0.3, scaling: rank, bins: 4, link: identity}
- family: kernel
  params: {kernel: laplace, width: 3.0, reweightings: 2, scaling: robust}
