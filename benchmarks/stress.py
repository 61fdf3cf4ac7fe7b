"""Random cases of every command, judged by independent truth.

python benchmarks/stress.py [--cases 2000] [--seed 0] [--jobs 2] [--only FAMILY]
"""

import argparse
import time
import warnings
from collections import Counter
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from truths import FAMILIES, Trial

import capcalc

MOST_FAILURES = 0.01
SLOW = 20  # seconds


class Outcome(NamedTuple):
    index: int
    family: str
    trial: Trial
    failure: str | None  # a missed tolerance, or an honest failure or refusal
    seconds: float


def family_of(seed, index):
    shares = np.array(list(FAMILIES.values()))
    return list(FAMILIES)[np.random.default_rng([seed, index, 0]).choice(len(shares), p=shares / shares.sum())]


def try_case(family, seed, index):
    trial, failure, began = Trial(), None, time.perf_counter()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)
            family(trial, np.random.default_rng([seed, index, 1]))
    except capcalc.CapcalcError as error:
        failure = f"{type(error).__name__}: {error}"
    except Exception as error:
        trial.wrong.append(f"unexpected {type(error).__name__}: {error}")
    return Outcome(index, family.__name__, trial, failure, time.perf_counter() - began)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("cases", 2000), ("seed", 0), ("jobs", 2)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--only", nargs="*")
    options = parser.parse_args()
    cases = [(family_of(options.seed, index), options.seed, index) for index in range(options.cases)]
    cases = [case for case in cases if not options.only or case[0].__name__ in options.only]
    outcomes = []
    for outcome in Parallel(options.jobs, return_as="generator_unordered")(delayed(try_case)(*case) for case in cases):
        outcomes.append(outcome)
        trial = outcome.trial
        notes = [f"WRONG {each}" for each in trial.wrong] + trial.uncovered + [outcome.failure] * bool(outcome.failure)
        if notes or outcome.seconds > SLOW:
            print(
                f"[{outcome.index}] {outcome.family}, {outcome.seconds:.0f} s: {notes}\n    {trial.calls[-2:]}",
                flush=True,
            )
    wrong, failed = sum(bool(each.trial.wrong) for each in outcomes), sum(bool(each.failure) for each in outcomes)
    print(f"families: {dict(Counter(each.family for each in outcomes))}")
    print(
        f"{sum(bool(each.trial.uncovered) for each in outcomes)} were within the tolerance, but not within their error"
    )
    print(f"{len(outcomes)} cases: {wrong} wrong, and {failed} that missed the tolerance, failed or were refused")
    raise SystemExit(int(wrong > 0 or failed > MOST_FAILURES * len(outcomes)))


if __name__ == "__main__":
    main()
