# What every study starts from. swarm run also takes out, the run's folder.
defaults:
  - _self_
  - algorithm: auto

budget: null      # evaluations of one search; null is the task's own, such as 50 for boosting
repeats: null     # seeds for each algorithm: seed, seed + 1, ...; null is the task's own, mostly 3
seed: 0           # of the searches; data.seed is that of the split
baselines: null   # algorithms and the task's own baselines to compare with; null is the usual set
start: []         # points for every search to evaluate first
warm_start: null  # an earlier run's folder, to start from its best points
earlier: null     # a run's folder, a journal or a table, whose evaluations guide each search for free
earlier_value: null  # ... its column of values, if that is not clear; a list for several objectives
earlier_assume: {}   # ... the values that parameters had before they were searched
stop:             # end a search before its budget
  patience: null  # ... after this many generations without a gain
  min_gain: 0.0   # ... larger than this
  target: null    # ... or at this value
  seconds: null   # ... or after this time, for each search
in_flight: null   # candidates under evaluation at once, best four a worker; null is the algorithm's
timeout: null     # seconds after which an evaluation is killed and recorded as failed

workers: auto     # local processes; they change the speed alone
scheduler: null   # a Dask scheduler's address or .json file, in place of local processes
progress: null    # true or false; null shows a bar on a terminal
tracking:         # MLflow
  uri: null       # null is MLFLOW_TRACKING_URI, or else mlflow.db in this folder
  experiment: swarm
  patience: 120   # seconds to wait at the end for a server that is down
  upload: scores  # what a server is sent: scores, model (adds it) or all (adds tables and report)
  evaluation_runs: 250  # of each search, how many evaluations get a run, for MLflow's charts
