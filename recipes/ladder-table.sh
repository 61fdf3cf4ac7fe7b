#!/usr/bin/env bash
# How quickly do the steps of symmetry breaking converge? A table for a paper.
set -euo pipefail

capcalc spherical --margin -0.5 --rsb 0:6:1,full --tol 1e-8 --columns rsb,capacity,q_max,guarantee -o ladder.tex
cat ladder.tex
