"""Expansions as z → ∞: a few exact terms, and bounds on the coefficient of the rest."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import total_ordering
from typing import NamedTuple

from capcalc.formulas import intervals
from capcalc.formulas.intervals import Interval

_MOST_TERMS = 7
_LARGEST = 1e150  # of a coefficient, so that a product of two is finite
CANCELLED = 1e-12  # terms that cancel to this share of their size are taken to cancel exactly
_DIGITS = 11  # of a power, so that 0.1 + 0.2 is 0.3


@total_ordering
@dataclass(frozen=True)
class Order:
    """exp(Σ rate × z^degree) × z^power × (log z)^logs. `exponent` has the pairs (degree, rate), the highest first."""

    power: float = 0.0
    logs: float = 0.0
    exponent: tuple[tuple[float, float], ...] = ()

    def __mul__(self, other: Order) -> Order:
        rates = dict(self.exponent)
        for degree, rate in other.exponent:
            rates[degree] = _sum((rates.get(degree, 0.0), rate))
        exponent = tuple(sorted(((degree, rate) for degree, rate in rates.items() if rate), reverse=True))
        return Order(round(self.power + other.power, _DIGITS), round(self.logs + other.logs, _DIGITS), exponent)

    def __pow__(self, factor: float) -> Order:
        exponent = tuple((degree, rate * factor) for degree, rate in self.exponent)
        return UNIT * Order(self.power * factor, self.logs * factor, exponent)

    def __lt__(self, other: Order) -> bool:
        if self.exponent != other.exponent and (exponent := (self * other**-1).exponent):
            return exponent[0][1] < 0
        return (self.power, self.logs) < (other.power, other.logs)


UNIT, _ONE_POWER = Order(), Order(1.0)


def _sum(parts: Iterable[float]) -> float:
    parts = list(parts)
    total = math.fsum(parts)
    return total if abs(total) > CANCELLED * max(map(abs, parts)) else 0.0


class Term(NamedTuple):
    """order × a coefficient whose limit points lie in [low, high]. An infinite end stands for growth at any rate."""

    order: Order
    low: float
    high: float

    @classmethod
    def of(cls, order: Order, coefficient: Interval) -> Term:
        return cls(order, float(coefficient.low), float(coefficient.high))

    @property
    def coefficient(self) -> Interval:
        return Interval(self.low, self.high)

    def beside(self, order: Order) -> Interval:
        """Bounds on the limit points of its ratio to the given order."""
        if self.order < order:
            return Interval(self.low if math.isinf(self.low) else 0.0, self.high if math.isinf(self.high) else 0.0)
        if order < self.order:
            return Interval(math.inf if self.low > 0 else -math.inf, -math.inf if self.high < 0 else math.inf)
        return self.coefficient

    def times(self, other: Term) -> Term:
        if math.isinf(self.low - self.high) or math.isinf(other.low - other.high):
            if 0 in (self.low, self.high, other.low, other.high):  # 0 is only a limit, so 0 × ∞ is unknown
                return Term(self.order * other.order, -math.inf, math.inf)
            return Term.of(self.order * other.order, intervals.multiply(self.coefficient, other.coefficient))
        products = [a * b for a in self[1:] for b in other[1:]]
        return Term(self.order * other.order, min(products), max(products))


@dataclass(frozen=True)
class Series:
    terms: tuple[Term, ...] = ()  # exact, the largest first
    rest: Term | None = None

    @classmethod
    def of(cls, exact: Iterable[Term], rests: Iterable[Term] = ()) -> Series:
        groups: dict[Order, list[float]] = {}
        rests = list(rests)
        for term in exact:
            groups.setdefault(term.order, []).append(term.low)
        # A coefficient that has overflowed is still a number, which an exponential decay outweighs.
        for order in [each for each in groups if each.exponent and each < UNIT]:
            if not sum(map(abs, groups[order])) < _LARGEST:
                rests.append(Term(order * _ONE_POWER, 0.0, 0.0))
                del groups[order]
        if not all(math.isfinite(each) for parts in groups.values() for each in parts):
            return UNKNOWN
        totals = ((order, _sum(groups[order])) for order in sorted(groups, reverse=True))
        terms = [Term(order, total, total) for order, total in totals if total]
        terms, rests = terms[:_MOST_TERMS], rests + terms[_MOST_TERMS:]
        if not rests:
            return cls(tuple(terms))
        is_wild = any(math.isinf(each.high - each.low) for each in rests)
        order = max(each.order for each in (rests + terms if is_wild else rests))
        kept = [each for each in terms if order < each.order]
        ends = [each.beside(order) for each in (*rests, *terms[len(kept) :])]
        return cls(tuple(kept), Term(order, sum(each.low for each in ends), sum(each.high for each in ends)))

    @classmethod
    def exactly(cls, coefficient: float, order: Order = UNIT) -> Series:
        return cls.of([Term(order, coefficient, coefficient)])

    @classmethod
    def within(cls, coefficient: Interval, order: Order = UNIT) -> Series:
        return cls((), Term.of(order, coefficient))

    @property
    def rests(self) -> tuple[Term, ...]:
        return (self.rest,) if self.rest else ()

    @property
    def lead(self) -> Term | None:
        """None if the function is 0 from some point on."""
        return self.terms[0] if self.terms else self.rest

    @property
    def sign(self) -> int | None:
        """From some point on; None if that cannot be told."""
        lead = self.lead
        return 0 if lead is None else 1 if lead.low > 0 else -1 if lead.high < 0 else None

    def limits(self, order: Order = UNIT) -> Interval:
        """Bounds on the limit points of its ratio to the given order."""
        return self.lead.beside(order) if self.lead else Interval(0.0, 0.0)

    def __add__(self, other: Series) -> Series:
        return Series.of(self.terms + other.terms, self.rests + other.rests)

    def __mul__(self, other: Series) -> Series:
        rests = [a.times(b) for a in self.rests for b in other.terms + other.rests]
        rests += [a.times(b) for a in self.terms for b in other.rests]
        return Series.of((a.times(b) for a in self.terms for b in other.terms), rests)


UNKNOWN = Series.within(intervals.LINE)
