# @package _global_
# The cascade study's network search, at its smallest size: 30 particles for 50 iterations, from
# three seeds. That is hours on two cores. Add data.path to run it on your images.
defaults:
  - override /task: unet
  - override /algorithm: cascade

task:
  cleanup:
    vote: majority
    hand_over: best
    space:
      {threshold: null, least_area: null, largest: null, fill: null, swell: null, grow: {low: 0}}

algorithm: {form: source, particles: 30}
budget: 1500
stop: {patience: 20}
repeats: 3
