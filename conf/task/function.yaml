# Minimise your own Python function, or a worked example.
name: function
# A YAML file with the settings below, or an example: drains, wind_farm, spray_cooling, antenna.
# What is set here overrides the file. With neither a problem nor an objective, drains runs.
problem: null
objective: null    # model.py:function, or package.module:function
space: {}          # name: {type: float, low: 0, high: 1}; also int, choice and bits
arguments: {}      # keyword arguments for the objective
inputs: null       # files that the objective reads, so that a change in them is a new study
objectives: null   # the names of several objectives
constraints: null  # a cheap function whose values must be at most zero
repair: null       # a function that mends a candidate
handling: null     # of constraints: feasibility, static, growing or repair; a list compares them
penalty: null      # the weight; 500 if static, and 100 at first if growing
noisy: null        # if calls differ: true, or {repeats: [3, 5, 7], reserve: 0.2, seeded: true}
vectorized: null   # true if the functions take and return arrays
