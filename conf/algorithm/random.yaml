name: random
batch: 16  # candidates in flight
