title: wind-farm layout
objective: wind_farm.py:wake_loss
constraints: wind_farm.py:crowding
vectorized: true
budget: 3000
space:
  east_m: {type: float, low: 0, high: 800, size: 6}
  north_m: {type: float, low: 0, high: 500, size: 6}
