name: pso
particles: null        # null grows with the budget
inertia: [0.7, 0.4]    # one value, or those that it falls from and to
cognitive: 1.5
social: 1.5
constriction: false    # Clerc's factor in place of inertia; needs cognitive + social above 4
neighbourhood: global  # or ring
max_speed: 0.5         # the longest step, as a share of each range
