# Settings come from conf/, through the generated params.yaml. Outputs go to runs/dvc/<study>/.
vars:
  - boosting_out: runs/dvc/boosting
  - stamp: runs/dvc/stamps/boosting

stages:
  configure:
    desc: Regenerate params.yaml from conf/, and fingerprint each study's data and code.
    cmd: python -m pipelines stage configure
    always_changed: true
    outs:
      - runs/dvc/stamps:
          cache: false

  boosting-prepare:
    desc: Read, split and clean.
    cmd: python -m pipelines stage prepare boosting
    deps:
      - ${stamp}/data
      - ${stamp}/task
    params: [boosting.data]
    outs:
      - ${boosting_out}/data

  boosting-select:
    desc: Rank the features and settle the subsets.
    cmd: python -m pipelines stage select boosting
    deps:
      - ${boosting_out}/data
      - ${stamp}/task
    params: [boosting.task, boosting.data.selection, boosting.data.feature_counts, boosting.data.seed]
    outs:
      - ${boosting_out}/selection

  boosting-search:
    desc: Tune at each feature count, with the algorithm and its baselines.
    cmd: python -m pipelines stage search boosting
    deps:
      - ${boosting_out}/data
      - ${boosting_out}/selection
      - ${stamp}/search
    params: &search-settings
      [algorithm, baselines, budget, in_flight, repeats, seed, start, stop, timeout, boosting]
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
      - ${stamp}/search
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
      - ${stamp}/report
    params: *search-settings
    outs:
      - ${boosting_out}/config.yaml
      - ${boosting_out}/report
      - ${boosting_out}/report.html

  function:
    foreach: [drains, wind_farm, spray_cooling, antenna]
    do: &whole-study
      desc: Take a study through every stage.
      cmd: python -m pipelines stage all ${item}
      deps:
        - runs/dvc/stamps/${item}
      params: [algorithm, baselines, budget, in_flight, repeats, seed, start, stop, timeout, "${item}"]
      outs:
        - runs/dvc/${item}

  study:
    foreach: [table, qpcr, cnn, fcm, unet, features, rolling]
    do: *whole-study

  publish:
    desc: Put into MLflow whatever it lacks, and say where to look.
    cmd: python -m pipelines stage publish
    always_changed: true
    deps:
      - ${boosting_out}/report.html
      - runs/dvc/table
      - runs/dvc/drains
      - runs/dvc/wind_farm
      - runs/dvc/spray_cooling
      - runs/dvc/antenna
      - runs/dvc/qpcr
      - runs/dvc/cnn
      - runs/dvc/fcm
      - runs/dvc/unet
      - runs/dvc/features
      - runs/dvc/rolling

metrics:
  - runs/dvc/table/metrics.json
  - runs/dvc/drains/metrics.json
  - runs/dvc/wind_farm/metrics.json
  - runs/dvc/spray_cooling/metrics.json
  - runs/dvc/antenna/metrics.json
  - runs/dvc/qpcr/metrics.json
  - runs/dvc/cnn/metrics.json
  - runs/dvc/fcm/metrics.json
  - runs/dvc/unet/metrics.json
  - runs/dvc/features/metrics.json
  - runs/dvc/rolling/metrics.json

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
  - runs/dvc/qpcr/report/standard_curves.png
