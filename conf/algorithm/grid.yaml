name: grid
batch: 16  # candidates in flight
