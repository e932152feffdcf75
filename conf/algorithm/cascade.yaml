# A PSO that changes moves when one fails; for large budgets and fronts.
name: cascade
particles: null  # a count, or [first, last]; null suits the budget
form: scaled     # or source: its spiral coefficient, and one failure ends a move
pin: null        # use one move only: anneal, helix, pso, de, levy or restart
