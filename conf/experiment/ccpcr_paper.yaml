# @package _global_
# The PSO+ paper's comparisons on its six example tubes: PSO under each fitness, each PSO+, and
# each local solver alone. docs/qpcr.md says which constants are ours.
defaults:
  - override /task: qpcr
  - override /data: plate
  - override /algorithm: pso

data:
  path: ${oc.env:SWARM_DATA,data}/ccpcr/compare_data.csv
  name: the PSO+ paper's tubes

task:
  model: double_sigmoid
  baseline: [1, 15]
  cq: threshold
  fitness: [sse, rmse, r2, adjusted_r2]
  bounds: {a: [-0.1, 0.2], b: [-0.005, 0.005], c: [0.5, 2], d: [-1, 1.1], e: [20, 70], f: [-1, 1.1], g: [20, 70]}
  solve_linear: false
  patience: [3, 6]
  min_gain: 0.0001

algorithm: &swarm {particles: 30, inertia: [0.9, 0.4], cognitive: 1.5, social: 1.5, neighbourhood: global, aligned: 0}
budget: 3000
repeats: 10
baselines:
  - {<<: *swarm, name: pso_plus, handed: 1, restart: false, solver: lm, label: pso + lm}
  - {<<: *swarm, name: pso_plus, handed: 1, restart: false, solver: gauss_newton, label: pso + gauss_newton}
  - {<<: *swarm, name: pso_plus, handed: 1, restart: false, solver: newton_cg, label: pso + newton_cg}
  - {<<: *swarm, name: pso_plus, handed: 1, restart: false, solver: powell, label: pso + powell}
  - lm_alone
  - gauss_newton_alone
  - newton_cg_alone
  - powell_alone
