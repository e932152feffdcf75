# Tune XGBoost or LightGBM on a table, for classes or numbers.
name: boosting
# xgboost, lightgbm, or a learner of your own, such as my_learner.py:MyLearner. auto is XGBoost if it
# is installed, and otherwise LightGBM.
library: auto
# The score to tune. Classes: macro_f1, accuracy, balanced_accuracy, auc, average_precision,
# log_loss, level_error. Numbers: rmse, mae, r2. auto is the first of each.
metric: auto
# What to search: any parameter of the library, by its scikit-learn name. null takes one out.
space:
  n_estimators: {type: int, low: 10, high: 500}  # read off each fit, at no cost in budget
  learning_rate: {type: float, low: 0.02, high: 0.5, log: true}
  max_depth: {type: int, low: 2, high: 10}
  min_child_weight: {type: float, low: 0.1, high: 100.0, log: true}
  subsample: {type: float, low: 0.5, high: 1.0}
  colsample_bytree: {type: float, low: 0.3, high: 1.0}
  reg_lambda: {type: float, low: 0.1, high: 30.0, log: true}
fixed: {}     # parameters to hold, such as +task.fixed.max_depth=6
patience: 40  # stop a fit after this many trees without a gain; null never does
stopping: smooth  # choose the number of trees by a smooth loss; metric uses task.metric itself
# sound drops features, or leaves the start points, only for a gain beyond chance. best hands over
# whatever validates best.
hand_over: sound
calibrate: false  # soften or sharpen the booster's probabilities, where validation shows a gain
thresholds: true  # fit which class is predicted to the metric; false predicts the likeliest
race: true    # give up on a candidate whose first folds trail the best; false scores them all
good_starts: true  # begin every search with four settings that suit most tables
coarse_rows: 10000  # race on a sample of this size first, if a fold has four times as many rows
bins: 256     # histogram bins a feature
threads: 1    # threads of one fit
