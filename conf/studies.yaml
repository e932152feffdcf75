# The studies of dvc repro. params.yaml is generated from this file: edit here, or in the groups.
# A study's own key replaces the shared one of the same name.
defaults:
  - common
  - data@boosting.data: frost
  - task@boosting.task: boosting
  - _self_

boosting:
  budget: 20
  repeats: 2
