"""Random cases over the whole supported range, each checked against a tighter run, `verify`, restarts and the laws.

python benchmarks/convergence.py [--capacities 1000] [--others 200] [--seed 0] [--jobs 2]
"""

import argparse
import math
import time
import warnings
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from joblib import Parallel, delayed

import capcalc
from capcalc.constraints.named import FAMILIES, closed_set
from capcalc.parisi.functional.path import GroundPath, ThermalPath
from capcalc.parisi.objective import Objective
from capcalc.parisi.search.newton import descend
from capcalc.quadrature.resolution import STANDARD
from capcalc.quantities.constraint import Constraint

# Where the phase at capacity changes, from bisection on the phase that each family reports.
BOUNDARIES = [
    ("ising", "ufunc", 0.81709945),
    ("ising", "wedge", math.sqrt(2 * math.log(2))),
    ("ising", "squarewave", 0.66),
    ("spherical", "halfspace", 0.0),
    ("spherical", "halfspace", -1.4),
    ("spherical", "ufunc", 0.49),
    ("spherical", "ufunc", 1.938),
    ("spherical", "wedge", 0.295),
    ("spherical", "slab", 1.764),
    ("spherical", "squarewave", 1.109),
]
POTENTIALS = [
    "tanh(x-{a})", "-relu({a}-x)", "-(x<{a})", "cos({b}*x+{a})", "-abs(x-{a})", "abs(x)", "logcosh({b}*x)",
    "-relu({a}-x)^2", "exp(-(x-{a})^2)", "min(abs(x),{b})", "-(x^2-{b})^2/4", "erf({b}*x)*(x>{a})",
]  # fmt: skip


@dataclass
class Report:
    name: str
    options: dict
    faults: list = field(default_factory=list)
    coverage: float = 0.0  # the distance from the tighter answer, over the claimed error
    missed_tighter: bool = False
    phase: str | None = None
    seconds: float = 0.0

    def require(self, holds, fault):
        if not holds:
            self.faults.append(fault)


def capacity_case(random):
    spins, kind = str(random.choice(["ising", "spherical"])), random.random()
    if kind < 0.15:
        ends = np.sort(np.round(random.uniform(-3, 3, random.integers(2, 8)), 3) + 0.0)
        ends = [-math.inf] * random.integers(2) + np.unique(ends).tolist()
        ends += [math.inf] * (len(ends) % 2)
        return spins, {"set": list(zip(ends[::2], ends[1::2], strict=True))}
    name = str(random.choice(list(FAMILIES)))
    family = FAMILIES[name].range
    if kind < 0.3:
        spins, name, boundary = BOUNDARIES[random.integers(len(BOUNDARIES))]
        value = boundary + random.choice([-1, 1]) * 10 ** random.uniform(-4, -0.8)
    elif kind < 0.36:
        value = random.choice([family.lowest, family.highest])
    elif family.lowest > 0 and kind < 0.55:
        value = family.lowest * (family.highest / family.lowest) ** random.random()
    else:
        value = random.uniform(family.lowest, family.highest)
    return spins, {"set": name, FAMILIES[name].parameter: round(float(value), 6)}


def other_case(random):
    spins = str(random.choice(["ising", "spherical"]))
    formula = str(random.choice(POTENTIALS)).format(
        a=round(random.uniform(-1, 1), 2), b=round(random.uniform(0.5, 2.5), 2)
    )
    alpha, beta = round(10 ** random.uniform(-0.7, 1), 3), round(10 ** random.uniform(-1, random.choice([1, 2, 4])), 3)
    family = str(random.choice(["halfspace", "ufunc", "wedge", "slab"]))
    chosen = {
        "set": family,
        FAMILIES[family].parameter: round(random.uniform(-2.5 if family == "halfspace" else 0.2, 2.5), 3),
    }
    load = f"{random.choice([random.uniform(0.05, 0.95), 1 - 10 ** random.uniform(-2.5, -1)]):.4f}c"
    penalty = {
        **chosen,
        "penalty": str(random.choice(["linear", "quadratic", "count"])),
        "alpha": f"{random.uniform(0.7, 3):.3f}c",
    }
    cases = [
        ("entropy", {"spins": spins, **chosen, "alpha": load}),
        ("entropy", {"spins": spins, **chosen, "alpha": load}),
        ("harden", {"spins": spins, **chosen, "alpha": load, "beta": beta}),
        (
            "free_energy",
            {
                "spins": spins,
                "potential": formula,
                "alpha": alpha,
                "beta": beta,
                "field": float(random.choice([0, 0.4])),
            },
        ),
        ("free_energy", {"spins": spins, **penalty, "beta": beta}),
        (
            "free_energy",
            {"spins": "gaussian", "potential": formula, "alpha": alpha / 3, "beta": min(beta, 3), "mass": 0.5},
        ),
        ("ground_state", {"spins": spins, "loss": f"-({formula})", "alpha": alpha}),
        ("ground_state", {"spins": spins, **penalty}),
        ("bipartite", {"alpha": alpha, "beta": min(beta, 30), "field": float(random.choice([0, 0.3]))}),
        ("pursuit", {"score": formula, "alpha": alpha}),
        (
            "rate",
            {
                "spins": spins,
                "observable": "tanh(x)",
                "alpha": alpha,
                "at": round(random.uniform(0, 0.55) / math.sqrt(max(alpha, 1)), 3),
            },
        ),
    ]
    return cases[random.integers(len(cases))]


def restart(problem, random):
    """The value that a descent reaches from a random path."""
    steps = int(random.integers(1, 4))
    rests = np.sort(10 ** random.uniform(-3.5, 0, steps + (not problem.is_scale_free)))[::-1]
    lengths = -np.diff(np.concatenate(([1], rests, [0])))
    if problem.is_scale_free:
        path = GroundPath(lengths, 10 ** random.uniform(-0.5, 1, steps) / rests, 1.0)
    else:
        path = ThermalPath(lengths, random.dirichlet(np.ones(steps + 1)))
    if (start := problem.attempt(problem.cost_type.near(path), STANDARD)) is None:
        return math.inf, steps
    best = descend(start, 1e-6 * start.value).best
    return best.value, best.path.steps


def check_laws(report, result, random):
    solve, closed = getattr(capcalc, report.name), closed_set(report.options["set"], report.options)
    value, error = result.capacity, result.error
    steps = int(random.integers(1, 3))
    fewer = solve(**report.options, rsb=steps)
    report.require(value - error <= fewer.capacity + fewer.error, f"full RSB is above {steps} steps")
    report.require(fewer.capacity <= result.rs * (1 + 1e-9), f"{steps} steps are above RS")
    report.require(report.name != "ising" or result.rs <= result.annealed * (1 + 1e-9), "RS is above annealed")
    problem = Objective(Constraint.of(report.name, closed).ratio())
    for _ in range(2):
        found, used = restart(problem, random)
        report.require(found >= value - error, f"a restart found {found!r}")
        report.require(
            used > steps or found >= fewer.capacity - fewer.error - 1e-9 * value,
            f"a restart beat {steps} steps: {found!r}",
        )
    if closed.period:
        return
    if not closed.is_even:
        mirrored = solve([(-upper, -lower) for lower, upper in closed.intervals])
        report.require(
            abs(mirrored.capacity - value) <= error + mirrored.error, f"the mirror image gives {mirrored.capacity!r}"
        )
    margin = 0.1 * min(min(upper - lower for lower, upper in closed.gaps), 0.5)
    larger = solve([(lower - margin, upper + margin) for lower, upper in closed.intervals], tol=1e-3)
    report.require(larger.capacity + larger.error >= value - error, "a larger set has less capacity")
    if closed.is_half_space and report.name == "spherical":
        report.require(capcalc.ising(**report.options).capacity <= value + error, "Ising is above spherical")


def run_case(is_capacity, seed, index):
    random = np.random.default_rng([seed, is_capacity, index])
    report = Report(*(capacity_case if is_capacity else other_case)(random))
    solve = getattr(capcalc, report.name)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)
            began = time.perf_counter()
            result = solve(**report.options)
            report.seconds, report.phase = time.perf_counter() - began, result.phase
            same_load = {"alpha": result.alpha} if "alpha" in report.options else {}
            try:
                tighter = solve(**report.options | same_load, tol=1e-8)
            except capcalc.ResultError as missed:  # it says so itself, and is still the best value there is
                tighter, report.missed_tighter = missed.result, True
                report.require(not is_capacity, f"at 1e-8: {missed}")
            if result.value != tighter.value:
                doubt = result.error + tighter.error * report.missed_tighter
                report.coverage = abs(result.value - tighter.value) / doubt
            report.require(report.coverage <= 3, f"the error is exceeded {report.coverage:.1f} times")
            if report.name in ("ising", "spherical", "entropy", "free_energy", "ground_state"):
                capcalc.verify(result)
            if is_capacity:
                check_laws(report, result, random)
    except Exception as error:
        stage = getattr(getattr(error, "result", None), "command", "")
        report.faults.append(f"{type(error).__name__} {stage}: {error}")
    return report


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("capacities", 1000), ("others", 200), ("seed", 0), ("jobs", 2)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    cases = [(False, index) for index in range(options.others)] + [(True, index) for index in range(options.capacities)]
    reports = []
    for report in Parallel(options.jobs, return_as="generator_unordered")(
        delayed(run_case)(kind, options.seed, index) for kind, index in cases
    ):
        reports.append(report)
        if report.faults or report.missed_tighter or report.coverage > 1 or report.seconds > 5:
            note = f"{report.seconds:.1f} s, {report.coverage:.2f} errors off: {report.faults}"
            note += " (missed 1e-8)" * report.missed_tighter
            print(f"[{len(reports)}] {report.name}(**{report.options})  # {note}", flush=True)
    coverage = np.array([report.coverage for report in reports])
    failed = sum(bool(report.faults) for report in reports)
    print(f"commands: {dict(Counter(report.name for report in reports))}")
    print(f"phases: {dict(Counter(report.phase for report in reports))}")
    print(f"error covers the true error in {(coverage <= 1).sum()} of {len(reports)} cases")
    print(f"the largest true error is {coverage.max():.2f} times the claimed one")
    print(f"{sum(report.missed_tighter for report in reports)} runs at 1e-8 reported that they missed it")
    print(f"the slowest default run took {max(report.seconds for report in reports):.1f} s")
    print(f"{len(reports) - failed} passed, {failed} failed")
    raise SystemExit(int(failed > 0 or (coverage <= 1).mean() < 0.99))


if __name__ == "__main__":
    main()
