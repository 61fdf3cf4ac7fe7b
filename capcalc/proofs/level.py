"""What is known of a function U of the recursion: its values as balls, and facts that hold on the whole line."""

import math
from abc import ABC, abstractmethod
from functools import cache

from flint import arb, ctx

from capcalc.proofs.parabola import Parabola


@cache
def _gauss_legendre(order: int, precision: int) -> list[tuple[arb, arb]]:
    return [arb.legendre_p_root(order, index, weight=True) for index in range(order)]


def gauss_legendre(order: int) -> list[tuple[arb, arb]]:
    """Nodes on [−1, 1] and their weights. Reversing the list mirrors the nodes."""
    return _gauss_legendre(order, ctx.prec)


class Level(ABC):
    """Points are floats, taken at their exact values. Every one that is used has only a few binary digits."""

    tilt: arb  # exp(tilt U(x) + stiffness x²/2) is the moment generating function of a positive measure,
    stiffness: arb
    bend: arb  # and U(x) + bend x²/2 is convex
    is_even: bool
    is_periodic: bool  # with the period 2

    def __init__(self) -> None:
        self._points: dict[float, arb] = {}
        self._nodes: dict[tuple[float, float, int], list[arb]] = {}

    @abstractmethod
    def value(self, x: float) -> arb: ...

    @abstractmethod
    def values_on(self, middle: float, radius: float, order: int) -> list[arb]:
        """At the Gauss nodes of a cell."""

    @abstractmethod
    def ceiling(self, side: int, smoothing: arb) -> Parabola:
        """A bound above on one side of 0. It still holds after further layers whose variances add up to `smoothing`."""

    def floor(self, near: float) -> Parabola | None:
        """A bound below on the whole line, which has the level's own bend and is close around a point."""
        return None

    def depth(self, lower: float, upper: float, smoothing: arb) -> arb | None:
        """How far below the ceiling U can be on an interval, after such further layers."""
        return None

    def _folded(self, x: float) -> float:
        return math.fmod(math.fmod(x, 2) + 2, 2) if self.is_periodic else abs(x) if self.is_even else x

    def at(self, x: float) -> arb:
        if (x := self._folded(x)) not in self._points:
            self._points[x] = self.value(x)
        return self._points[x]

    def on(self, middle: float, radius: float, order: int) -> list[arb]:
        if (key := (self._folded(middle), radius, order)) not in self._nodes:
            self._nodes[key] = self.values_on(*key)
        return self._nodes[key][:: -1 if self.is_even and middle < 0 else 1]


class ClosedForm(Level):
    @abstractmethod
    def formula(self, x: arb) -> arb: ...

    def value(self, x: float) -> arb:
        return self.formula(arb(x))

    def values_on(self, middle: float, radius: float, order: int) -> list[arb]:
        return [self.formula(middle + radius * node) for node, _ in gauss_legendre(order)]
