#!/usr/bin/env bash
# How hard must a soft constraint be before it gives the capacity of the hard one?
set -euo pipefail

capcalc harden --spins ising --set ufunc --K 1 --format table --plot hardening.pdf
