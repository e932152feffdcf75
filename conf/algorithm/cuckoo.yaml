# Cuckoo search, for rugged problems and several distinct optima.
name: cuckoo
form: scaled     # or reference (Yang and Deb), source (1% flights that reflect), or sigmoid
nests: null      # null is 25, or for the scaled form a number that suits the budget
discovery: 0.25  # pa, in the reference and source forms
beta: 1.5        # the exponent of the flights
layers: 0        # small swarms that each refine a distinct optimum; the source uses 4
