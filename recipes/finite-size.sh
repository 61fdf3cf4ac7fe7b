#!/usr/bin/env bash
# How close is a system of twenty spins to the limit?
set -euo pipefail

capcalc simulate --spins ising --N 8:20:4 --samples 200 --format table --plot finite-size.pdf
