budget: null
repeats: null
seed: 0
baselines: null
start: []
warm_start: null
earlier: null
earlier_value: null
earlier_assume: {}
stop:
  patience: null
  min_gain: 0.0
  target: null
  seconds: null
in_flight: null
timeout: null
workers: auto
scheduler: null
progress: null
tracking:
  uri: null
  experiment: swarm
  patience: 120
  upload: scores
  evaluation_runs: 250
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
    positive: null
    weight: null
    match_case: false
    missing: null
    censored: null
    drop: []
    keep: []
    categorical: []
    calendar: null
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
    selection: rfe
    feature_counts:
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
        high: 150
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
        high: 100.0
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
    stopping: smooth
    hand_over: sound
    calibrate: false
    thresholds: true
    race: true
    good_starts: true
    coarse_rows: 10000
    bins: 256
    threads: 1
  baselines:
  - lightgbm
  - xgboost
  - random
  budget: 12
  repeats: 2
table:
  task:
    name: table
    metric: auto
    families:
    - derived_lightgbm
    - network
    - kernel
    - forest
    - linear
    space: {}
    fixed: {}
    portfolio: null
    time_limit: null
    latency_ms: null
    calibrate: true
    thresholds: true
    recall: null
    refit: false
    threads: 1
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
    positive: null
    weight: null
    match_case: false
    missing: null
    censored: null
    drop: []
    keep: []
    categorical: []
    calendar: null
    group: null
    time: null
    day_first: null
    split: groups
    test_share: 0.25
    folds: 3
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
    selection: rfe
    feature_counts: auto
    bundled: power_plant
drains:
  task:
    name: function
    problem: drains
    objective: null
    command: null
    folder: null
    space: {}
    direction: null
    arguments: {}
    inputs: null
    objectives: null
    constraints: null
    repair: null
    handling: null
    penalty: null
    noisy: null
    vectorized: null
    recheck: null
    curve: null
    race: null
    score: null
    score_pattern: null
    score_file: null
    env: {}
    templates: null
    max_initial_failures: null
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
    command: null
    folder: null
    space: {}
    direction: null
    arguments: {}
    inputs: null
    objectives: null
    constraints: null
    repair: null
    handling: null
    penalty: null
    noisy: null
    vectorized: null
    recheck: null
    curve: null
    race: null
    score: null
    score_pattern: null
    score_file: null
    env: {}
    templates: null
    max_initial_failures: null
  baselines:
  - cuckoo
  - cascade
  - pso
  - random
  repeats: 2
  workers: 1
spray_cooling:
  task:
    name: function
    problem: spray_cooling
    objective: null
    command: null
    folder: null
    space: {}
    direction: null
    arguments: {}
    inputs: null
    objectives: null
    constraints: null
    repair: null
    handling: null
    penalty: null
    noisy: null
    vectorized: null
    recheck: null
    curve: null
    race: null
    score: null
    score_pattern: null
    score_file: null
    env: {}
    templates: null
    max_initial_failures: null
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
    command: null
    folder: null
    space: {}
    direction: null
    arguments: {}
    inputs: null
    objectives: null
    constraints: null
    repair: null
    handling: null
    penalty: null
    noisy: null
    vectorized: null
    recheck: null
    curve: null
    race: null
    score: null
    score_pattern: null
    score_file: null
    env: {}
    templates: null
    max_initial_failures: null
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
    cq: auto
    threshold: null
    baseline: null
    least_rise: null
    replicate_gap: 0.5
    drop_outliers: false
    internal_standard: null
    references:
    - reference
    calibrator: control
    efficiency: null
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
    warm_up: 50
    best_epoch: true
    epochs: 16
    share: 0.3
    race: true
    final:
      epochs: 100
      patience: 10
      seeds: 1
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
    positive: null
    weight: null
    match_case: false
    missing: null
    censored: null
    drop: []
    keep: []
    categorical: []
    calendar: null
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
    selection: rfe
    feature_counts: auto
    bundled: power_plant
  repeats: 2
fcm:
  task:
    name: fcm
    width: 128
    images: 40
    race: 0.5
    members:
      lab:
        colour: lab
        clusters: 2
        texture: 0
      hsv:
        colour: hsv
        clusters: 3
        texture: 0
      textured:
        colour: lab
        clusters: 4
    usual:
      hair: 2
      blur: 0.6
      corners: true
      light: 0.7
      second: 2.8
      third: 2.5
      texture: 0.1
      pale: 0.3
      floor: 1.05
      centre: 1.15
      gamma: 1.05
      level: 0.22
      opening: 2
      central: true
      relent: 4.5
    space:
      relent:
        type: float
        low: 0.5
        high: 10
      hair:
        type: int
        low: 0
        high: 3
      blur:
        type: float
        low: 0.3
        high: 3
      light:
        type: float
        low: 0
        high: 1
      second:
        type: float
        low: 0.2
        high: 6
        log: true
      third:
        type: float
        low: 0.2
        high: 6
        log: true
      texture:
        type: float
        low: 0.1
        high: 3
        log: true
      pale:
        type: float
        low: 0
        high: 1
      floor:
        type: float
        low: 0
        high: 3
      opening:
        type: int
        low: 0
        high: 3
      centre:
        type: float
        low: 0
        high: 2.5
      gamma:
        type: float
        low: 0.3
        high: 1.3
      level:
        type: float
        low: 0.03
        high: 0.8
    refinement:
      algorithm:
        name: cascade
        particles: 10
      budget: 40
    cleanup:
      vote: null
      budget: 60
      hand_over: sound
      usual:
        largest: true
        fill: hull
      space:
        least_area:
          type: float
          low: 0.02
          high: 2
          log: true
        largest:
          type: choice
          options:
          - false
          - true
        fill:
          type: choice
          options:
          - none
          - holes
          - hull
        grow:
          type: float
          low: -1.5
          high: 4
        swell:
          type: float
          low: -5
          high: 15
        smooth:
          type: float
          low: 0
          high: 3
        smoothing:
          type: choice
          options:
          - gaussian
          - close_open
  data:
    name: simulated lesions
    path: null
    mask_path: null
    test_path: null
    test_mask_path: null
    simulate:
      images: 120
      seed: 0
    metadata_path: null
    group: null
    group_pattern: null
    split: groups
    test_share: 0.25
    validation_share: 0.15
    seed: 0
  budget: 30
unet:
  task:
    name: unet
    encoder: null
    encoder_path: null
    space:
      learning_rate:
        type: float
        low: 1.0e-05
        high: 0.01
        log: true
      weight_decay:
        type: float
        low: 1.0e-06
        high: 0.001
        log: true
      encoder_rate:
        type: float
        low: 0.0004
        high: 0.003
        log: true
      decoder_rate:
        type: float
        low: 0.001
        high: 0.008
        log: true
      augmentation:
        type: float
        low: 0.7
        high: 1.5
      jaccard_weight:
        type: float
        low: 0.3
        high: 5
        log: true
    search:
      width: null
      images: null
      epochs: null
      inherited_epochs: null
      radius: null
      prune: null
    channels: null
    members: null
    epochs: 30
    width: null
    batch: 8
    patience: 30
    device: auto
    cleanup:
      vote: null
      budget: 60
      hand_over: sound
      usual: {}
      space:
        threshold:
          type: float
          low: 0.2
          high: 0.8
        least_area:
          type: float
          low: 0.02
          high: 2
          log: true
        largest:
          type: choice
          options:
          - false
          - true
        fill:
          type: choice
          options:
          - none
          - holes
          - hull
        grow:
          type: float
          low: -1.5
          high: 4
        swell:
          type: float
          low: -5
          high: 15
        smooth:
          type: float
          low: 0
          high: 3
        smoothing:
          type: choice
          options:
          - gaussian
          - close_open
  data:
    name: simulated lesions
    path: null
    mask_path: null
    test_path: null
    test_mask_path: null
    simulate:
      images: 120
      seed: 0
    metadata_path: null
    group: null
    group_pattern: null
    split: groups
    test_share: 0.25
    validation_share: 0.15
    seed: 0
  repeats: 1
features:
  task:
    name: features
    min_features: 1
    max_features: 25
    cost: 0.002
    front: false
    metric: auto
    estimator: null
    arguments: {}
    encoding: ranks
    inner_folds: 5
    rounds: 1
    compare_at: []
  data:
    name: Khan's tumours
    path: null
    test_path: null
    simulate: null
    encoding: null
    decimal: null
    target: tumour
    kind: auto
    order: []
    positive: null
    weight: null
    match_case: false
    missing: null
    censored: null
    drop: []
    keep: []
    categorical: []
    calendar: null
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
    selection: rfe
    feature_counts: auto
    bundled: khan
rolling:
  task:
    name: rolling
    horizon: 1h
    interval: null
    warm_up: null
    window: 4000
    validation: 1000
    probation: 500
    margin: 1.0
    metric: rmse
    space:
      lags:
        type: int
        low: 2
        high: 48
        log: true
      memory:
        type: float
        low: 0.2
        high: 1.0
      learning_rate:
        type: float
        low: 0.005
        high: 0.3
        log: true
      num_leaves:
        type: int
        low: 2
        high: 32
        log: true
      min_child_samples:
        type: int
        low: 5
        high: 300
        log: true
      colsample_bytree:
        type: float
        low: 0.3
        high: 1.0
    fixed: {}
  data:
    name: a wind turbine
    path: null
    encoding: null
    decimal: null
    target: P_avg
    time: null
    day_first: null
    timezone: null
    missing: null
    censored: null
    drop: []
    keep: []
    bundled: haute_borne
