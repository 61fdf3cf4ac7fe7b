#!/usr/bin/env bash
# How are the gaps and forces distributed at jamming, and is it isostatic?
set -euo pipefail

capcalc spherical --margin 0.5,-0.5 --show fields -o jamming.csv --plot jamming.pdf

# Contacts per spin: fewer than 1 at a positive margin, and 1 at a negative one.
capcalc spherical --margin 0.5,-0.5 --show fields --format tsv --columns margin,capacity,contact_fraction |
  uniq | awk 'NR > 1 { printf "margin %s: %.2f contacts per spin\n", $1, $2 * $3 }'
