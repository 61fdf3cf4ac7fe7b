#!/usr/bin/env bash
# At what coupling does a random restricted Boltzmann machine become a spin glass? At β = α^(−1/4).
set -euo pipefail

capcalc bipartite --alpha 0.5,1 --beta 0.9:1.5:0.2 --columns alpha,beta,free_energy,q_max,phase --format table
