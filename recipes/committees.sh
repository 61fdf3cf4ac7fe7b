#!/usr/bin/env bash
# What do wide tree committee machines store per weight, at RS, one step and full breaking?
set -euo pipefail

units=('relu(x)' 'erf(x)' 'tanh(x)' 'x*normcdf(x)' 'x^2')
if [[ ${1:-} == --quick ]]; then units=('erf(x)'); fi

{
  echo 'activation;rsb'
  for unit in "${units[@]}"; do for steps in 0 1 full; do echo "$unit;$steps"; done; done
} | capcalc batch - --spins spherical --pivot rsb
