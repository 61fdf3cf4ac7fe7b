"""Measure again the constants in capcalc/parisi/error/margins.py on which an extrapolated capacity's error rests.

python benchmarks/margins.py [--cases 40] [--seed 0]

Each random capacity is climbed to 1e-9. That limit then judges the earlier rungs, and the answers at looser tolerances.
"""

import argparse
from collections import defaultdict

import numpy as np

from capcalc.constraints.named import closed_set
from capcalc.parisi.error import margins
from capcalc.parisi.objective import Objective
from capcalc.parisi.priors import prior_named
from capcalc.parisi.search.goal import Goal
from capcalc.parisi.search.ladder import Ladder, climb
from capcalc.quantities.constraint import Constraint

TIGHTEST, LOOSER = 1e-9, (1e-4, 1e-5, 1e-6, 1e-7)
RESOLVED = 30  # a distance counts once it is this many errors of the limit
# The constant that each measured ratio is to be held against.
CONSTANTS = {
    "distance / gain, on a continuous rung": ("MULTIPLE", "UNMEASURED_DOUBT"),
    "distance / gain, where regions have one or two levels": ("YOUNG_MULTIPLE", "YOUNG_DOUBT"),
    "distance / gain, where a region has no level": ("NEW_DOUBT",),
    "miss / error of an answer, without the last factor": ("CAUTION",),
    "change on finer nodes / noise": ("SLOPE_NOISES",),
}


def random_ratio(random):
    spins, name, parameter = [
        ("spherical", "halfspace", {"margin": random.uniform(-3, -0.1)}),
        ("spherical", "ufunc", {"K": random.uniform(0.1, 3)}),
        ("spherical", "wedge", {"K": random.uniform(0.2, 3)}),
        ("ising", "ufunc", {"K": random.uniform(0.8, 3)}),
    ][random.integers(4)]
    return Constraint(prior_named(spins), closed_set(name, parameter)).ratio()


def measure(model):
    continuous, young, new, answers, noises = CONSTANTS
    ladder = Ladder(Objective(model), Goal(tolerance=TIGHTEST))
    limit = ladder.climb()
    for each in (rung.forecast for rung in ladder.rungs):
        if each.gain and (distance := each.value - limit.value) > RESOLVED * limit.error:
            yield continuous if each.is_continuous else new if each.new > each.young else young, distance / each.gain
    for tolerance in LOOSER:
        found = climb(Objective(model), Goal(tolerance=tolerance))
        if found.error > RESOLVED * limit.error:
            yield answers, margins.CAUTION * abs(found.value - limit.value) / found.error
    yield noises, abs(limit.bound - ladder.rungs[-1].value) / ladder.rungs[-1].best.noise


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    random, ratios = np.random.default_rng(options.seed), defaultdict(list)
    for _ in range(options.cases):
        for kind, ratio in measure(random_ratio(random)):
            ratios[kind].append(ratio)
    print("| Ratio | Count | Least | Median | Most | Constants |\n" + "| --- " * 6 + "|")
    for kind, names in CONSTANTS.items():
        figures = " | ".join(f"{each:.3g}" for each in np.quantile(ratios[kind] or [np.nan], [0, 0.5, 1]))
        constants = ", ".join(f"`{name}` = {getattr(margins, name):g}" for name in names)
        print(f"| {kind} | {len(ratios[kind])} | {figures} | {constants} |")


if __name__ == "__main__":
    main()
