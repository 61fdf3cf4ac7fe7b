#!/usr/bin/env bash
# How much does a weight of a few evenly spaced levels store, per weight and per bit?
set -euo pipefail

counts="2 3 4 5 8 16"
if [[ ${1:-} == --quick ]]; then counts="2 3"; fi

{
  echo 'levels;alphabet'
  for count in $counts; do echo "$count;{$(seq -s , $((1 - count)) 2 $((count - 1)))}"; done
} | capcalc batch - --command discrete --columns levels,capacity --format tsv |
  awk 'NR == 1 { print "levels  per weight  per bit" }
       NR > 1 { printf "%6d  %10.5f  %7.5f\n", $1, $2, $2 * log(2) / log($1) }'
