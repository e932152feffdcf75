# Select a few of a table's columns, scored on outer folds.
name: features
min_features: 1    # the fewest to choose
max_features: 25   # the most; null allows any number
cost: 0.002        # what each feature adds to the loss
front: false       # search the whole front of loss against size; the cost then picks from it
metric: auto       # the share of variance that a ridge leaves; or auc, accuracy, r2 and the others
estimator: null    # such as sklearn.svm.SVC; null is the fast ridge, and a linear model outside
arguments: {}      # the estimator's, such as +task.arguments.C=10
encoding: ranks    # a list of places in a ranking; bits is a bit for each feature
inner_folds: 5     # that score a subset; data.folds is the number of outer ones
rounds: 1          # times that the outer folds are dealt
compare_at: []     # further sizes for the baselines
