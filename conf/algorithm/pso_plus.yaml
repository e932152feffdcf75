# A PSO with a local solver, for curve fits and smooth valleys.
name: pso_plus
solver: null   # lm, gauss_newton, newton_cg or powell; null is lm for curves, and else powell
handed: 8      # points that the solver gets each iteration
restart: true  # they then start afresh; false lets them lead the swarm, as in the source
steps: 25      # the most steps in one run of the solver
# The swarm, as in pso.yaml.
particles: null
inertia: 0.65
cognitive: 1.6
social: 1.6
constriction: false
neighbourhood: widening
aligned: 0.3
max_speed: 0.5
