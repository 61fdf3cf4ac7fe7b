"""The laws of the marks on which a potential depends, and Gauss rules for them."""

import keyword
import math
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from capcalc.basics.errors import InputError
from capcalc.basics.spelling import number, plain, quoted
from capcalc.formulas.expression import CONSTANTS, FUNCTIONS
from capcalc.formulas.intervals import LINE, Interval
from capcalc.numerics.arrays import Array
from capcalc.quadrature.rules import composite, gauss_rule, normal_density

MOST_VALUES, _LARGEST = 200, 1e9
_FORMS = "write it as t=normal(mean,sd), t=uniform(a,b) or t=1:0.9,-1:0.1"
_FAMILY = re.compile(r"(normal|uniform)\s*\(([^,()]*),([^,()]*)\)", re.IGNORECASE)
_NORMAL_REACH = 37  # beyond this many deviations the density underflows
_PANELS, _NODES = 12, 32  # of the fine rule from which a cell's own is made


@dataclass(frozen=True)
class DiscreteLaw:
    name: str
    values: tuple[float, ...]
    probabilities: tuple[float, ...]


@dataclass(frozen=True)
class ContinuousLaw(ABC):
    name: str
    centre: float
    spread: float

    @property
    @abstractmethod
    def support(self) -> Interval: ...

    @property
    @abstractmethod
    def grid(self) -> Array:
        """Points that cover all of it that a float can weigh."""

    @abstractmethod
    def density(self, t: Array) -> Array: ...

    @lru_cache(maxsize=1024)  # noqa: B019
    def rule(self, lower: float, upper: float, order: int) -> tuple[tuple[float, float], ...]:
        """Values and their probabilities."""
        points, weights = composite(np.linspace(lower, upper, _PANELS + 1), _NODES)
        nodes, masses, _ = gauss_rule(points, weights * self.density(points), order)
        return tuple((node, mass) for node, mass in zip(nodes.tolist(), masses.tolist(), strict=True) if mass > 0)


class Normal(ContinuousLaw):
    support = LINE

    @property
    def grid(self) -> Array:
        return self.centre + self.spread * np.arange(-_NORMAL_REACH, _NORMAL_REACH + 1)

    def density(self, t: Array) -> Array:
        return normal_density((t - self.centre) / self.spread) / self.spread


class Uniform(ContinuousLaw):
    @property
    def support(self) -> Interval:
        return Interval(self.centre - self.spread, self.centre + self.spread)

    @property
    def grid(self) -> Array:
        return np.array(self.support)

    def density(self, t: Array) -> Array:
        return np.full(np.shape(t), 1 / (2 * self.spread))


Law = DiscreteLaw | ContinuousLaw


def parse_mark(text: str) -> Law:
    name, equals, law = (part.strip() for part in plain(text).partition("="))
    if not (equals and name.isascii() and name.isidentifier()) or keyword.iskeyword(name):
        raise InputError(f"cannot read the mark {quoted(text)}: {_FORMS}", "mark")
    if name in ("x", *FUNCTIONS, *CONSTANTS):
        raise InputError(f"a mark cannot be called {name}, which already has a meaning: call it t", "mark")
    family = _FAMILY.fullmatch(law)
    parts = [family.groups()[1:]] if family else [(*part.split(":", 1), "1")[:2] for part in law.split(",")]
    try:
        pairs = [(number(first, "mark"), number(second, "mark")) for first, second in parts]
    except InputError:
        raise InputError(f"cannot read the law {quoted(law)}: {_FORMS}", "mark") from None
    if np.abs(pairs).max() > _LARGEST or len(pairs) > MOST_VALUES:
        raise InputError(f"a law may have at most {MOST_VALUES} values, none above 1e9 in size", "mark")
    return _continuous(name, family[1].lower(), *pairs[0]) if family else _discrete(name, pairs)


def _continuous(name: str, kind: str, first: float, second: float) -> Law:
    law = Normal(name, first, second) if kind == "normal" else Uniform(name, (first + second) / 2, (second - first) / 2)
    if law.spread < 0:
        raise InputError(f"the law of {name} has a negative width: {_FORMS}", "mark")
    return law if law.spread else DiscreteLaw(name, (first,), (1,))


def _discrete(name: str, pairs: list[tuple[float, float]]) -> Law:
    total = math.fsum(weight for _, weight in pairs)
    if any(weight < 0 for _, weight in pairs) or not total:
        raise InputError(f"the weights of {name} must not be negative, nor all 0", "mark")
    values, probabilities = zip(*((value, weight / total) for value, weight in pairs if weight), strict=True)
    return DiscreteLaw(name, values, probabilities)
