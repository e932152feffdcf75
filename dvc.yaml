# Settings come from conf/, through the generated params.yaml. Outputs go to runs/dvc/<study>/.
vars:
  - boosting_out: runs/dvc/boosting

stages:
  configure:
    desc: Regenerate params.yaml from conf/, and fingerprint each study's input files.
    cmd: python -m pipelines stage configure
    always_changed: true
    outs:
      - runs/dvc/sources:
          cache: false

  boosting-prepare:
    desc: Read, split and clean.
    cmd: python -m pipelines stage prepare boosting
    deps: [runs/dvc/sources/boosting, swarm/data]
    params: [boosting.data]
    outs:
      - ${boosting_out}/data

  boosting-select:
    desc: Rank the features and settle the subsets.
    cmd: python -m pipelines stage select boosting
    deps:
      - ${boosting_out}/data
      - swarm/data/selection.py
      - swarm/metrics.py
      - swarm/tasks/boosting
    params: [boosting.task, boosting.data.feature_counts, boosting.data.seed]
    outs:
      - ${boosting_out}/selection

  boosting-search:
    desc: Tune at each feature count, with the algorithm and its baselines.
    cmd: python -m pipelines stage search boosting
    deps:
      - ${boosting_out}/data
      - ${boosting_out}/selection
      - swarm/algorithms
      - swarm/metrics.py
      - swarm/search
      - swarm/tasks/boosting
    params: &search-settings [algorithm, baselines, budget, repeats, seed, start, stop, boosting]
    outs:
      - ${boosting_out}/evaluations.parquet
      - ${boosting_out}/searches.json

  boosting-evaluate:
    desc: Fit the winners and the untuned baselines, and score them on the test rows.
    cmd: python -m pipelines stage evaluate boosting
    deps:
      - ${boosting_out}/data
      - ${boosting_out}/selection
      - ${boosting_out}/searches.json
      - swarm/metrics.py
      - swarm/tasks/boosting
    params: *search-settings
    outs:
      - ${boosting_out}/model
      - ${boosting_out}/results
    metrics:
      - ${boosting_out}/metrics.json

  boosting-report:
    cmd: python -m pipelines stage report boosting
    deps:
      - ${boosting_out}/data
      - ${boosting_out}/selection
      - ${boosting_out}/evaluations.parquet
      - ${boosting_out}/results
      - pipelines/report
      - swarm/reporting
      - swarm/tasks/boosting/report.py
    params: *search-settings
    outs:
      - ${boosting_out}/config.yaml
      - ${boosting_out}/report
      - ${boosting_out}/report.html

  function:
    foreach: [drains, wind_farm, spray_cooling, antenna]
    do:
      desc: Search a worked engineering problem, and report on it.
      cmd: python -m pipelines stage all ${item}
      deps:
        - runs/dvc/sources/${item}
        - pipelines/report
        - swarm/algorithms
        - swarm/reporting
        - swarm/search
        - swarm/tasks/function
      params: [algorithm, baselines, budget, repeats, seed, start, stop, "${item}"]
      outs:
        - runs/dvc/${item}/data
        - runs/dvc/${item}/selection
        - runs/dvc/${item}/evaluations.parquet
        - runs/dvc/${item}/searches.json
        - runs/dvc/${item}/results
        - runs/dvc/${item}/config.yaml
        - runs/dvc/${item}/report
        - runs/dvc/${item}/report.html
      metrics:
        - runs/dvc/${item}/metrics.json

  publish:
    desc: Put into MLflow whatever it lacks, and say where to look.
    cmd: python -m pipelines stage publish
    always_changed: true
    deps:
      - ${boosting_out}/report.html
      - runs/dvc/drains/report.html
      - runs/dvc/wind_farm/report.html
      - runs/dvc/spray_cooling/report.html
      - runs/dvc/antenna/report.html

plots:
  - ${boosting_out}/report/convergence.csv:
      title: "Boosting on simulated frost logs: best validation loss"
      template: scatter
      x: evaluations
      y: best
  - ${boosting_out}/report/convergence.png
  - ${boosting_out}/report/baselines.png
  - ${boosting_out}/report/confusion.png
  - runs/dvc/drains/report/fronts.png
  - runs/dvc/wind_farm/report/convergence.png
  - runs/dvc/spray_cooling/report/convergence.png
  - runs/dvc/antenna/report/convergence.png
