# Optimise your own Python function, any program, or a worked example.
name: function
# A YAML file with the settings below, or an example: drains, wind_farm, spray_cooling, antenna.
# What is set here overrides the file. With no problem, objective or command, drains runs.
problem: null
objective: null    # model.py:function, or package.module:function
command: null      # or a program to run, such as python train.py --lr {lr}
folder: null       # where relative paths start; null is the file's folder, or the current one
space: {}          # name: {type: float, low: 0, high: 1}; also int, choice and bits
direction: null    # minimize or maximize, or a list with one for each objective
arguments: {}      # keyword arguments for the objective, or fixed values for the command
inputs: null       # files that the objective reads, so that a change in them is a new study
objectives: null   # the names of several objectives
constraints: null  # a cheap function whose values must be at most zero
repair: null       # a function that mends a candidate
handling: null     # of constraints: feasibility, static, growing or repair; a list compares them
penalty: null      # the weight; 500 if static, and 100 at first if growing
noisy: null        # if calls differ: true, or {repeats: [3, 5, 7], reserve: 0.2, seeded: true}
vectorized: null   # true if the functions take and return arrays
recheck: null      # false skips the two evaluations by which a rerun checks for a change
curve: null        # last or best, if the objective gives a score for each epoch
race: null         # prune poor candidates early: true, or {warmup: 5}
# For a command. Unless these say otherwise, its score is the last line that is just a number.
score: null        # what it calls the score, as val_loss in "val_loss: 0.31"; a list for several
score_pattern: null  # or a regular expression, with the number in a group
score_file: null   # a JSON, CSV or text file that it writes, to read in place of what it prints
env: {}            # environment variables for it, which may hold placeholders too
templates: null    # files to copy into each run's folder, with their placeholders filled in
max_initial_failures: null  # give up if so many runs fail before any succeeds; null is 10
