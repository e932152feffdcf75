#!/usr/bin/env bash
# Rebuild one folder here: reports/rebuild.sh room_occupancy. SWARM_DATA must hold its data set.
set -euo pipefail
cd "$(dirname "$0")/.."
case "$1" in
  room_occupancy | skab) settings=(task=boosting "data=$1" repeats=10) ;;
  ccpcr) settings=(task=qpcr data=ccpcr repeats=10 "baselines=[pso,lm_alone]") ;;
  qpcr_exports | qpcr_series) settings=(task=qpcr "data=$1") ;;
  cmapss_fd001) settings=(task=cnn "data=$1" repeats=10) ;;
  cnn_initial_weights) settings=("experiment=$1" data=cmapss_fd001) ;;
  cnn_paper) settings=("experiment=$1" data=cmapss_fd001) ;;
  isic2017_fcm) settings=(task=fcm data=isic2017) ;;
  isic2017_unet) settings=(task=unet data=isic2017 algorithm=cascade) ;;
  singh) settings=(task=features "data=$1" task.rounds=4 "task.compare_at=[50]") ;;
  wind) settings=(task=rolling "data=$1" task.horizon=1h "baselines=[persistence,once,refit,cold,cold_x3]") ;;
  ccpcr_paper) settings=("experiment=$1") ;;
  *) echo "no report is named $1" >&2 && exit 1 ;;
esac
python -m pipelines run "${settings[@]}" "out=runs/reports/$1" "${@:2}"
rm -rf "reports/$1" && mkdir "reports/$1"
cp "runs/reports/$1"/metrics.json "runs/reports/$1"/report/*.{md,csv,png} "reports/$1"
