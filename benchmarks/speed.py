"""Time every command, through the command line and the library, in floors.

python benchmarks/speed.py [--seed 0] [--draws 5] [--only targets random tables baseline]
"""

import argparse
import math
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import textbook

import capcalc

FLOOR = [sys.executable, "-c", "import numpy, scipy.special, typer, rich.console, mpmath"]
CAPCALC = [sys.executable, "-m", "capcalc"]
MOST_MEGABYTES = 300
TARGETS = {
    "--help": 1,
    "--version": 1,
    "ising --set ufunc --K 1.0": 2,
    "spherical --margin -0.5": 3,
    **{f"ising --set ufunc --K {width}": 3 for width in (1.5, 2, 2.5, 3)},
    **{f"spherical --margin {margin}": 3 for margin in (-0.2, -1, -1.5, -2)},
    "prove --spins ising --set ufunc --K 1": 20,
    "prove --spins spherical --margin -0.5": 20,
}
# A process starts with its parent's peak memory on record, so a small one starts each command and times it.
MEASURE = """
import os, subprocess, sys, time
began = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - began, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), status)
"""
missed = []


def random_cases(random):
    """Each kind of case: its target in floors, whether that binds the worst draw or the median, and one draw."""

    def between(low, high):
        return round(float(random.uniform(low, high)), 3)

    def one_of(*choices):
        return choices[random.integers(len(choices))]

    spins, load = one_of("ising", "spherical"), between(0.5, 4)
    formula = one_of("tanh(x)", "abs(x)", "-relu(0.5-x)", "-(x<0)", "cos(2*x)", "logcosh(x)")
    of_set = {"spins": spins, **one_of({"margin": between(-2, 1)}, {"set": "ufunc", "K": between(0.3, 2)})}
    other_set = one_of(
        {"set": "wedge", "K": between(0.01, 5)},
        {"set": "slab", "K": between(0.01, 5)},
        {"set": "squarewave", "delta": between(0.1, 5)},
    )
    soft = {"spins": spins, "potential": formula, "alpha": load}
    labelled = one_of(
        {"score": "tanh(y*x)", "teacher": f"sign(g+{between(0.2, 1)}*noise)"},
        {"score": "-(y-x)^2", "teacher": f"g+{between(0.2, 1)}*noise"},
        {"score": "-log(1+exp(-y*x))", "teacher": "sign(g1+g2+noise)"},
    )
    return {
        "easy: Ising half-space": (10, max, "ising", {"margin": between(-6, 6)}),
        "typical: Ising U-function": (10, max, "ising", {"set": "ufunc", "K": between(0.01, 5)}),
        "typical: spherical half-space": (10, max, "spherical", {"margin": between(-6, 0)}),
        "hard: spherical U-function": (10, max, "spherical", {"set": "ufunc", "K": between(0.01, 5)}),
        "easy: other Ising sets": (40, max, "ising", other_set),
        "hard: other spherical sets": (40, max, "spherical", other_set),
        "hard: bisection": (None, max, spins, {"margin": between(-2, 0), "method": "bisect"}),
        "typical: entropy": (5, statistics.median, "entropy", {**of_set, "alpha": f"{between(0.1, 0.95)}c"}),
        "hard: entropy near capacity": (None, max, "entropy", {**of_set, "alpha": f"{between(0.99, 0.999)}c"}),
        "easy: phi": (None, max, "phi", {**of_set, "q": f"0.1,{between(0.2, 0.99)}", "gamma": "0.4,1"}),
        "typical: harden": (None, max, "harden", {**of_set, "alpha": f"{between(0.1, 0.9)}c"}),
        "typical: threshold": (None, max, "threshold", {"spins": spins, "alpha": between(0.3, 20)}),
        "typical: stability": (None, max, "stability", of_set),
        "typical: free-energy": (5, statistics.median, "free-energy", {**soft, "beta": between(0.5, 5)}),
        "hard: free-energy, large beta": (None, max, "free-energy", {**soft, "beta": between(100, 1e4)}),
        "typical: Gaussian spins": (30, statistics.median, "free-energy", {**soft, "spins": "gaussian", "mass": 0.5}),
        "typical: bipartite": (5, statistics.median, "bipartite", {"alpha": load, "beta": between(0.5, 4)}),
        "typical: ground-state": (
            5,
            statistics.median,
            "ground-state",
            {**of_set, "penalty": one_of("linear", "quadratic", "count"), "alpha": f"{between(1.2, 3)}c"},
        ),
        "typical: pursuit": (5, statistics.median, "pursuit", {"score": formula, "alpha": load}),
        "typical: pursuit with a teacher": (30, statistics.median, "pursuit", {**labelled, "alpha": load + 2}),
        "typical: rate": (
            30,
            statistics.median,
            "rate",
            {"spins": spins, "observable": "tanh(x)", "alpha": load, "at": between(0, 0.25)},
        ),
        "hard: prove, Ising U-function": (200, max, "prove", {"spins": "ising", "set": "ufunc", "K": between(0.8, 5)}),
        "hard: prove, spherical half-space": (200, max, "prove", {"spins": "spherical", "margin": between(-6, 0)}),
        "typical: simulate": (None, max, "simulate", {"spins": "ising", "N": int(between(14, 23))}),
    }


def process(command):
    """Wall seconds, the peak megabytes of any one process, and whether it succeeded."""
    report = subprocess.run([sys.executable, "-S", "-c", MEASURE, *command], capture_output=True, check=True)
    seconds, megabytes, status = map(float, report.stdout.split())
    return seconds, megabytes, status == 0


def floor():
    """Measured again beside every row, since the speed of a machine drifts."""
    return statistics.median(process(FLOOR)[0] for _ in range(3))


def seconds_of(call, repeats=1):
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        try:
            call()
        except capcalc.CapcalcError:
            return math.nan
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def judged(name, figure, most=None, least=None):
    """The target as a cell."""
    if most is None and least is None:
        return ""
    is_met = figure <= most if least is None else figure >= least
    missed.extend([name] * (not is_met))
    return (f"≤ {most}" if least is None else f"≥ {least}") + ("" if is_met else " MISSED")


def row(*cells):
    print(
        "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def heading(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def command_row(arguments, target=None, repeats=5):
    runs = [process(CAPCALC + shlex.split(arguments)) for _ in range(repeats)]
    floors, megabytes = statistics.median(run[0] for run in runs) / floor(), max(run[1] for run in runs)
    missed.extend([f"{arguments}: failed, or too large"] * (megabytes > MOST_MEGABYTES or not all(r[2] for r in runs)))
    row(f"`{arguments}`", floors, judged(arguments, floors, target), round(megabytes))
    return floors


def targets(_):
    heading("Command", "Floors", "Target", "MB")
    for arguments, target in TARGETS.items():
        command_row(arguments, target)


def random_inputs(options):
    random = np.random.default_rng(options.seed)
    draws = [random_cases(random) for _ in range(options.draws)]
    heading("Case", "Median", "Worst", "Target", "Library", "At 1e-9", "Missed 1e-9", "MB")
    for kind, (target, summary, _, _) in draws[0].items():
        unit, runs, library, tight = floor(), [], [], []
        for *_, name, given in (draw[kind] for draw in draws):
            command = [*CAPCALC, name, *(f"--{option}={value}" for option, value in given.items())]
            runs.append(process(command))
            missed.extend([shlex.join(command[3:])] * (not runs[-1][2] or runs[-1][1] > MOST_MEGABYTES))
            library.append(seconds_of(partial(getattr(capcalc, name.replace("-", "_")), **given)) / unit)
            if name not in ("phi", "simulate", "prove"):
                tight.append(process([*command, "--tol=1e-9"]))
        floors, ratios = [run[0] / unit for run in runs], [a[0] / b[0] for a, b in zip(tight, runs, strict=False)]
        row(
            kind,
            statistics.median(floors),
            max(floors),
            judged(kind, summary(floors), target) + " (median)" * (summary is not max),
            statistics.median(library),
            f"{statistics.median(ratios):.1f}× (worst {max(ratios):.1f}×)" if tight else "",
            sum(not run[2] for run in tight) if tight else "",
            round(max(run[1] for run in runs)),
        )


def tables(_):
    heading("Table", "Floors", "Target", "MB")
    short = command_row("ising --set ufunc --K 0.02:4:0.02", 60, repeats=1)
    long = command_row("ising --set ufunc --K 0.01:4.008:0.002", repeats=1)
    row("ten times the rows, as a multiple", long / short, judged("ten times the rows", long / short, 11), "")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("cases.csv").write_text("spins,margin\n" + "".join(f"spherical,{k / 1000}\n" for k in range(5000)))
        command_row("batch cases.csv", repeats=1)
        command_row("spherical --margin -1 -o saved.json", repeats=1)
        command_row("verify saved.json", repeats=3)
        os.chdir("..")


def baseline(_):
    heading("Library call", "Floors", "Target")
    for options, target in (({"rsb": 6}, 0.8), ({}, None), ({"tol": 1e-9}, None)):
        floors = seconds_of(partial(capcalc.spherical, margin=-0.7, **options), 5) / floor()
        call = ", ".join(f"{name}={value}" for name, value in {"margin": -0.7, **options}.items())
        row(f"`spherical({call})`", floors, judged(call, floors, target))
    heading("Baseline at margin −0.5", "Steps", "Its floors", "Ours", "Times faster", "Target")
    for name, recursion, settings in (
        ("nested `quad`", textbook.adaptively, (1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-10)),
        ("Gauss-Hermite grid", textbook.on_a_grid, (20, 30, 45, 68, 100, 150, 225)),
    ):
        for steps in (1, 2):
            ours = partial(capcalc.spherical, margin=-0.5, rsb=steps)
            # The baseline is timed at the coarsest setting that reaches the default tolerance.
            calls = (partial(textbook.capacity, -0.5, steps, recursion, setting) for setting in settings)
            theirs = next(call for call in calls if abs(call() / ours().capacity - 1) < 1e-6)
            unit, slow, fast = floor(), seconds_of(theirs), seconds_of(ours, 9)
            target = judged(name, slow / fast, least=100 if steps == 2 else None)
            row(name, steps, slow / unit, fast / unit, slow / fast, target)


def main():
    parts = {"targets": targets, "random": random_inputs, "tables": tables, "baseline": baseline}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    process([*CAPCALC, "ising"])  # so that the bytecode is cached, as it is after an installation
    print(f"One floor is {floor():.2f} s, on {os.cpu_count()} cores.")
    for name in options.only:
        parts[name](options)
    print("\nMissed: " + ("; ".join(missed) or "nothing"))


if __name__ == "__main__":
    main()
