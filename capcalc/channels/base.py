"""What the solver needs to know about a channel."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

from capcalc.potentials.base import Potential
from capcalc.potentials.start import ORIGIN, Start

# Of the Gauss rule on a cell. Past the last it is halved at the same order: beside a cusp a lower one would agree.
ORDERS = (2, 4, 7, 12)
_SLIGHT = 1e-4  # a cell of less probability starts at the lowest order


class Mark(NamedTuple):
    """One value of a random channel: its probability, its potential and where its walk starts."""

    probability: float
    potential: Potential
    start: Start = ORIGIN


class Cell(NamedTuple):
    """A stretch of a continuous mark or label, and the order of its rule. `axis` says which mark it is."""

    axis: int
    lower: float
    upper: float
    order: int

    @classmethod
    def first(cls, axis: int, lower: float, upper: float, probability: float) -> "Cell":
        return cls(axis, lower, upper, ORDERS[bool(probability > _SLIGHT)])

    def refined(self) -> tuple["Cell", ...]:
        if self.order < ORDERS[-1]:
            return (self._replace(order=ORDERS[ORDERS.index(self.order) + 1]),)
        middle = (self.lower + self.upper) / 2
        return self._replace(upper=middle), self._replace(lower=middle)


Rule = tuple[Cell, ...]


class Channel(ABC):
    @property
    def first_rule(self) -> Rule:
        """Cells in which no feature of the marks can hide. There are none if no mark is continuous."""
        return ()

    @abstractmethod
    def marks(self, rule: Rule) -> tuple[Mark, ...]: ...

    def marks_on(self, cell: Cell, rule: Rule) -> tuple[Mark, ...]:
        """Those that stand for one cell, with the other axes as in the rule."""
        return self.marks((cell, *(each for each in rule if each.axis != cell.axis)))


class GivenChannel(Channel):
    """A potential that a user gives, as a set or as a formula."""

    @abstractmethod
    def scaled(self, factor: float = 1, stretch: float = 1) -> "GivenChannel":
        """factor × u(stretch × x)."""

    # The hypotheses of the theorems. Each holds only if it can be shown.

    @abstractmethod
    def is_lipschitz(self) -> bool:
        """With one bound for all marks, and a finite mean size at 0."""

    @abstractmethod
    def is_integrable(self) -> bool:
        """There are no marks, and E|u(Z)| and E exp u(Z) are finite."""

    @abstractmethod
    def is_bounded_and_continuous(self) -> bool: ...

    @abstractmethod
    def is_half_space_quadratic(self) -> bool: ...


@dataclass(frozen=True)
class ListedChannel(Channel):
    """One that the solver derives from another."""

    listed: tuple[Mark, ...]

    def marks(self, rule: Rule) -> tuple[Mark, ...]:
        return self.listed
