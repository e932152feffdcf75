title: spray cooling
objective: spray_cooling.py:measured
noisy: {seeded: true}
budget: 1000
space:
  nozzle: {type: choice, options: [full cone, flat fan, air-assisted]}
  air_bar: {type: float, low: 0.5, high: 4, when: {nozzle: air-assisted}}
  water_bar: {type: float, low: 1, high: 10}
  distance_mm: {type: float, low: 10, high: 120}
  tilt_degrees: {type: float, low: 0, high: 50}
