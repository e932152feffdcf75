title: antenna pattern
objective: antenna.py:highest_side_lobe
vectorized: true
budget: 4000
space:
  gap_wavelengths: {type: float, low: 0.3, high: 1.6, size: 4}
  steer_degrees: {type: float, low: -20, high: 20}
