budget: null
repeats: null
seed: 0
baselines: null
start: []
warm_start: null
stop:
  patience: null
  min_gain: 0.0
  target: null
  seconds: null
workers: auto
progress: null
tracking:
  uri: null
  experiment: swarm
algorithm:
  name: auto
boosting:
  data:
    name: simulated frost logs
    path: null
    test_path: null
    simulate:
      rows: 16000
      seed: 0
    encoding: null
    decimal: null
    target: level
    kind: auto
    order: []
    match_case: false
    drop: []
    keep: []
    group: null
    time: null
    day_first: null
    split: groups
    test_share: 0.25
    folds: 3
    seed: 0
    min_rows: 500
    dedup:
      window: 100
      key: null
      passes: []
      tolerance: 0.0
      weigh: false
    undersample: 0.125
    clean_first: false
    feature_counts:
    - 4
    - 8
    - all
  task:
    name: boosting
    library: xgboost
    metric: auto
    space:
      n_estimators:
        type: int
        low: 10
        high: 500
      learning_rate:
        type: float
        low: 0.02
        high: 0.5
        log: true
      max_depth:
        type: int
        low: 2
        high: 10
      min_child_weight:
        type: float
        low: 0.1
        high: 30.0
        log: true
      subsample:
        type: float
        low: 0.5
        high: 1.0
      colsample_bytree:
        type: float
        low: 0.3
        high: 1.0
      reg_lambda:
        type: float
        low: 0.1
        high: 30.0
        log: true
    fixed: {}
    patience: 40
    race: true
    good_starts: true
    coarse_rows: 10000
    bins: 256
    threads: 1
  budget: 20
  repeats: 2
drains:
  task:
    name: function
    problem: drains
    objective: null
    space: {}
    arguments: {}
    inputs: null
    objectives: null
    constraints: null
    repair: null
    handling: null
    penalty: null
    noisy: null
    vectorized: null
  algorithm:
    name: cuckoo
    form: scaled
    nests: null
    discovery: 0.25
    beta: 1.5
    layers: 0
  workers: 1
wind_farm:
  task:
    name: function
    problem: wind_farm
    objective: null
    space: {}
    arguments: {}
    inputs: null
    objectives: null
    constraints: null
    repair: null
    handling: null
    penalty: null
    noisy: null
    vectorized: null
  baselines:
  - cuckoo
  - cascade
  - pso
  - random
  workers: 1
spray_cooling:
  task:
    name: function
    problem: spray_cooling
    objective: null
    space: {}
    arguments: {}
    inputs: null
    objectives: null
    constraints: null
    repair: null
    handling: null
    penalty: null
    noisy: null
    vectorized: null
  baselines:
  - cuckoo
  - cascade
  - pso
  - random
  workers: 1
antenna:
  task:
    name: function
    problem: antenna
    objective: null
    space: {}
    arguments: {}
    inputs: null
    objectives: null
    constraints: null
    repair: null
    handling: null
    penalty: null
    noisy: null
    vectorized: null
  algorithm:
    name: cuckoo
    form: scaled
    nests: null
    discovery: 0.25
    beta: 1.5
    layers: 4
  baselines:
  - pso
  - cascade
  - random
  workers: 1
qpcr:
  task:
    name: qpcr
    model: auto
    cq: threshold
    threshold: null
    baseline: null
    least_rise: null
    replicate_gap: 0.5
    drop_outliers: false
    internal_standard: null
    references:
    - reference
    calibrator: control
    fitness: sse
    bounds: {}
    solve_linear: true
    patience:
    - 3
    - 10
    min_gain: null
  data:
    name: a simulated plate
    path: null
    channels: {}
    simulate:
      samples: 8
      seed: 0
    skip: []
    samples: null
    header: null
    encoding: null
    decimal: null
  baselines:
  - pso
  - random
  - lm_alone
  repeats: 2
  workers: 1
cnn:
  task:
    name: cnn
    front: flat
    channels: 8
    metric: mse
    space:
      learning_rate:
        type: float
        low: 0.0001
        high: 0.03
        log: true
      hidden:
        type: int
        low: 16
        high: 256
        log: true
      dropout: null
      weight_decay: null
    fixed: {}
    batch: 128
    average: true
    best_epoch: true
    epochs: 16
    share: 0.3
    race: true
    final:
      epochs: 100
      patience: 10
      seeds: 3
    device: auto
  data:
    name: a power plant
    path: null
    test_path: null
    simulate: null
    encoding: null
    decimal: null
    target: PE
    kind: auto
    order: []
    match_case: false
    drop: []
    keep: []
    group: null
    time: null
    day_first: null
    split: groups
    test_share: 0.25
    folds: 5
    seed: 0
    min_rows: 0
    dedup:
      window: 0
      key: null
      passes: []
      tolerance: 0.0
      weigh: true
    undersample: 1.0
    clean_first: false
    feature_counts: auto
    bundled: power_plant
