"""Every option: how it is read, its range and its help. The library and the command line share this."""

import math
import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from capcalc.errors import InputError
from capcalc.spelling import choice, integer_within, is_number, number, number_within, plain, quoted

MOST_RSB = 40
MOST_BETA = 1e4
Reader = Callable[[Any, str], Any]


class Option(NamedTuple):
    read: Reader
    metavar: str
    help: str
    default: Any = None
    sweep: str | None = None  # "numbers" takes lists and ranges, "words" takes lists
    repeats: bool = False


class Fraction(float):
    """A load given as a fraction of the capacity."""

    def __str__(self) -> str:
        return f"{float(self)!r}c"


def _within(lowest: float, highest: float) -> Reader:
    return partial(number_within, lowest=lowest, highest=highest)


def _whole(lowest: int, highest: int) -> Reader:
    return partial(integer_within, lowest=lowest, highest=highest)


def one_of(*choices: str) -> Reader:
    return partial(choice, choices=choices)


def _alpha(value: Any, name: str) -> float:
    if isinstance(value, Fraction):
        return value
    if isinstance(value, str) and value.strip().lower().endswith("c") and is_number(value.strip()[:-1]):
        return Fraction(number_within(value.strip()[:-1], name, 1e-9, 1e3))
    if number(value, name) <= 0:
        raise InputError(
            f"alpha is a number of patterns per spin, so it must be positive, not {number(value, name):g}", name
        )
    return number_within(value, name, 1e-9, 1e12)


def _rsb(value: Any, name: str) -> int | str:
    if isinstance(value, str) and value.strip().lower() == "full":
        return "full"
    try:
        return integer_within(value, name, 0, MOST_RSB)
    except InputError:
        raise InputError(
            f"rsb must be full or a whole number from 0 to {MOST_RSB}, not {quoted(value)}", name
        ) from None


def beta_or_infinity(value: Any, name: str) -> float:
    return math.inf if number(value, name, infinite=True) == math.inf else number_within(value, name, 1e-6, MOST_BETA)


def _numbers(value: Any, name: str) -> tuple[float, ...]:
    if isinstance(value, str):
        value = re.split(r"\s*[,;]\s*|\s+", plain(value).strip("[] "))
    found = tuple(number(each, name) for each in (value if isinstance(value, Iterable) else [value]))
    if not 0 < len(found) <= 200:
        raise InputError(f"{name} must have from 1 to 200 values, not {len(found)}", name)
    return found


def _formula(value: Any, name: str) -> Any:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return repr(value)
    if not (callable(value) or isinstance(value, str)):
        raise InputError(f"{name} must be a formula or a function, not {quoted(value)}", name)
    return value.strip() if isinstance(value, str) else value


def _formulas(value: Any, name: str) -> tuple[Any, ...]:
    several = value.split(";") if isinstance(value, str) else value if isinstance(value, list | tuple) else [value]
    if not 0 < len(several) <= 4:
        raise InputError(f"give {name} from 1 to 4 times, not {len(several)}", name)
    return tuple(_formula(each, name) for each in several)


def _as_given(value: Any, name: str) -> Any:
    return value


OPTIONS: dict[str, Option] = {
    "spins": Option(one_of("ising", "spherical"), "SPINS", "ising or spherical.", sweep="words"),
    "set": Option(
        _as_given,
        "SET",
        "halfspace (the default), ufunc, wedge, slab, squarewave, or a literal such as '(-inf,-2] U [1.5,inf)'.",
    ),
    "margin": Option(number, "X", "Of the half-space, from -6 to 6 (default 0). Also spelt --kappa.", sweep="numbers"),
    "K": Option(number, "X", "Of ufunc, wedge and slab, from 0.01 to 5.", sweep="numbers"),
    "delta": Option(number, "X", "Of squarewave, from 0.1 to 5.", sweep="numbers"),
    "potential": Option(_formula, "EXPR", "A formula in x, such as 'tanh(x)'; u is beta times it."),
    "loss": Option(_formula, "EXPR", "A formula in x, such as 'relu(-x)'."),
    "score": Option(_formula, "EXPR", "A formula in x and, with a teacher, the label y."),
    "teacher": Option(_formula, "EXPR", "The label: a formula in g (or g1 and g2) and a standard normal noise."),
    "observable": Option(_formulas, "EXPR", "A formula in x. Repeat it for several.", repeats=True),
    "at": Option(_numbers, "Y", "The observable's mean. Give one for each observable.", sweep="numbers", repeats=True),
    "weight": Option(
        _formula, "EXPR", "In place of --at: a formula in y (or y1, y2, ...), for the weight exp(M weight)."
    ),
    "penalty": Option(
        one_of("linear", "quadratic", "count"),
        "KIND",
        "With a set: linear (d), quadratic (d^2/2) or count (1) at distance d > 0.",
    ),
    "alpha": Option(
        _alpha, "A", "Patterns per spin. With a set, 0.99c is that fraction of its capacity.", sweep="numbers"
    ),
    "beta": Option(_within(0, MOST_BETA), "B", "The inverse temperature, up to 1e4.", sweep="numbers"),
    "field": Option(_within(-1e4, 1e4), "b", "The strength of the field.", 0.0, "numbers"),
    "mark": Option(
        _formulas,
        "t=LAW",
        "A random parameter of the potential: normal(mean,sd), uniform(a,b) or 1:0.9,-1:0.1.",
        repeats=True,
    ),
    "mass": Option(_within(1e-6, 1e6), "c", "For gaussian spins, whose weight is exp(-c |x|^2).", sweep="numbers"),
    "q": Option(_numbers, "LIST", "The overlaps of the path, rising and below 1."),
    "gamma": Option(_numbers, "LIST", "Its values of gamma, rising to 1."),
    "N": Option(_whole(1, 500), "n", "The number of spins: up to 30 for ising, 500 for spherical.", sweep="numbers"),
    "samples": Option(_whole(2, 1_000_000), "k", "How many instances to solve.", 100, "numbers"),
    "seed": Option(_whole(0, 2**53), "s", "Of the random patterns.", 0, "numbers"),
    "patterns": Option(one_of("gaussian", "sign"), "LAW", "gaussian, or sign for random signs.", "gaussian", "words"),
    "method": Option(
        one_of("ratio", "bisect"), "HOW", "ratio minimises the ratio directly; bisect bisects alpha.", "ratio", "words"
    ),
    "rsb": Option(_rsb, "STEPS", "full, or the most steps of replica symmetry breaking (0 is RS).", "full", "numbers"),
    "tol": Option(_within(1e-9, 0.1), "TOL", "The relative tolerance, down to 1e-9.", 1e-6, "numbers"),
    "show": Option(
        one_of("path", "fields"), "WHAT", "path for the overlap distribution, or fields for the law of the projections."
    ),
}
ALIASES = {"kappa": "margin"}
