# The studies of dvc repro. params.yaml is generated from this file: edit here, or in the groups.
# A study's own key replaces the shared one of the same name.
defaults:
  - common
  - data@boosting.data: frost
  - task@boosting.task: boosting
  - task@table.task: table
  - data@table.data: power_plant
  - task@drains.task: function
  - task@wind_farm.task: function
  - task@spray_cooling.task: function
  - task@antenna.task: function
  - task@qpcr.task: qpcr
  - data@qpcr.data: simulated_plate
  - task@cnn.task: cnn
  - data@cnn.data: power_plant
  - task@fcm.task: fcm
  - data@fcm.data: simulated_lesions
  - task@unet.task: unet
  - data@unet.data: simulated_lesions
  - task@features.task: features
  - data@features.data: khan
  - task@rolling.task: rolling
  - data@rolling.data: haute_borne
  - algorithm@drains.algorithm: cuckoo
  - algorithm@antenna.algorithm: cuckoo
  - _self_

boosting:
  task: {library: xgboost, space: {n_estimators: {high: 150}}}
  data: {feature_counts: [8, all]}
  baselines: [lightgbm, xgboost, random]
  budget: 12
  repeats: 2

table:
  data: {folds: 3}

cnn:
  task: {final: {seeds: 1}}
  repeats: 2

# These objectives are too quick to gain from a second worker.
drains:
  task: {problem: drains}
  workers: 1

wind_farm:
  task: {problem: wind_farm}
  baselines: [cuckoo, cascade, pso, random]
  repeats: 2
  workers: 1

spray_cooling:
  task: {problem: spray_cooling}
  baselines: [cuckoo, cascade, pso, random]
  workers: 1

antenna:
  task: {problem: antenna}
  algorithm: {layers: 4}
  baselines: [pso, cascade, random]
  workers: 1

qpcr:
  task: {references: [reference], calibrator: control}
  baselines: [pso, random, lm_alone]
  repeats: 2
  workers: 1

fcm:
  task: {images: 40}
  budget: 30

unet:
  task: {epochs: 30, batch: 8}
  repeats: 1

rolling:
  task: {horizon: 1h}

hydra:  # This lets dvc exp run take your own classes: -S algorithm=my_pso.py:MyPSO
  searchpath: ["swarm-plugins://"]
