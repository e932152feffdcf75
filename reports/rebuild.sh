#!/usr/bin/env bash
# Rebuild one study's report: reports/rebuild.sh room_occupancy. SWARM_DATA must hold the data set.
set -euo pipefail
cd "$(dirname "$0")/.."
swarm run task=boosting "data=$1" repeats=10 "out=runs/reports/$1"
rm -rf "reports/$1" && mkdir "reports/$1"
cp "runs/reports/$1"/metrics.json "runs/reports/$1"/report/*.{md,csv,png} "reports/$1"
