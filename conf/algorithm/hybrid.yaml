# A guided swarm, then BFGS, then CMA-ES; each runs while it succeeds.
name: hybrid
batch: null          # the fewest candidates in flight, but for the steps of BFGS; null is 4
keeps_guiding: null  # guided has the whole budget unless the objective is smooth; null: if small
without: []          # parts to leave out: guided, bfgs, axes, valley, screening, local_restarts
