# A swarm whose moves a surrogate model picks; for costly objectives.
name: guided
batch: null   # candidates in flight, and so the most workers that can be busy; null is 4
particles: 8  # how many of the best points propose moves
moves: 100    # proposals for each one evaluated
