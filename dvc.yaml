# Settings come from conf/, through the generated params.yaml. Outputs go to runs/dvc/<study>/.
vars:
  - stamps: runs/dvc/stamps
  - work: runs/dvc/stages

stages:
  configure:
    desc: Regenerate params.yaml from conf/, and fingerprint each study's data and code.
    cmd: python -m pipelines stage configure
    always_changed: true
    outs:
      - ${stamps}:
          cache: false

  prepare:
    foreach: &table-studies [boosting, table, cnn, features, rolling]
    do:
      desc: Read, split and clean.
      cmd: python -m pipelines stage prepare ${item}
      deps:
        - ${stamps}/${item}/data
        - ${stamps}/${item}/task
      params: ["${item}.data"]
      outs:
        - ${work}/${item}/data

  select:
    foreach: *table-studies
    do:
      desc: Rank the features and settle the subsets.
      cmd: python -m pipelines stage select ${item}
      deps:
        - ${work}/${item}/data
        - ${stamps}/${item}/task
      params: ["${item}.task", "${item}.data"]
      outs:
        - ${work}/${item}/selection

  search:
    foreach: *table-studies
    do:
      desc: Tune with the algorithm and its baselines. After a kill, it resumes.
      cmd: python -m pipelines stage search ${item}
      deps:
        - ${work}/${item}/data
        - ${work}/${item}/selection
        - ${stamps}/${item}/data
        - ${stamps}/${item}/search
      params: &search-settings
        [algorithm, baselines, budget, earlier, earlier_assume, earlier_value, in_flight, repeats,
         seed, start, stop, timeout, "${item}"]
      outs:
        - ${work}/${item}/evaluations.parquet
        - ${work}/${item}/searches.json

  evaluate:
    foreach: *table-studies
    do:
      desc: Fit the winners and the untuned baselines, and score them on the test rows.
      cmd: python -m pipelines stage evaluate ${item}
      deps:
        - ${work}/${item}/data
        - ${work}/${item}/selection
        - ${work}/${item}/evaluations.parquet
        - ${work}/${item}/searches.json
        - ${stamps}/${item}/search
      params: *search-settings
      outs:
        - ${work}/${item}/evaluation

  report:
    foreach: *table-studies
    do:
      desc: Assemble the study's folder, with its report.
      cmd: python -m pipelines stage report ${item}
      deps:
        - ${work}/${item}/data
        - ${work}/${item}/selection
        - ${work}/${item}/evaluations.parquet
        - ${work}/${item}/searches.json
        - ${work}/${item}/evaluation
        - ${stamps}/${item}/report
      params: *search-settings
      outs:
        - runs/dvc/${item}

  function:
    foreach: [drains, wind_farm, spray_cooling, antenna]
    do: &whole-study
      desc: Take a study through every stage.
      cmd: python -m pipelines stage all ${item}
      deps:
        - ${stamps}/${item}
      params: *search-settings
      outs:
        - runs/dvc/${item}

  study:
    foreach: [qpcr, fcm, unet]
    do: *whole-study

  publish:
    desc: Put into MLflow whatever it lacks, and say where to look.
    cmd: python -m pipelines stage publish
    always_changed: true
    deps:
      - runs/dvc/boosting
      - runs/dvc/table
      - runs/dvc/cnn
      - runs/dvc/features
      - runs/dvc/rolling
      - runs/dvc/drains
      - runs/dvc/wind_farm
      - runs/dvc/spray_cooling
      - runs/dvc/antenna
      - runs/dvc/qpcr
      - runs/dvc/fcm
      - runs/dvc/unet

metrics:
  - runs/dvc/boosting/scores.json
  - runs/dvc/table/scores.json
  - runs/dvc/cnn/scores.json
  - runs/dvc/features/scores.json
  - runs/dvc/rolling/scores.json
  - runs/dvc/drains/scores.json
  - runs/dvc/wind_farm/scores.json
  - runs/dvc/spray_cooling/scores.json
  - runs/dvc/antenna/scores.json
  - runs/dvc/qpcr/scores.json
  - runs/dvc/fcm/scores.json
  - runs/dvc/unet/scores.json

plots:
  - runs/dvc/boosting/convergence.csv: &convergence {x: evaluations, y: best}
  - runs/dvc/table/convergence.csv: *convergence
  - runs/dvc/cnn/convergence.csv: *convergence
  - runs/dvc/features/convergence.csv: *convergence
  - runs/dvc/rolling/convergence.csv: *convergence
  - runs/dvc/drains/convergence.csv: *convergence
  - runs/dvc/wind_farm/convergence.csv: *convergence
  - runs/dvc/spray_cooling/convergence.csv: *convergence
  - runs/dvc/antenna/convergence.csv: *convergence
  - runs/dvc/qpcr/convergence.csv: *convergence
  - runs/dvc/fcm/convergence.csv: *convergence
  - runs/dvc/unet/convergence.csv: *convergence
  - runs/dvc/boosting/report/baselines.png
  - runs/dvc/boosting/report/confusion.png
  - runs/dvc/drains/report/fronts.png
  - runs/dvc/qpcr/report/standard_curves.png
