"""A path with continuous parts, as a few unknowns, and the step paths that sample it.

On a continuous part the logarithm of the height, γ or μ, is a polynomial in the depth. It is sampled on layers that
are even in the angle of Chebyshev's nodes, so that every error is a series in 1/fineness².
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from capcalc.numerics.arrays import EMPTY, Array
from capcalc.parisi.functional.path import Path
from capcalc.parisi.search.resampling import lengths_at

_FADING = 0.3  # per unit of depth
_LOWEST = 1e-12  # of the top height: rounding in the sum of the weights must leave every height positive


def across(count: int) -> Array:
    """The ends of so many layers, from −1 to 1."""
    return -np.cos(np.linspace(0, math.pi, count + 1))


class Part(NamedTuple):
    """An atom, or a continuum with an atom at each end. Places are depths."""

    lower: float
    above: float  # the height on the layer that follows
    span: float = 0.0
    profile: Array = EMPTY  # log(height + shift), at Chebyshev's nodes
    shift: float = 0.0  # so that a height can start from 0
    skew: float = 0.0  # between −1 and 1: toward which end the nodes are drawn

    @property
    def upper(self) -> float:
        return self.lower + self.span

    @property
    def order(self) -> int:
        return len(self.profile)

    @property
    def series(self) -> Array:
        return np.linalg.solve(chebyshev.chebvander(across(2 * self.order)[1::2], self.order - 1), self.profile)

    @property
    def truncation(self) -> float:
        """What the polynomial may miss of the profile."""
        return float(np.abs(self.series[-2:]).sum()) if self.order else 0

    @property
    def centres(self) -> Array:
        """The depths at which the profile is given."""
        return self.depths(across(2 * self.order)[1::2])

    def depths(self, x: Array) -> Array:
        return self.lower + self.span * (1 + x) * (1 + self.skew) / (2 + 2 * self.skew * x)

    def places(self, depths: Array) -> Array:
        """The inverse of `depths`."""
        even = 2 * (depths - self.lower) / self.span - 1
        return (even - self.skew) / (1 - self.skew * even)

    def heights(self, x: Array) -> Array:
        return np.exp(chebyshev.chebval(x, self.series)) - self.shift

    def growth(self, x: Array) -> Array:
        """Of the height, per unit of x."""
        return np.asarray(chebyshev.chebval(x, chebyshev.chebder(self.series)) * (self.heights(x) + self.shift))

    def scaled(self, factor: float) -> "Part":
        """With every height multiplied."""
        return self._replace(
            above=self.above * factor, profile=self.profile + math.log(factor), shift=self.shift * factor
        )

    def steps(self, fineness: int) -> tuple[Array, Array]:
        """The depth of each level, and the height after it."""
        if not self.order:
            return np.array([self.lower]), np.array([self.above])
        x = across(2 * fineness * self.order)
        return self.depths(x[::2]), np.append(np.maximum(self.heights(x[1::2]), _LOWEST * self.above), self.above)


@dataclass(frozen=True)
class Shape:
    parts: tuple[Part, ...]
    like: Path  # a path of the same kind, length and tail
    depth_unit: float | None  # as for a Cost
    is_frozen: bool  # then the place of the top changes nothing
    reaches_end: bool = False  # whether the last part goes on to overlap 1. It is then cut off at a fixed depth
    log_scale: float = 0.0  # at zero temperature, of what sets c: c itself, the greatest field, or the load

    def point(self, fineness: int) -> Path:
        depths, heights = map(np.concatenate, zip(*(part.steps(fineness) for part in self.parts), strict=True))
        return replace(
            self.like, lengths=lengths_at(depths, self.like, self.depth_unit), weights=np.diff(heights, prepend=0)
        )

    def levels(self, fineness: int) -> list[range]:
        """For each part, the levels of that point at which it has a node."""
        ends = np.cumsum([0, *(part.order * fineness + 1 for part in self.parts)]).tolist()
        return [range(first, end, fineness) for first, end in pairwise(ends)]

    def is_placed(self, index: int) -> bool:
        """Whether a part's place is an unknown: it is not if it rests at overlap 0, or is frozen at 1."""
        is_top = index == len(self.parts) - 1 and not self.like.end_levels
        return self.parts[index].lower > 0 and not (is_top and self.is_frozen)

    def is_cut(self, index: int) -> bool:
        return self.reaches_end and index == len(self.parts) - 1

    def _is_stretched(self, index: int) -> bool:
        """Whether a part's span is an unknown. Below a frozen top it stands in for c."""
        return bool(self.parts[index].order) and (self.is_frozen or not self.is_cut(index))

    def is_followed(self, index: int) -> bool:
        """By a gap, whose height is an unknown. That above a cut stays as it is given."""
        return index < len(self.parts) - 1 or bool(self.like.end_levels and not self.reaches_end)

    @property
    def has_scale(self) -> bool:
        return bool(self.like.end_levels) and not self.is_frozen

    @property
    def last_share(self) -> float:
        """∫μ above the cut, over c. It is about 1 where c is 0 in the limit, and otherwise small."""
        return self.parts[-1].above * float(self.point(1).lengths[-1]) / self.like.tail

    @property
    def jumps(self) -> Array:
        """Of the height, at both ends of each part, relative to the height after that part."""
        found, below = list[float](), 0.0
        for part in self.parts:
            ends = part.heights(np.array([-1.0, 1.0])) if part.order else [below, below]
            found, below = [*found, (ends[0] - below) / part.above, 1 - ends[1] / part.above], part.above
        return np.array(found[: len(found) - self.reaches_end])  # the height above a cut is arbitrary

    @cached_property
    def unknowns(self) -> Array:
        found, before = list[float](), 0.0
        for index, part in enumerate(self.parts):
            found += [math.log(part.lower - before)] if self.is_placed(index) else []
            found += [math.log(part.span)] if self._is_stretched(index) else []
            found += [*part.profile, *([math.log(part.above)] if self.is_followed(index) else [])]
            before = part.upper
        return np.array(found + [self.log_scale] * self.has_scale)

    @property
    def weights(self) -> Array:
        """How much each unknown counts. Toward overlap 1 the equations feel them less and less."""
        found = np.ones(len(self.unknowns))
        if self.reaches_end and not self.is_frozen:
            part = self.parts[-1]
            found[-1 - part.order : -1] = np.exp(-_FADING * (part.centres - part.lower))
        return found

    def at(self, unknowns: Array) -> "Shape":
        given, parts, before, old_before = iter(unknowns.tolist()), list[Part](), 0.0, 0.0
        for index, part in enumerate(self.parts):
            lower = before + (math.exp(next(given)) if self.is_placed(index) else part.lower - old_before)
            span = math.exp(next(given)) if self._is_stretched(index) else part.span
            profile = np.array([next(given) for _ in range(part.order)])
            above = math.exp(next(given)) if self.is_followed(index) else part.above
            parts.append(Part(lower, above, span, profile, part.shift, part.skew))
            before, old_before = lower + span, part.upper
        return replace(self, parts=tuple(parts), log_scale=next(given, 0.0))
