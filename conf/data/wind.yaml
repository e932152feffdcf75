# ENGIE, La Haute Borne, Etalab Open Licence 2.0: two years of one turbine.
defaults:
  - series
  - _self_

path: ${oc.env:SWARM_DATA,data}/wind
target: P_avg
