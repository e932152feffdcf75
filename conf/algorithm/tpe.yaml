# Optuna's tree-structured Parzen estimator, as a baseline.
name: tpe
batch: null  # candidates in flight; null is 1, at which it is strongest
