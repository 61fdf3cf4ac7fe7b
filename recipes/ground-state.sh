#!/usr/bin/env bash
# Above the capacity, how many constraints per spin must be violated?
set -euo pipefail

capcalc ground-state --penalty count --spins ising,spherical --alpha 0.9c,1.5c,2c,3c --tol 1e-4 \
  --format table --plot errors.pdf
