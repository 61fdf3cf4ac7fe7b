"""The local coordinates in which a path is optimised.

A step is linear in the logits (or logarithms) of the overlaps and of γ themselves. Sliding levels along a continuous
part is then a nearly straight line; in the logarithms of the increments it is sharply curved.
"""

import math
from itertools import accumulate

import numpy as np

from capcalc.numerics.arrays import Array
from capcalc.parisi.functional.path import Path

_SMALLEST = 1e-100
_MOST_SHRINKAGE = 0.8  # of the distance between two neighbours, in one step
_SHIFT = 0.3  # of the second piece: below this size the first sum moves linearly, and so can reach 0
_LONE_PIECE = 0.1  # stands for the second piece where there is none
_AT_ZERO = 1 + 1e-13


class _Chain:
    """The running sums of positive pieces. If `bounded`, the total is fixed and the last sum is left out.

    Coordinate 0 moves all the sums, and coordinate k opens the distance between sums k − 1 and k, in units of that
    distance (at most 1). A share of `unit` is added to the sums, so that the first can reach and leave 0.
    """

    def __init__(self, pieces: list[float], bounded: bool, unit: float = 0) -> None:
        # There are few pieces, so plain floats are several times faster than arrays.
        self._pieces, self._bounded = pieces, bounded
        own = pieces[:-1] if bounded else pieces
        self.size = len(own)
        self._shift = _SHIFT * min(sum(own[1:2]) or _LONE_PIECE * unit, unit, sum(pieces) if bounded else unit)
        self._sums = sums = [max(each + self._shift, _SMALLEST) for each in accumulate(own)]
        rest = list(accumulate(pieces[:0:-1]))[::-1] if bounded else [math.inf] * self.size
        self._rest = rest = [max(each, _SMALLEST) for each in rest]
        self._distances = [math.log1p(own[k] / sums[k - 1]) + math.log1p(own[k] / rest[k]) for k in range(1, len(own))]
        self.units = [1, *(min(each, 1) for each in self._distances)][: self.size]
        self.lowest = [-math.inf, *(-_MOST_SHRINKAGE * max(each, 1) for each in self._distances)][: self.size]
        # The rate of each sum per unit of its logit; and its second derivative, over the square of that.
        self.rate = [1 / (1 / before + 1 / after) for before, after in zip(sums, rest, strict=True)]
        self.bend = [1 / before - 1 / after for before, after in zip(sums, rest, strict=True)]

    @property
    def floor(self) -> float:
        """The step of coordinate 0 that takes the first sum to 0."""
        if not (self.size and self._shift):
            return -math.inf
        return -math.log1p(self._pieces[0] / self._shift) - math.log1p(self._pieces[0] / self._rest[0])

    def moved(self, step: list[float]) -> list[float]:
        if not self.size:
            return self._pieces
        distances = [each + self.units[k] * step[k] for k, each in enumerate(self._distances, 1)]
        start = math.log(self._sums[0] / (self._rest[0] if self._bounded else 1)) + step[0]
        odds = [math.exp(each) for each in accumulate(distances, initial=start)]
        if self._bounded:
            total = sum(self._pieces) + self._shift
            shares = [1 / (1 + each) for each in odds]  # of the total, after each sum
            sums, last = [total * each * share for each, share in zip(odds, shares, strict=True)], [total * shares[-1]]
        else:
            sums, shares, last = odds, [1] * self.size, []
        first = sums[0] - self._shift if sums[0] > self._shift * _AT_ZERO else 0.0
        return [first, *(-sums[k + 1] * shares[k] * math.expm1(-each) for k, each in enumerate(distances)), *last]


class Coordinates:
    """One for each raw parameter: the levels' times (or the fields), c, and γ or μ on each layer."""

    def __init__(self, path: Path, field_unit: float | None = None) -> None:
        """For a path of fields, `field_unit` is the field over which the lowest overlap changes by much."""
        self._path, of_fields = path, field_unit is not None
        unit = (field_unit or 1) * (len(path.weights) > 0)
        self._chains = times, tail, weights = (
            _Chain((path.variances if of_fields else path.lengths).tolist(), not of_fields, unit),
            _Chain([] if of_fields else path.free_tail.tolist(), bounded=False),
            _Chain(path.weights.tolist(), bounded=path.has_unit_weight),
        )
        self.floor = times.floor
        self.bend: Array = np.array(times.bend + tail.bend + weights.bend)
        self.lowest: Array = np.array(times.lowest + tail.lowest + weights.lowest)

    @property
    def jacobian(self) -> Array:
        """Of the raw parameters."""
        times, tail, weights = self._chains
        rate, units = np.array((times.rate + tail.rate + weights.rate, times.units + tail.units + weights.units))
        whole, rank = rate[:, None] * units, np.arange(len(rate))
        whole[times.size :, : times.size] = whole[times.size + tail.size :, : times.size + tail.size] = 0
        return whole * (rank[:, None] >= rank)

    def moved(self, step: Array) -> Path:
        path, (times, tail, weights), moves = self._path, self._chains, step.tolist()
        lengths = times.moved(moves)
        return path.with_unknowns(
            np.array(lengths + path.lengths.tolist()[len(lengths) :]),
            np.array(weights.moved(moves[times.size + tail.size :])),
            np.array(tail.moved(moves[times.size :])) if tail.size else path.free_tail,
        )
