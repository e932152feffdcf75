# The best model of a table: a blend of several families of learners.
name: table
# The score to report. Classes: macro_f1, accuracy, balanced_accuracy, auc, average_precision,
# log_loss, level_error. Numbers: rmse, mae, r2. auto is the first of each.
metric: auto
# The learners to blend. xgboost, lightgbm and a learner of your own can be added.
families: [derived_lightgbm, network, kernel, forest, linear]
# Changes to a family's own space, such as "+task.space.network.layers={type:int,low:1,high:2}".
space: {}
fixed: {}         # parameters to hold, such as +task.fixed.forest.trees=100
portfolio: null   # how many of the portfolio's candidates to fit before the search; null is all
time_limit: null  # seconds for all the fitting, roughly; the result then depends on the clock
latency_ms: null  # the most milliseconds that the model may take to predict one row
calibrate: true   # soften or sharpen the probabilities, where validation shows a gain
thresholds: true  # fit which class is predicted to the metric; false predicts the likeliest
# Predict a row that repeats training rows from their targets, where validation shows a gain. null
# does so with data.test_path; the default split tests on rows that have no copy in training.
recall: null
refit: false      # after scoring, fit the model anew on all rows, the test rows included
threads: 1        # threads of one fit
