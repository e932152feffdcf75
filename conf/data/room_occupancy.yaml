# Singh and Chaudhari 2018, UCI Machine Learning Repository, doi:10.24432/C5P605, CC BY 4.0.
defaults:
  - files
  - _self_

path: ${oc.env:SWARM_DATA,data}/room_occupancy
target: Room_Occupancy_Count
feature_counts: [4, 8, all]
