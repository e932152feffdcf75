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
      - swarm/subsets
      - swarm/tasks/boosting
    params: [boosting.task, boosting.data.selection, boosting.data.feature_counts, boosting.data.seed]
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
    foreach:
      drains: &function {task: function, uses: [swarm/space.py, swarm/parameters.py, swarm/fingerprint.py]}
      wind_farm: *function
      spray_cooling: *function
      antenna: *function
    do: &whole-study
      desc: Take a study through every stage.
      cmd: python -m pipelines stage all ${key}
      deps:
        - runs/dvc/sources/${key}
        - pipelines/report
        - swarm/algorithms
        - swarm/reporting
        - swarm/search
        - swarm/solvers
        - swarm/tasks/${item.task}
        - ${item.uses[0]}
        - ${item.uses[1]}
        - ${item.uses[2]}
      params: [algorithm, baselines, budget, repeats, seed, start, stop, "${key}"]
      outs:
        - runs/dvc/${key}

  study:
    foreach:
      qpcr: {task: qpcr, uses: [swarm/curves, swarm/data, swarm/space.py]}
      cnn: {task: cnn, uses: [swarm/torch_devices.py, swarm/data, swarm/metrics.py]}
      fcm: {task: fcm, uses: [swarm/images, swarm/tasks/_segmentation, swarm/clustering.py]}
      unet: {task: unet, uses: [swarm/images, swarm/tasks/_segmentation, swarm/torch_devices.py]}
      features: {task: features, uses: [swarm/subsets, swarm/data, swarm/metrics.py]}
      rolling: {task: rolling, uses: [swarm/forecasting, swarm/data, swarm/space.py]}
    do: *whole-study

  publish:
    desc: Put into MLflow whatever it lacks, and say where to look.
    cmd: python -m pipelines stage publish
    always_changed: true
    deps:
      - ${boosting_out}/report.html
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
