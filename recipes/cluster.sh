#!/usr/bin/env bash
#SBATCH --array=0-7 --cpus-per-task=4 --time=30
# A large table in eight parts. A part that is cut short is finished by running the same command again.
#   Slurm:         sbatch cluster.sh, and then: bash cluster.sh merge
#   GNU parallel:  parallel bash cluster.sh ::: {0..7}, and then: bash cluster.sh merge
#   one machine:   bash cluster.sh, or bash cluster.sh --quick
set -euo pipefail

parts=8 step=0.002 task=${SLURM_ARRAY_TASK_ID:-${1:-all}}
if [[ $task == --quick ]]; then step=0.25 task=all; fi

# Every eighth value goes to one part, so that the hard rows are shared out evenly.
solve() {
  LC_ALL=C seq 0.01 "$step" 4 | awk -v part="$1" -v parts=$parts '(NR - 1) % parts == part' |
    capcalc ising --set ufunc --K - -o "part-$1.csv" --resume
}
merge() {
  { head -n 1 part-0.csv; tail -q -n +2 part-*.csv | LC_ALL=C sort -t, -k5,5g; } > table.csv
  echo "table.csv has $(($(wc -l < table.csv) - 1)) rows"
}

case $task in
  merge) merge ;;
  all) for part in $(seq 0 $((parts - 1))); do solve "$part"; done; merge ;;
  *) solve "$task" ;;
esac
