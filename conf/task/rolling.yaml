# Forecast a time series, and re-tune as its rows arrive.
name: rolling
# A span is a number of steps, or a duration such as 30min, 3h or 7D.
horizon: 1        # how far ahead each forecast looks
interval: null    # between re-tunings; null is a week, within 30 to 1,008 steps
warm_up: null     # before the first tuning; null is the most of 2 intervals, 20 horizons, 100 steps
window: 4000      # the most history that a model is fitted on
validation: 1000  # the span that a search is scored on
probation: 500    # the latest rows, on which its winner must beat the model in use
margin: 1.0       # ... by this many standard errors
metric: rmse      # the error to tune: rmse or mae
# What to search: lags, memory (the share of the window to use), or any parameter of LightGBM.
space:
  lags: {type: int, low: 2, high: 48, log: true}
  memory: {type: float, low: 0.2, high: 1.0}
  learning_rate: {type: float, low: 0.005, high: 0.3, log: true}
  num_leaves: {type: int, low: 2, high: 32, log: true}
  min_child_samples: {type: int, low: 5, high: 300, log: true}
  colsample_bytree: {type: float, low: 0.3, high: 1.0}
fixed: {}         # parameters to hold, such as +task.fixed.n_estimators=100
