# Convective PCR runs of Fu et al. 2019, doi:10.7507/1001-5515.201708035.
defaults:
  - plate
  - _self_

path: ${oc.env:SWARM_DATA,data}/ccpcr
samples: [{well: CMV(-), role: negative}]
skip: [Blue_data.xlsx, compare_data.csv]  # copies of other files' tubes
