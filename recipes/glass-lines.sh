#!/usr/bin/env bash
# Where do the dynamical, Kauzmann and de Almeida-Thouless lines of the negative perceptron part?
set -euo pipefail

margins=-3.5:-1.5:0.25
if [[ ${1:-} == --quick ]]; then margins=-3; fi

capcalc stability --spins spherical --margin $margins --line dynamical,static,at --pivot line --plot glass-lines.png
