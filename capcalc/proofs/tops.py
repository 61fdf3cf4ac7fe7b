"""The levels from which the recursion starts, each in closed form."""

import bisect
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from flint import arb

from capcalc.proofs.level import ClosedForm
from capcalc.proofs.parabola import FLAT, Exact, Layer, Parabola, ball

_WINDOW = 400  # squared standard deviations past the nearest interval. It only decides how tight the ball is.
Interval = tuple[Exact, Exact]


class LogCosh(ClosedForm):
    """Every layer below it has a tilt of at most 1."""

    tilt, stiffness, bend = arb(1), arb(0), arb(0)
    is_even, is_periodic = True, False

    def formula(self, x: arb) -> arb:
        return x.cosh().log()

    def ceiling(self, side: int, smoothing: arb) -> Parabola:
        return Parabola(smoothing / 2, arb(side), arb(0))

    def floor(self, near: float) -> Parabola:
        return Parabola(-arb.const_log2(), arb(1 if near > 0 else -1), arb(0))


class Set(NamedTuple):
    """Sorted, disjoint, closed intervals; or with none, the square wave of all [2j + 1, 2j + 2]."""

    intervals: Sequence[Interval] = ()

    def around(self, lower: Exact, upper: Exact) -> Sequence[Interval]:
        """Neighbouring intervals: all that meet a finite range, and the next one on each side."""
        if not self.intervals:
            return [(Fraction(2 * j + 1), Fraction(2 * j + 2)) for j in range(int(lower // 2) - 2, int(upper // 2) + 2)]
        first = bisect.bisect_left(self.intervals, lower, key=lambda each: each[1])
        return self.intervals[
            max(first - 1, 0) : bisect.bisect_right(self.intervals, upper, key=lambda each: each[0]) + 1
        ]

    def nearest(self, x: float) -> Exact:
        return min((min(max(x, lower), upper) for lower, upper in self.around(x, x)), key=lambda y: abs(y - x))

    @property
    def is_even(self) -> bool:
        return bool(self.intervals) and list(self.intervals) == [
            (-upper, -lower) for lower, upper in self.intervals[::-1]
        ]


class _Smoothed(ClosedForm):
    """One layer on a function u ≤ 0 that is a parabola, or −∞, on each of some pieces."""

    def __init__(self, allowed: Set, layer: Layer) -> None:
        super().__init__()
        self.allowed, self.layer, self.tilt, self.stiffness = allowed, layer, layer.tilt, 1 / layer.variance
        self.is_even, self.is_periodic = allowed.is_even, not allowed.intervals

    def pieces(self, intervals: Sequence[Interval]) -> Iterator[tuple[Parabola, Exact, Exact]]:
        """From the first of some neighbouring intervals to the last, and beyond them if the set has no more."""
        return ((FLAT, lower, upper) for lower, upper in intervals)

    def formula(self, x: arb) -> arb:
        place = float(x)
        reach = math.hypot(self.allowed.nearest(place) - place, math.sqrt(_WINDOW * float(self.layer.variance)))
        lower, upper = place - reach, place + reach
        inside = sum(
            (
                piece.mass(self.layer, x, start, end)
                for piece, start, end in self.pieces(self.allowed.around(lower, upper))
            ),
            arb(0),
        )
        outside = FLAT.mass_ceiling(self.layer, x, -math.inf, lower) + FLAT.mass_ceiling(self.layer, x, upper, math.inf)
        return inside.log().union((inside + outside).log()) / self.tilt

    def ceiling(self, side: int, smoothing: arb) -> Parabola:
        return FLAT


class HardWall(_Smoothed):
    """log P(x + √variance Z ∈ C)."""

    def __init__(self, allowed: Set, variance: arb) -> None:
        super().__init__(allowed, Layer(variance, arb(1)))
        self.bend = self.stiffness


def _beside(end: Exact) -> Parabola:
    """−(y − end)²/2."""
    return Parabola(-ball(end) * ball(end) / 2, ball(end), arb(1))


class SquaredDistance(_Smoothed):
    """One layer on −dist(y, C)²/2."""

    def __init__(self, allowed: Set, layer: Layer) -> None:
        super().__init__(allowed, layer)
        self.bend = 1 / (1 + layer.tilt * layer.variance)

    def pieces(self, intervals: Sequence[Interval]) -> Iterator[tuple[Parabola, Exact, Exact]]:
        yield from super().pieces(intervals)
        for (_, left), (right, _) in pairwise(intervals):
            yield _beside(left), left, (left + right) / 2
            yield _beside(right), (left + right) / 2, right
        every, first, last = self.allowed.intervals, intervals[0][0], intervals[-1][1]
        if every and -math.inf < first == every[0][0]:
            yield _beside(first), -math.inf, first
        if every and math.inf > last == every[-1][1]:
            yield _beside(last), last, math.inf

    def floor(self, near: float) -> Parabola:
        return _beside(self.allowed.nearest(near)).transformed(self.layer)

    def depth(self, lower: float, upper: float, smoothing: arb) -> arb | None:
        for start, end in self.allowed.around(lower, lower):
            if start <= lower and upper <= end:
                room = [
                    ball(inner) - ball(edge) for edge, inner in ((start, lower), (end, upper)) if math.isfinite(edge)
                ]
                time = smoothing + self.layer.variance
                return sum((time * (-each * each / (2 * time)).exp() / 4 for each in room), arb(0))
        return None
