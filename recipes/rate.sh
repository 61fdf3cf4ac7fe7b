#!/usr/bin/env bash
# How rare is a configuration that gets a given share of random labels right, and which shares are out of reach?
set -euo pipefail

capcalc rate --spins ising --observable 'x>0' --alpha 2 --at 0.5:0.9:0.1 --format table
capcalc rate --spins ising --observable 'tanh(x)' --alpha 2 --weight '2*y^2' --format table
