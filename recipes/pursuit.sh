#!/usr/bin/env bash
# How much structure can be found in pure noise, and how well is a noisy teacher recovered?
set -euo pipefail

# A typical direction has a mean |x| of 0.798.
capcalc pursuit --score 'abs(x)' --alpha 1:64:x4 --format table
capcalc pursuit --score '-log(1+exp(-y*x))' --teacher 'sign(g+0.5*noise)' --alpha 2,8 --format table
