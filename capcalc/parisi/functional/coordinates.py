"""The local coordinates in which a path is optimised.

A step is linear in the logits (or logarithms) of the overlaps and of γ themselves. Sliding levels along a continuous
part is then a nearly straight line; in the logarithms of the increments it is sharply curved.
"""

import math
from functools import cached_property

import numpy as np
from scipy.special import expit

from capcalc.numerics.arrays import EMPTY, Array, suffix_sums
from capcalc.parisi.functional.path import Path

_SMALLEST = 1e-100
_MOST_SHRINKAGE = 0.8  # of the distance between two neighbours, in one step
_SHIFT = 0.3  # of the second piece: below this size the first sum moves linearly, and so can reach 0
_LONE_PIECE = 0.1  # stands for the second piece where there is none
_AT_ZERO = 1 + 1e-13


class _Chain:
    """The running sums of positive pieces. If `bounded`, the total is fixed and the last sum is left out.

    Coordinate 0 moves all the sums, and coordinate k opens the distance between sums k − 1 and k, in units of that
    distance (at most 1). If `shifted`, a constant is added to the sums, so that the first can reach and leave 0.
    """

    def __init__(self, pieces: Array, bounded: bool, shifted: bool = False) -> None:
        self._pieces, self._bounded = pieces, bounded
        own = pieces[:-1] if bounded else pieces
        self.size = len(own)
        self._shift = shifted * _SHIFT * min(own[1:2].sum() or _LONE_PIECE, 1, pieces.sum() if bounded else 1)
        self._sums = np.maximum(own.cumsum() + self._shift, _SMALLEST)
        self._rest = np.maximum(suffix_sums(pieces[1:]), _SMALLEST) if bounded else np.full(self.size, np.inf)
        self._distances = np.log1p(own[1:] / self._sums[:-1]) + np.log1p(own[1:] / self._rest[1:])
        self._units = np.concatenate(([1], np.minimum(self._distances, 1)))[: self.size]
        self.rate = 1 / (1 / self._sums + 1 / self._rest)  # of each sum, per unit of its logit
        self.bend = 1 / self._sums - 1 / self._rest  # its second derivative, over the square of the first
        self.lowest = np.concatenate(([-np.inf], -_MOST_SHRINKAGE * np.maximum(self._distances, 1)))[: self.size]

    @property
    def floor(self) -> float:
        """The step of coordinate 0 that takes the first sum to 0."""
        if not (self.size and self._shift):
            return -math.inf
        return -math.log1p(self._pieces[0] / self._shift) - math.log1p(self._pieces[0] / self._rest[0])

    @property
    def jacobian(self) -> Array:
        return np.tri(self.size) * self._units * self.rate[:, None]

    def moved(self, step: Array) -> Array:
        if not self.size:
            return self._pieces
        distances = self._distances + (self._units * step)[1:]
        start = math.log(self._sums[0] / (self._rest[0] if self._bounded else 1)) + step[0]
        logits = start + np.concatenate(([0], distances.cumsum()))
        if self._bounded:
            total = self._pieces.sum() + self._shift
            sums, rest = total * expit(logits), total * expit(-logits)
            pieces = np.concatenate((sums[:1], -sums[1:] * rest[:-1] * np.expm1(-distances) / total, rest[-1:]))
        else:
            sums = np.exp(logits)
            pieces = np.concatenate((sums[:1], -sums[1:] * np.expm1(-distances)))
        pieces[0] = pieces[0] - self._shift if pieces[0] > self._shift * _AT_ZERO else 0
        return pieces


class Coordinates:
    """One for each raw parameter: the levels' times (or the fields), c, and γ or μ on each layer."""

    def __init__(self, path: Path, of_fields: bool = False) -> None:
        self._path = path
        self._chains = (
            _Chain(path.variances if of_fields else path.lengths, not of_fields, shifted=len(path.weights) > 0),
            _Chain(EMPTY if of_fields else path.free_tail, bounded=False),
            _Chain(path.weights, bounded=path.has_unit_weight),
        )
        self.floor = self._chains[0].floor
        self.bend: Array = np.concatenate([chain.bend for chain in self._chains])
        self.lowest: Array = np.concatenate([chain.lowest for chain in self._chains])

    @cached_property
    def _slices(self) -> list[slice]:
        time, tail, _ = (chain.size for chain in self._chains)
        return [slice(0, time), slice(time, time + tail), slice(time + tail, None)]

    @cached_property
    def jacobian(self) -> Array:
        """Of the raw parameters."""
        whole = np.zeros((len(self.bend), len(self.bend)))
        for chain, own in zip(self._chains, self._slices, strict=True):
            whole[own, own] = chain.jacobian
        return whole

    def moved(self, step: Array) -> Path:
        lengths, tail, weights = (chain.moved(step[own]) for chain, own in zip(self._chains, self._slices, strict=True))
        lengths = np.concatenate((lengths, self._path.lengths[len(lengths) :]))
        return self._path.with_unknowns(lengths, weights, tail if len(tail) else self._path.free_tail)
