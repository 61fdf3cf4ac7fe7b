#!/usr/bin/env bash
# Which margins store 1, 2 and 4 patterns per Ising spin, and what would a sphere store there?
set -euo pipefail

printf '%s\n' 1 2 4 |
  capcalc threshold --spins ising --alpha - --value |
  capcalc spherical --margin - --format jsonl |
  tee spherical.jsonl |
  capcalc verify - --format table
