# ISIC 2017 (Codella et al., arXiv:1710.05006, CC0). Its validation split is the test here.
defaults:
  - images
  - _self_

name: isic2017
path: ${oc.env:SWARM_DATA,data}/isic2017/train
test_path: ${oc.env:SWARM_DATA,data}/isic2017/val
validation_share: 0.1
