#!/usr/bin/env bash
# How far below the RS and annealed bounds can a capacity be proved to lie? Two LaTeX tables.
set -euo pipefail

margins=-0.25,-0.5,-1,-1.5,-2,-3 widths=0.9,1,1.25,1.5,2,3
if [[ ${1:-} == --quick ]]; then margins=-0.25 widths=0.9; fi

{
  capcalc prove --spins spherical --margin $margins --columns margin,proved_bound,rs --format latex
  capcalc prove --spins ising --set ufunc --K $widths --columns K,proved_bound,rs,annealed --format latex
} | tee proved-bounds.tex
