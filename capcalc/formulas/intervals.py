"""Interval arithmetic on arrays. Rounding is not directed: these bounds find features, and prove no digits."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from capcalc.formulas.tree import PRIMITIVES


class Interval(NamedTuple):
    low: Any
    high: Any

    @property
    def width(self) -> Any:
        return np.where(self.high > self.low, self.high - self.low, 0)

    @property
    def middle(self) -> Any:
        return self.low / 2 + self.high / 2

    @property
    def largest(self) -> Any:
        """In size."""
        return np.maximum(-self.low, self.high)

    @property
    def least(self) -> Any:
        """In size."""
        return np.maximum(np.maximum(self.low, -self.high), 0)

    def take(self, chosen: Any) -> "Interval":
        return Interval(self.low[chosen], self.high[chosen])


LINE = Interval(-math.inf, math.inf)


def point(value: Any) -> Interval:
    return Interval(value, value)


def times(first: Any, second: Any) -> Any:
    """A product in which 0 × ∞ is 0."""
    found = first * second
    is_number = found == found
    return found if np.count_nonzero(is_number) == np.size(found) else np.where(is_number, found, 0)


def multiply(first: Interval, second: Interval) -> Interval:
    if second.low is second.high:
        first, second = second, first
    a, b = times(first.low, second.low), times(first.low, second.high)
    if first.low is first.high:
        return Interval(np.minimum(a, b), np.maximum(a, b))
    c, d = times(first.high, second.low), times(first.high, second.high)
    return Interval(np.minimum(np.minimum(a, b), np.minimum(c, d)), np.maximum(np.maximum(a, b), np.maximum(c, d)))


def add(first: Interval, second: Interval) -> Interval:
    return Interval(first.low + second.low, first.high + second.high)


def _power(base: Interval, constant: Interval) -> Interval:
    exponent = constant.low
    if exponent % 2 == 0:
        base = Interval(base.least, base.largest)
    elif exponent % 1:
        base = Interval(np.where(base.high >= 0, np.maximum(base.low, 0), np.nan), base.high)
    low, high = np.power(base.low + 0.0, exponent), np.power(base.high + 0.0, exponent)
    if exponent > 0:
        return Interval(low, high)
    has_pole = (base.low < 0) & (base.high >= 0)
    return Interval(np.where(has_pole, -np.inf, high), np.where(has_pole, np.inf, low))


def _where(test: Interval, first: Interval, second: Interval) -> Interval:
    def end(either: Callable[..., Any], one: Any, other: Any) -> Any:
        return np.where(test.low > 0, one, np.where(test.high <= 0, other, either(one, other)))

    return Interval(end(np.minimum, first.low, second.low), end(np.maximum, first.high, second.high))


def _cosine(z: Interval) -> Interval:
    def holds(phase: float) -> Any:
        return ~(np.ceil((z.low - phase) / math.tau) > np.floor((z.high - phase) / math.tau))

    ends = np.cos(z.low), np.cos(z.high)
    return Interval(np.where(holds(math.pi), -1, np.fmin(*ends)), np.where(holds(0), 1, np.fmax(*ends)))


def _sine(z: Interval) -> Interval:
    ends, shifted = (np.sin(z.low), np.sin(z.high)), _cosine(add(z, point(-math.pi / 2)))
    return Interval(np.where(shifted.low == -1, -1, np.fmin(*ends)), np.where(shifted.high == 1, 1, np.fmax(*ends)))


def _rising(op: str, z: Interval) -> Interval:
    return Interval(PRIMITIVES[op](z.low), PRIMITIVES[op](z.high))


_RULES: dict[str, Callable[..., Interval]] = {
    "add": add,
    "multiply": multiply,
    "power": _power,
    "where": _where,
    "max": lambda _, a, b: Interval(np.maximum(a.low, b.low), np.maximum(a.high, b.high)),
    "abs": lambda z: Interval(z.least, z.largest),
    "logcosh": lambda z: _rising("logcosh", Interval(z.least, z.largest)),
    "hazard": lambda z: _rising("hazard", Interval(z.high, z.low)),
    "sin": _sine,
    "cos": _cosine,
}


def image(op: str, *args: Interval) -> Interval:
    """Bounds on a primitive. Where it may be undefined, there is no bound on that side."""
    found = _RULES[op](*args) if op in _RULES else _rising(op, args[0])
    return Interval(np.fmax(found.low, -np.inf), np.fmin(found.high, np.inf))
