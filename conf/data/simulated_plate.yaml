# A simulated plate with known Cq: standards, controls and unknowns, with two targets a well.
defaults:
  - plate
  - _self_

name: a simulated plate
simulate: {samples: 8, seed: 0}
