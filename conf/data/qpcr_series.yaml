# Ten-fold dilution series from the R package qpcR (Spiess; GPL-2+), in relative quantities.
defaults:
  - plate
  - _self_

path: ${oc.env:SWARM_DATA,data}/qpcr_series
samples:
  - {well: F1.*, sample: dilution 1, quantity: 1000000}
  - {well: F2.*, sample: dilution 2, quantity: 100000}
  - {well: F3.*, sample: dilution 3, quantity: 10000}
  - {well: F4.*, sample: dilution 4, quantity: 1000}
  - {well: F5.*, sample: dilution 5, quantity: 100}
  - {well: F6.*, sample: dilution 6, quantity: 10}
  - {well: F7.*, sample: dilution 7, quantity: 1, plate: guescini1}
  - {well: F7.*, sample: dilution 7, plate: reps}  # too dilute to be a standard
