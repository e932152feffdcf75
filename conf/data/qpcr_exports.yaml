# Files from three instruments: allotropy (MIT), Hsieh et al. 2016 (CC0), the R package RDML (MIT).
defaults:
  - plate
  - _self_

path: ${oc.env:SWARM_DATA,data}/qpcr_exports
