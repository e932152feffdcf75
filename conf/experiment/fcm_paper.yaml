# @package _global_
# The cascade study's fuzzy c-means: two clusters of Lab pixels, centres refined by the swarm, three
# seeds, a majority vote and a tuned clean-up. Add data.path to run it on your images.
defaults:
  - override /task: fcm
  - override /algorithm: cascade

task:
  members: {lab: null, hsv: null, textured: null, first: {}, second: {}, third: {}}
  usual: {hair: 0, blur: 0, corners: false, light: 0, second: 1, third: 1, texture: 0, pale: 1, floor: 0, centre: 0, gamma: 1, level: 0.5, opening: 0, central: false, relent: 0}
  space: null
  refinement:
    algorithm: {form: source, particles: 30}
    budget: 1500
  cleanup:
    vote: majority
    hand_over: best
    usual: {largest: false, fill: holes}
    space: {least_area: null, largest: null, fill: null, swell: null, grow: {low: 0}}

algorithm: {form: source}
baselines: [plain]
