# Tune a small 1-D convolutional network that predicts a number.
name: cnn
front: flat  # keeps track of which feature is which; pooled averages over them, as the source does
channels: 8  # of the convolution
metric: mse  # the score to tune: mse, rmse, mae or r2
space:       # the ranges to search; null takes a parameter out
  learning_rate: {type: float, low: 0.0001, high: 0.03, log: true}
  hidden: {type: int, low: 16, high: 256, log: true}
  dropout: null       # such as {type: float, low: 0, high: 0.5}
  weight_decay: null  # AdamW's, such as {type: float, low: 0.001, high: 1, log: true}
fixed: {}    # parameters to hold, such as +task.fixed.dropout=0.1

batch: 128        # rows in a step; a small table gets fewer, so that an epoch has 16 steps
average: true     # score a running mean of the recent weights, which is steadier
warm_up: 50       # steps over which the learning rate rises to its value
best_epoch: true  # keep the epoch that validates best, and not the last
epochs: 16        # of each candidate
share: 0.3        # of the rows that candidates train on, but at least 4,000
race: true        # stop a candidate whose learning curve cannot reach the best
final:            # the winner's training, on all the rows
  epochs: 100
  patience: 10    # epochs without a gain; null never stops
  seeds: 3        # networks that the model averages
device: auto      # cpu or cuda; auto is cuda if there is one
