#!/usr/bin/env bash
# Rebuild one part of reports/, after getting its data: reports/rebuild.sh room_occupancy
set -euo pipefail

# A part, its data sets, and for a study the settings of `swarm run`.
parts='
ccpcr                  ccpcr          task=qpcr data=ccpcr repeats=10 baselines=[pso,lm_alone]
ccpcr_paper            ccpcr          experiment=ccpcr_paper
cmapss_fd001           cmapss_fd001   task=cnn data=cmapss_fd001 repeats=10
cnn_initial_weights    cmapss_fd001   experiment=cnn_initial_weights data=cmapss_fd001
cnn_paper              cmapss_fd001   experiment=cnn_paper data=cmapss_fd001
isic2017_fcm           isic2017       task=fcm data=isic2017
isic2017_unet          isic2017       task=unet data=isic2017 task.encoder=resnet18
qpcr_exports           qpcr_exports   task=qpcr data=qpcr_exports
qpcr_instruments       qpcr_exports
qpcr_series            qpcr_series    task=qpcr data=qpcr_series
room_occupancy         room_occupancy task=boosting data=room_occupancy repeats=1
singh                  singh          task=features data=singh task.rounds=4 task.compare_at=[50]
skab                   skab           task=boosting data=skab repeats=1
wind                   wind           task=rolling data=wind task.horizon=1h baselines=[persistence,once,refit,cold,cold_x3]
benchmarks/evaluations -
benchmarks/nist        nist
benchmarks/tables      -
benchmarks/tables_logs room_occupancy,skab
benchmarks/targets     -
benchmarks/tuning      -
'

if [ $# -eq 0 ]; then
  echo "usage: reports/rebuild.sh PART [setting=value ...]"
  awk 'BEGIN { printf "%-24s%s\n", "PART", "DATA" } NF { printf "%-24s%s\n", $1, $2 }' <<<"$parts"
  exit
fi
read -r part sets settings <<<"$(awk -v part="${1%/}" '$1 == part' <<<"$parts")"
if [ -z "$part" ]; then
  echo "error: no part is named $1; reports/rebuild.sh alone lists them" >&2
  exit 1
elif [ -z "$settings" ] && [ $# -gt 1 ]; then
  echo "error: $part takes no settings" >&2
  exit 1
fi

[[ "${SWARM_DATA:-/}" == /* ]] || SWARM_DATA="$PWD/$SWARM_DATA"
cd "$(dirname "$0")/.."
export SWARM_DATA="${SWARM_DATA:-$PWD/data}"
set -f # The lists below are split into words, and brackets in them are no file patterns.
[ "$sets" = - ] || python -m pipelines download ${sets//,/ }

case "$part" in
  benchmarks/nist)
    table="$(python -m benchmarks.nist)"
    echo "$table" | tee "reports/$part.csv"
    ;;
  qpcr_instruments)
    python -m benchmarks.qpcr
    ;;
  benchmarks/*)
    python -m pip install --quiet --constraint constraints.txt -r benchmarks/requirements.txt
    python -m "${part/\//.}"
    ;;
  *)
    python -m pipelines run $settings "out=runs/reports/$part" "${@:2}"
    set +f
    rm -rf "reports/$part" && mkdir "reports/$part"
    cp "runs/reports/$part"/metrics.json "runs/reports/$part"/report/*.{md,csv,png} "reports/$part"
    ;;
esac
