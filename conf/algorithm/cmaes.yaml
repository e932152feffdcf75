name: cmaes
batch: null  # the population; null is Optuna's default
