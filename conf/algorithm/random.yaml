# Random search, as a baseline.
name: random
batch: 16  # candidates in flight
