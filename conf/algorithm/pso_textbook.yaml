# Global-best PSO with Clerc and Kennedy's constants.
defaults:
  - pso
  - _self_

label: textbook pso
particles: 40
inertia: 0.7298
cognitive: 1.49618
social: 1.49618
neighbourhood: global
aligned: 0.0
