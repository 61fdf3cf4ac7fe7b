"""Time every command in floors, through the command line and the library, beside release 0.1.0 and the textbook.

python benchmarks/speed.py [--seed 0] [--draws 5] [--only targets random tables baseline] [--kinds KIND ...]
"""

import argparse
import compileall
import json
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
from timed_cases import MOST_FLOORS, random_cases

import capcalc

ROOT, RELEASE = Path(__file__).parent.parent.resolve(), "258b5ed"
FLOOR = [sys.executable, "-c", "import numpy, scipy.special, typer, rich.console, mpmath"]
CAPCALC = [sys.executable, "-P", "-m", "capcalc"]
MOST_MEGABYTES, MOST_FLOORS_IF_TIGHT = 300, 10
TARGETS = {
    "--help": 1,
    "ising": None,
    "ising --set ufunc --K 1.0": 1.5,
    "ising --set ufunc --K 2": 3,
    "spherical --margin -0.5": 3,
    "spherical --margin -2": 3,
    "entropy --spins ising --alpha 0.9c": 5,
}
# A process starts with its parent's peak memory on record, so a small one starts each command and times it.
MEASURE = """
import os, subprocess, sys, time
began = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - began, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), status)
"""
# Each call runs in a fork of a process that has imported everything, so that no cache outlives it. Three unrelated
# calls come first, since a fork's first call also pays for copying the pages that it touches.
LIBRARY = """
import importlib, json, os, pkgutil, sys, time
import capcalc, scipy.optimize
for module in pkgutil.walk_packages(capcalc.__path__, "capcalc."):
    importlib.import_module(module.name)
for name, options in map(json.loads, sys.stdin):
    if not os.fork():
        capcalc.ising(margin=0.123456), capcalc.spherical(margin=-0.654321, rsb=1)
        capcalc.free_energy(spins="spherical", potential="atan(x)", alpha=0.5)
        began = time.perf_counter()
        try:
            getattr(capcalc, name.replace("-", "_"))(**options)
            print(time.perf_counter() - began, flush=True)
        except Exception:
            print("nan", flush=True)
        os._exit(0)
    os.wait()
"""
missed = []


class Version:
    """The source of capcalc in one folder."""

    def __init__(self, folder):
        compileall.compile_dir(folder / "capcalc", quiet=1)  # as an installation does
        self.environment = os.environ | {"PYTHONPATH": str(folder), "OPENBLAS_NUM_THREADS": "1"}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.library = subprocess.Popen([sys.executable, "-P", "-c", LIBRARY], env=self.environment, **pipes)
        self.call("spherical", {})

    def call(self, name, options):
        print(json.dumps([name, options]), file=self.library.stdin, flush=True)
        return float(self.library.stdout.readline())

    def run(self, arguments):
        return process(CAPCALC + arguments, self.environment)


def process(command, environment=None):
    """Wall seconds, the peak megabytes of any one process, and whether it succeeded."""
    measure = [sys.executable, "-S", "-c", MEASURE, *command]
    report = subprocess.run(measure, capture_output=True, check=True, env=environment)
    seconds, megabytes, status = map(float, report.stdout.split())
    return seconds, megabytes, status == 0


def floor():
    """Measured again beside every row, since the speed of a machine drifts."""
    return statistics.median(process(FLOOR)[0] for _ in range(3))


def seconds_of(call, repeats=1):
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def judged(name, figure, most=None, least=None):
    """The target as a cell."""
    if most is None and least is None:
        return ""
    is_met = figure <= most if least is None else figure >= least
    missed.extend([name] * (not is_met))
    return (f"≤ {most}" if least is None else f"≥ {least}") + ("" if is_met else ", missed")


def row(*cells):
    print("| " + " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells) + " |", flush=True)


def heading(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def command_row(versions, arguments, target=None, repeats=7):
    ours, released = zip(
        *([each.run(shlex.split(arguments)) for each in versions] for _ in range(repeats)), strict=True
    )
    unit, megabytes = floor(), max(run[1] for run in ours)
    floors, before = (statistics.median(run[0] for run in runs) / unit for runs in (ours, released))
    missed.extend([f"{arguments}: failed, or too large"] * (megabytes > MOST_MEGABYTES or not all(r[2] for r in ours)))
    row(f"`{arguments}`", floors, before, judged(arguments, floors, target), round(megabytes))


def targets(versions, _):
    heading("Command", "Floors", "Release 0.1.0", "Target", "MB")
    for arguments, target in TARGETS.items():
        command_row(versions, arguments, target)


def random_row(versions, kind, cases):
    """Return the gains over the release."""
    ours, release = versions
    unit, runs, library, gains, tight = floor(), [], [], [], []
    for name, options, _, is_released in cases:
        arguments = [name, *(f"--{key}" + f"={value}" * (value is not True) for key, value in options.items())]
        runs.append(ours.run(arguments))
        is_large = runs[-1][1] > MOST_MEGABYTES and name != "prove"
        missed.extend([f"{shlex.join(arguments)}: failed, or too large"] * (is_large or not runs[-1][2]))
        library.append(ours.call(name, options))
        gains += [release.call(name, options) / library[-1]] if is_released else []
        if is_released and options.keys() <= {"set", "margin", "K", "delta"}:
            tight.append(ours.run([*arguments, "--tol=1e-9"])[0] / unit)
    floors, gains = [run[0] / unit for run in runs], [each for each in gains if math.isfinite(each)]
    typical, worst = statistics.median(floors), max(floors)
    row(
        kind,
        typical,
        worst,
        judged(kind, worst, MOST_FLOORS) if cases[0].is_released else judged(kind, typical, cases[0].typical_target),
        statistics.median(library) / unit,
        statistics.geometric_mean(gains) if gains else "",
        f"{max(tight):.3g} ({judged(f'{kind} at 1e-9', max(tight), MOST_FLOORS_IF_TIGHT)})" if tight else "",
        round(max(run[1] for run in runs)),
    )
    return gains


def random_inputs(versions, options):
    random = np.random.default_rng(options.seed)
    draws = [random_cases(random) for _ in range(options.draws)]
    heading("Case", "Median", "Worst", "Target", "Library", "Times 0.1.0", "Worst at 1e-9", "MB")
    kinds = options.kinds or draws[0]
    gains = [gain for kind in kinds for gain in random_row(versions, kind, [draw[kind] for draw in draws])]
    if options.kinds:
        return
    mean, (few, many) = statistics.geometric_mean(gains), (f"{{{-n}..{n - 1}}}" for n in (2, 32))
    ratio = versions[0].call("discrete", {"alphabet": many}) / versions[0].call("discrete", {"alphabet": few})
    heading("In the library", "Ratio", "Target")
    row(f"times 0.1.0, geometric mean of {len(gains)} cases", mean, judged("the mean gain", mean, least=3))
    row("times 0.1.0, the least", min(gains), judged("the least gain", min(gains), least=1))
    row("64 levels over 4", ratio, judged("64 levels", ratio, 10))


def tables(versions, _):
    heading("Table", "Floors", "Release 0.1.0", "Target", "MB")
    command_row(versions, "ising --set ufunc --K 0.02:4:0.02", 20, repeats=1)
    Path("cases.csv").write_text("spins,margin\n" + "".join(f"spherical,{k / 1000}\n" for k in range(5000)))
    command_row(versions, "batch cases.csv", 30, repeats=1)
    versions[1].run(shlex.split("spherical --margin -1 -o saved.json"))
    command_row(versions, "verify saved.json", MOST_FLOORS, repeats=3)


def baseline(*_):
    heading("Baseline at margin −0.5", "Steps", "Its floors", "Ours", "Times faster", "Target")
    for name, recursion, settings, gains in (
        ("nested `quad`", textbook.adaptively, (1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-10), (None, 100)),
        ("Gauss-Hermite grid", textbook.on_a_grid, (20, 30, 45, 68, 100, 150, 225), (1, 5, 100)),
    ):
        for steps, least in enumerate(gains, 1):
            ours = partial(capcalc.spherical, margin=-0.5, rsb=steps)
            # The baseline is timed at the coarsest setting that reaches the default tolerance.
            calls = (partial(textbook.capacity, -0.5, steps, recursion, setting) for setting in settings)
            theirs = next(call for call in calls if abs(call() / ours().capacity - 1) < 1e-6)
            unit, slow, fast = floor(), seconds_of(theirs), seconds_of(ours, 9)
            row(
                name, steps, slow / unit, fast / unit, slow / fast, judged(f"{name}, {steps}", slow / fast, least=least)
            )


def main():
    parts = {"targets": targets, "random": random_inputs, "tables": tables, "baseline": baseline}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--kinds", nargs="+", help="only these rows of the random cases")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        source = subprocess.run(["git", "archive", RELEASE, "capcalc"], cwd=ROOT, capture_output=True, check=True)
        subprocess.run(["tar", "-x", "-C", folder], input=source.stdout, check=True)
        os.chdir(folder)
        versions = Version(ROOT), Version(Path(folder))
        print(f"One floor is {floor():.2f} s, on {os.cpu_count()} cores.")
        for name in options.only:
            parts[name](versions, options)
    print("\nMissed: " + ("; ".join(missed) or "nothing"))


if __name__ == "__main__":
    main()
