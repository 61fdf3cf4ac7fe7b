"""A closed union of intervals."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from capcalc.basics.errors import InputError

MOST_INTERVALS = 1000
Interval = tuple[float, float]


@dataclass(frozen=True)
class ClosedSet:
    """Sorted, disjoint, closed intervals of positive length. A periodic set lists those near the origin."""

    intervals: tuple[Interval, ...]
    period: float | None = None

    @classmethod
    def union(cls, intervals: Iterable[Interval]) -> "ClosedSet":
        """The closure of a union of intervals, given in any order."""
        given = sorted(intervals)
        if len(given) > MOST_INTERVALS:
            raise InputError(f"the set has {len(given)} intervals; at most {MOST_INTERVALS} are supported", "set")
        merged: list[Interval] = []
        for lower, upper in given:
            if lower > upper:
                raise InputError(f"the interval [{lower:g}, {upper:g}] runs backwards: put its lower end first", "set")
            if merged and lower <= merged[-1][1]:
                merged[-1] = (merged[-1][0], max(upper, merged[-1][1]))
            else:
                merged.append((lower, upper))
        if not merged:
            raise InputError("the set is empty, so no constraint can be met: give at least one interval", "set")
        for lower, upper in merged:
            if lower == upper:
                raise InputError(
                    f"the set has an isolated point at {lower:g}, which has no mass: widen or drop it", "set"
                )
        if merged == [(-math.inf, math.inf)]:
            raise InputError("the set is the whole line, so it constrains nothing: leave a gap in it", "set")
        return cls(tuple(merged))

    @property
    def gaps(self) -> list[Interval]:
        """The open intervals between and around the set's own."""
        padded = [(-math.inf, -math.inf), *self.intervals, (math.inf, math.inf)]
        return [(left[1], right[0]) for left, right in pairwise(padded) if left[1] < right[0]]

    @property
    def is_tail_accessible(self) -> bool:
        """Whether the set holds a half-line, which the capacity theorems need."""
        return math.isinf(self.intervals[0][0]) or math.isinf(self.intervals[-1][1])

    @property
    def is_half_space(self) -> bool:
        return len(self.intervals) == 1 and self.is_tail_accessible

    @property
    def is_even(self) -> bool:
        return self.intervals == tuple((-upper, -lower) for lower, upper in reversed(self.intervals))

    def scaled(self, factor: float) -> "ClosedSet":
        if self.period:
            return square_wave(self.period * factor / 2)
        return ClosedSet(tuple((lower * factor, upper * factor) for lower, upper in self.intervals))

    def __str__(self) -> str:
        return " U ".join(
            f"{'(' if math.isinf(lower) else '['}{lower!r},{upper!r}{')' if math.isinf(upper) else ']'}"
            for lower, upper in self.intervals
        )


def square_wave(delta: float) -> ClosedSet:
    # Work is done on one period; intervals over 14 standard deviations from it weigh less than 1e-43.
    periods = math.ceil(7 / delta) + 2
    intervals = tuple(((2 * j + 1) * delta, (2 * j + 2) * delta) for j in range(-periods, periods + 1))
    return ClosedSet(intervals, period=2 * delta)
