# @package _global_
# Does it pay to search the first convolution's weights? The range is He's uniform one, so the
# random baseline is the best of as many He draws.
defaults:
  - override /task: cnn
  - override /algorithm: cuckoo

task:
  space:
    learning_rate: null
    hidden: null
    kernel: {type: float, low: -1.414, high: 1.414, size: 24}
  epochs: 3
  race: false
  final: {epochs: 60, patience: null, seeds: 1}

budget: 100
repeats: 10
baselines: [he, random]
