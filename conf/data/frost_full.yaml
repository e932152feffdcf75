# The simulated logs at the frost study's size, with all 18 of its sensors.
defaults:
  - frost
  - _self_

simulate: {rows: 393000}
keep: [set_temp, indoor_fan_step, heater_stage, rated_hz]  # constant, but among the study's 18
feature_counts: [6, 12, 18]
