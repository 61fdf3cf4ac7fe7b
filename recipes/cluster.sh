#!/usr/bin/env bash
#SBATCH --array=0-7 --cpus-per-task=4 --time=30
# A large table in eight parts. A part that is cut short is finished by running the same command again.
#   Slurm:         sbatch cluster.sh, and then: bash cluster.sh merge
#   GNU parallel:  parallel bash cluster.sh ::: {0..7}, and then: bash cluster.sh merge
#   one machine:   bash cluster.sh, or bash cluster.sh --quick
set -euo pipefail

parts=8 step=0.002 task=${SLURM_ARRAY_TASK_ID:-${1:-all}}
if [[ $task == --quick ]]; then step=0.25 task=${2:-all}; fi

# Every eighth value goes to one part, so that the hard rows are shared out evenly.
values() { LC_ALL=C seq 0.01 "$step" 4 | awk -v part="$1" -v parts=$parts '(NR - 1) % parts == part'; }
solve() { values "$1" | capcalc ising --set ufunc --K - -o "part-$1.csv" --resume; }
merge() {
  local files=()
  for part in $(seq 0 $((parts - 1))); do
    files+=("part-$part.csv")
    # A whole part has a header, and a finished row with the status ok for each of its values.
    local wanted=$(($(values "$part" | wc -l)))
    if [[ ! -f part-$part.csv ]] || (($(wc -l < "part-$part.csv") != wanted + 1)) ||
      (($(grep -c ',ok,$' "part-$part.csv") != wanted)); then
      echo "part-$part.csv is missing, cut short or has a failed row: run 'bash cluster.sh $part' again" >&2
      exit 1
    fi
  done
  { head -n 1 part-0.csv; tail -q -n +2 "${files[@]}" | LC_ALL=C sort -t, -k5,5g; } > table.csv
  echo "table.csv has $(($(wc -l < table.csv) - 1)) rows"
}

case $task in
  merge) merge ;;
  all) for part in $(seq 0 $((parts - 1))); do solve "$part"; done; merge ;;
  *) solve "$task" ;;
esac
