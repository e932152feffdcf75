# The settings of swarm run.
defaults:
  - common
  - _self_
  - task: boosting
  - optional data: builtin/${task}  # naming data.path switches to data=own/<task>
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

out: null  # the run's folder; null names one under runs/ after the settings

hydra:
  output_subdir: null
  run:
    dir: .
  job:
    chdir: false
