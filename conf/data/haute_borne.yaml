# Ten weeks of a wind turbine; swarm/data/bundled has the credit.
defaults:
  - series
  - _self_

name: a wind turbine
bundled: haute_borne
target: P_avg
