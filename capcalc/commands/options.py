"""The options that commands share: how each is read, its range and its help."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Annotated, Any, NamedTuple

from capcalc.basics.errors import InputError
from capcalc.basics.spelling import choice, integer_within, is_number, number, number_within, plain, quoted
from capcalc.constraints.named import ALIASES, DEFAULT_SET, FAMILIES, PARAMETERS, SetLike, users_of

PRIORS = ("ising", "spherical")  # each has a module in parisi/priors
MOST_RSB, MOST_BETA, MOST_VALUES, MOST_FORMULAS = 40, 1e4, 200, 4
_SOFTEST = 1e-6
_LOADS, _FRACTIONS = (1e-9, 1e12), (1e-9, 1e3)
_SPELLINGS = {"binary": "ising"}
Reader = Callable[[Any, str], Any]
Formula = str | Callable[..., Any]


class Option(NamedTuple):
    read: Reader
    metavar: str
    help: str
    sweep: str | None = None  # "numbers" takes lists and ranges, "words" takes lists
    repeats: bool = False
    is_list: bool = False  # one value of it is a list of numbers
    may_be_large: bool = False  # so that 1,500 in a file may mean 1500
    instead_of: tuple[str, ...] = ()  # it excludes these options, and without it the last of them is needed
    applies: Callable[[Mapping[str, Any]], bool] = lambda case: True  # whether a case with these options uses it
    is_extra: bool = False  # whether only the results and tables that use it have it as a column
    is_beyond_theorems: bool = False  # whether it makes every result a prediction
    symbol: str | None = None  # in TeX
    noun: str = ""  # what stands before the symbol on an axis
    called: Callable[[str], str] | None = None  # what a paper calls each value
    default: Any = None  # taken from the command's signature


class Fraction(float):
    """A load given as a fraction of the capacity."""

    def __str__(self) -> str:
        return f"{float(self)!r}c"


def within(lowest: float, highest: float) -> Reader:
    return partial(number_within, lowest=lowest, highest=highest)


def whole(lowest: int, highest: int) -> Reader:
    return partial(integer_within, lowest=lowest, highest=highest)


def one_of(*choices: str) -> Reader:
    return lambda value, name: choice(_SPELLINGS.get(str(value).strip().lower(), value), name, choices)


def _alpha(value: Any, name: str) -> float:
    if isinstance(value, Fraction):
        return value
    if isinstance(value, str) and value.strip().lower().endswith("c") and is_number(value.strip()[:-1]):
        return Fraction(number_within(value.strip()[:-1], name, *_FRACTIONS))
    if (found := number(value, name)) <= 0:
        raise InputError(f"alpha is a number of patterns per spin, so it must be positive, not {found:g}", name)
    return number_within(value, name, *_LOADS)


def plain_load(value: Any, name: str) -> float:
    if isinstance(found := _alpha(value, name), Fraction):
        raise InputError(f"alpha {found} is a fraction of a capacity, and this case has none: give a number", name)
    return found


def _rsb(value: Any, name: str) -> int | str:
    if isinstance(value, str) and value.strip().lower() == "full":
        return "full"
    try:
        return integer_within(value, name, 0, MOST_RSB)
    except InputError:
        if isinstance(value, Iterable) and not isinstance(value, str):
            raise
        raise InputError(
            f"rsb must be full or a whole number from 0 to {MOST_RSB}, not {quoted(value)}", name
        ) from None


def _beta_or_infinity(value: Any, name: str) -> float:
    return (
        math.inf if number(value, name, infinite=True) == math.inf else number_within(value, name, _SOFTEST, MOST_BETA)
    )


def numbers(value: Any, name: str) -> tuple[float, ...]:
    if isinstance(value, str):
        value = re.split(r"\s*[,;]\s*|\s+", plain(value).strip("[] "))
    is_several = isinstance(value, Iterable) and getattr(value, "ndim", 1) != 0
    found = tuple(number(each, name) for each in (value if is_several else [value]))
    if not 0 < len(found) <= MOST_VALUES:
        raise InputError(f"{name} must have from 1 to {MOST_VALUES} values, not {len(found)}", name)
    return found


def formula(value: Any, name: str) -> Formula:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return repr(float(value) if isinstance(value, float) else value)
    if not (callable(value) or isinstance(value, str)):
        raise InputError(f"{name} must be a formula or a function, not {quoted(value)}", name)
    return value.strip() if isinstance(value, str) else value


def formulas(value: Any, name: str) -> tuple[Formula, ...]:
    several = value.split(";") if isinstance(value, str) else value if isinstance(value, list | tuple) else [value]
    if not 0 < len(several) <= MOST_FORMULAS:
        raise InputError(f"give {name} from 1 to {MOST_FORMULAS} times, not {len(several)}", name)
    return tuple(formula(each, name) for each in several)


def _marks(value: Any, name: str) -> tuple[Formula, ...]:
    if any(map(callable, found := formulas(value, name))):
        raise InputError("a mark is text, such as 't=normal(0,1)'", name)
    return found


def switch(value: Any, name: str) -> bool | None:
    """None if it is off, as when it is not given."""
    word = choice(value, name, ("true", "false", "yes", "no", "1", "0"))
    return word in ("true", "yes", "1") or None


def as_given(value: Any, name: str) -> Any:
    return value


def _set_parameter(name: str) -> Option:
    lowest, highest, symbol, default = PARAMETERS[name]
    text = f"Of {', '.join(users_of(name))}: from {lowest:g} to {highest:g}" + f" (default {default or 0:g})" * (
        default is not None
    )
    others = "".join(f" Also spelt --{alias}." for alias, meant in ALIASES.items() if meant == name)
    return Option(number, "X", f"{text}.{others}", "numbers", symbol=symbol, noun=name * bool(others))


SET_PARAMETERS = {name: _set_parameter(name) for name in PARAMETERS}
SET_NAMES = ", ".join(f"{name} (the default)" if name == DEFAULT_SET else name for name in FAMILIES)
SPINS = Option(one_of(*PRIORS), "SPINS", " or ".join(PRIORS) + ".", "words")
SET = Option(as_given, "SET", f"{SET_NAMES}, or a literal such as '(-inf,-2] U [1.5,inf)'.")
ALPHA = Option(
    _alpha,
    "A",
    "Patterns per spin. With a set, 0.99c is that fraction of its capacity.",
    "numbers",
    may_be_large=True,
    symbol=r"\alpha",
    noun="load",
)
BETA = Option(
    within(0, MOST_BETA), "B", "The inverse temperature, up to 1e4.", "numbers", may_be_large=True, symbol=r"\beta"
)
HARD_BETA = BETA._replace(
    read=_beta_or_infinity, help="The strength of the penalty -beta dist(h, set), up to 1e4, or inf."
)
FIELD = Option(
    within(-1e4, 1e4), "b", "The strength of the field.", "numbers", may_be_large=True, symbol="b", noun="field"
)
RSB = Option(
    _rsb,
    "STEPS",
    "full, or the most steps of replica symmetry breaking (0 is RS).",
    "numbers",
    noun="steps of RSB",
    called=lambda steps: {"0": "RS", "full": "full RSB"}.get(steps, f"{steps}-RSB"),
)

Spins = Annotated[str, SPINS]
Set = Annotated[SetLike, SET]
Alpha = Annotated[float | str, ALPHA]
Rsb = Annotated[int | str, RSB]
TOL = Option(within(1e-9, 0.1), "TOL", "The relative tolerance, down to 1e-9.", "numbers")
Tol = Annotated[float, TOL]
Show = Annotated[
    str | None,
    Option(
        one_of("path", "overlaps", "fields"),
        "WHAT",
        "path (the steps found), overlaps (their limiting law) or fields (the law of the projections).",
    ),
]
Activation = Annotated[
    Formula | None,
    Option(
        formula,
        "EXPR",
        "The hidden unit of a wide tree committee machine, such as 'relu(x)'.",
        is_extra=True,
        is_beyond_theorems=True,
        symbol=r"\varphi",
    ),
]
PENALTY = Option(
    one_of("linear", "quadratic", "count"),
    "KIND",
    "With a set: linear (d), quadratic (d^2/2) or count (1) at distance d > 0.",
)
Penalty = Annotated[str | None, PENALTY]
MARKS = Option(
    _marks,
    "t=LAW",
    "A random parameter of the formula: normal(mean,sd), uniform(a,b) or 1:0.9,-1:0.1.",
    repeats=True,
    applies=lambda case: "penalty" not in case,
)
Marks = Annotated[str | Sequence[str] | None, MARKS]
Teacher = Annotated[
    Formula | None,
    Option(
        formula,
        "EXPR",
        "Labels y = 1 or -1 from g and noise, such as 'sign(g+0.5*noise)'. Then y h must lie in the set.",
        is_extra=True,
        is_beyond_theorems=True,
    ),
]
Intercept = Annotated[bool | None, Option(switch, "", "With a teacher: add the best constant b to h.", is_extra=True)]
