# Grid search, as a baseline.
name: grid
batch: 16  # candidates in flight
