# Optuna's CMA-ES, as a baseline.
name: cmaes
batch: null  # the population; null is Optuna's default
