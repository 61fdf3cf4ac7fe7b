#!/usr/bin/env bash
# Which sets jam as the negative perceptron does, with its power laws of small gaps and forces?
set -euo pipefail

if [[ ${1:-} == --quick ]]; then
  capcalc jamming --margin 0.5 --show fields -o jamming.csv --plot jamming.png
  exit
fi

capcalc jamming --margin 0.5,-0.5 --show fields -o jamming.csv --plot jamming.png

capcalc batch - --command jamming --format table \
  --columns set,margin,K,isostatic,gap_exponent,force_exponent,path_exponent <<'CASES'
set,margin,K
halfspace,-0.5,
halfspace,-2,
slab,,1
ufunc,,1
wedge,,2.5
CASES
