#!/usr/bin/env bash
# Up to what load can the data of logistic regression be separated, as the signal grows?
set -euo pipefail

{
  echo 'signal;teacher'
  for signal in 1 2 4; do echo "$signal;sign(sigmoid($signal*g)-normcdf(noise))"; done
} | capcalc batch - --spins spherical --columns signal,capacity,r,test_error --format table
