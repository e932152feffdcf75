title: storm drains
objective: drains.py:cost_and_depth
objectives: [cost, worst_depth]
repair: drains.py:never_narrowing
handling: [feasibility, static, growing, repair]
budget: 2000
space:
  diameter_mm: {type: choice, options: [300, 400, 500, 600], size: 12}
  pumps: {type: bits, size: 3}
  head_m: {type: float, low: 10, high: 50}
