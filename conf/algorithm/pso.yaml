# Particle swarm optimisation, for very cheap objectives.
name: pso
particles: null          # a count, or [first, last]; null suits the budget
inertia: 0.65            # one value, or [first, last]
cognitive: 1.6
social: 1.6
constriction: false      # Clerc's factor in place of inertia; needs cognitive + social above 4
neighbourhood: widening  # global, ring, or widening from one to the other
aligned: 0.3             # the share of particles with one random factor for all axes
max_speed: 0.5           # the longest step, as a share of each range
