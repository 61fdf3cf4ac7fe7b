#!/usr/bin/env bash
# At what temperature does a binary perceptron above its capacity freeze, and what do noisy margins do?
set -euo pipefail

capcalc free-energy --spins ising --penalty count --alpha 1.5 --beta 1:6:1 \
  --columns beta,free_energy,mean_potential,phase --format table
capcalc free-energy --spins ising --potential '-(x<t)' --mark 't=normal(0,0.5)' --alpha 1.5 --beta 1,2 --format table
