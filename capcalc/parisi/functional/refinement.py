"""Whether a level is resolved, and where its panels must be finer."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from capcalc.basics.errors import UnreachableError
from capcalc.numerics.arrays import EMPTY, Array, Indices, differences, largest
from capcalc.quadrature.lattice import Lattice
from capcalc.quadrature.panels import ORDER, VALUE, Panels, nodes_of, subdivide, truncation

TOO_FINE = "the potential has features too fine to resolve"
_MOST_PANELS = 20_000
_MOST_PASSES = 24
_MISMATCH = 0.1  # the share of a step between two panels that counts as an error
_SLIVER = 1e-6  # the error of a panel narrower than this counts in proportion to its width
_EXPONENT_ERROR = 0.05  # the most that tilt × error may be, even on an unlikely panel
_NARROWEST, _ROUNDING = 1e-12, 1e-13  # relative to the place and to the value: no panel is split beyond them
_FAR_OFF = 1e3  # a panel that is this far over its allowance is cut in four


class Allowance(NamedTuple):
    """The interpolation error allowed on a level, whose walk is a Gaussian of variance `time` around `core`."""

    error: float
    squared_error: float
    core: tuple[float, float]
    time: float
    tilt: float  # of the transform that will act on the level
    continuous: bool

    @property
    def _strictest(self) -> float:
        return max(1 / self.error, math.sqrt(self.tilt / self.squared_error), self.tilt / _EXPONENT_ERROR)

    def _strictness(self, left: Array, right: Array, share: Array | float = 1) -> Array:
        """One over the error that is allowed between these ends."""
        distance = np.maximum(np.maximum(left - self.core[1], self.core[0] - right), 0)
        weight = np.exp(distance * distance / (-2 * self.time)) * share
        # The error itself nearly averages out, but the next transform exponentiates it. That leaves m × error² in the
        # value, and means that even an unlikely place may not be far off.
        squared = np.sqrt(weight * (self.tilt / self.squared_error))
        return np.maximum(np.maximum(weight / self.error, squared), self.tilt / _EXPONENT_ERROR)

    def lattice_excess(self, lattice: Lattice) -> float:
        """A bound on the estimated error over its allowance, which is exact if it is above 1."""
        nodes, error = lattice.roughness(VALUE)
        if (excess := largest(error) * self._strictest) <= 1:
            return excess
        return largest(error * self._strictness(nodes, nodes))

    def excess(self, edges: Array, value: Array) -> Array:
        """Each panel's estimated error over its allowance; or nothing, if all are within it."""
        error, start, end = truncation(value)
        mismatch = np.abs(start[1:] - end[:-1]) * (_MISMATCH * self.continuous)
        if max(error.tolist() + mismatch.tolist()) * self._strictest <= 1 and math.isfinite(largest(error)):
            return EMPTY
        left, right = edges[:-1], edges[1:]
        width = right - left
        # A kink beside an edge, before the first node, shows only as a mismatch.
        np.maximum.at(error, np.arange(len(mismatch)) + (width[1:] > width[:-1]), mismatch)
        excess = error * self._strictness(left, right, np.minimum(width / _SLIVER, 1))
        if largest(excess) <= 1:
            return EMPTY
        return excess * ((width > _NARROWEST * np.abs(right)) & (error > _ROUNDING * np.abs(value).max(axis=1)))


def adapt(edges: Array, allowance: Allowance, columns_at: Callable[[Array], Array]) -> tuple[Panels, Indices]:
    """Split panels until the value is resolved.

    Also return each panel's place among all those that were evaluated.
    """
    nodes = nodes_of(edges[:-1], differences(edges))
    found = columns_at(nodes.ravel()).reshape(len(nodes), ORDER, -1)
    place, evaluated = np.arange(len(nodes)), len(nodes)
    for _ in range(_MOST_PASSES):
        excess = allowance.excess(edges, found[:, :, VALUE])
        if not len(excess) or largest(excess) <= 1:
            return Panels(edges, nodes, found, EMPTY), place
        if evaluated > _MOST_PANELS or not np.isfinite(excess).all():
            break
        failed = excess > 1
        parts = np.where(excess[failed] > _FAR_OFF, 4, 2)
        _, left, width = subdivide(edges[:-1][failed], differences(edges)[failed], parts)
        fresh = columns_at(nodes_of(left, width).ravel()).reshape(len(left), ORDER, -1)
        lefts = np.concatenate((edges[:-1][~failed], left))
        order = lefts.argsort()
        edges = np.append(lefts[order], edges[-1])
        found = np.concatenate((found[~failed], fresh))[order]
        place = np.concatenate((place[~failed], evaluated + np.arange(len(left))))[order]
        nodes, evaluated = nodes_of(edges[:-1], differences(edges)), evaluated + len(left)
    raise UnreachableError(TOO_FINE)


def ridges(above: Panels, variance: float, tilt: float) -> tuple[Array, Array]:
    """Where the kernel has two peaks, so that the transform has a ridge, and how wide that ridge is."""
    if not tilt:
        return EMPTY, EMPTY
    y = above.nodes.ravel()
    foot = y - tilt * variance * above.slope.ravel()
    falling = foot[1:] < foot[:-1]
    if not np.count_nonzero(falling):
        return EMPTY, EMPTY
    turns = differences(np.concatenate(([False], falling, [False])).view(np.int8)).nonzero()[0]
    centres = (foot[turns[::2]] + foot[turns[1::2]]) / 2
    first = np.maximum.accumulate(foot).searchsorted(centres)
    last = np.minimum.accumulate(foot[::-1])[::-1].searchsorted(centres)
    apart = y[np.minimum(last, len(y) - 1)] - y[np.maximum(first - 1, 0)]
    return centres, variance / np.maximum(apart, math.sqrt(variance))
