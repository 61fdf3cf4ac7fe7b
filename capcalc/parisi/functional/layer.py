"""One layer of the recursion: U_below = T[s,m] U_above on a mesh that adapts itself, and the pass back up."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from capcalc.basics.errors import UnreachableError
from capcalc.numerics.arrays import EMPTY, Array, Indices, differences, largest
from capcalc.quadrature.kernel import Kernel
from capcalc.quadrature.panels import CURVATURE, ORDER, SLOPE, VALUE, Panels, nodes_of, subdivide, truncation
from capcalc.quadrature.resolution import Resolution

SOURCES = VALUE + 1  # the columns from here on are derivatives in the parameters above the level
_MOST_PANELS = 20_000
_MOST_PASSES = 24
_MISMATCH = 0.1  # the share of a step between two panels that counts as an error
_SLIVER = 1e-6  # the error of a panel narrower than this counts in proportion to its width
_EXPONENT_ERROR = 0.05  # the most that tilt × error may be, even on an unlikely panel
_NARROWEST, _ROUNDING = 1e-12, 1e-13  # relative to the place and to the value: no panel is split beyond them
_FAR_OFF = 1e3  # a panel that is this far over its allowance is cut in four
_THIN = 1e-3  # below this tilt × variance, the second derivative in the tilt is lost in a difference


class Allowance(NamedTuple):
    """The interpolation error allowed on a level, whose walk is a Gaussian of variance `time` around `core`."""

    error: float
    squared_error: float
    core: tuple[float, float]
    time: float
    tilt: float  # of the transform that will act on the level
    continuous: bool

    def excess(self, edges: Array, value: Array) -> Array:
        """Each panel's estimated error over its allowance; or nothing, if all are within it."""
        error, start, end = truncation(value)
        strictest = max(1 / self.error, math.sqrt(self.tilt / self.squared_error), self.tilt / _EXPONENT_ERROR)
        mismatch = np.abs(start[1:] - end[:-1]) * (_MISMATCH * self.continuous)
        if max(error.tolist() + mismatch.tolist()) * strictest <= 1 and math.isfinite(largest(error)):
            return EMPTY
        left, right = edges[:-1], edges[1:]
        width = right - left
        # A kink beside an edge, before the first node, shows only as a mismatch.
        np.maximum.at(error, np.arange(len(mismatch)) + (width[1:] > width[:-1]), mismatch)
        distance = np.maximum(np.maximum(left - self.core[1], self.core[0] - right), 0)
        weight = np.exp(distance * distance / (-2 * self.time)) * np.minimum(width / _SLIVER, 1)
        # The error itself nearly averages out, but the next transform exponentiates it. That leaves m × error² in the
        # value, and means that even an unlikely panel may not be far off.
        squared = np.sqrt(weight * (self.tilt / self.squared_error))
        excess = error * np.maximum(np.maximum(weight / self.error, squared), self.tilt / _EXPONENT_ERROR)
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
    raise UnreachableError("the potential has features too fine to resolve")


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


class _Block(NamedTuple):
    kernel: Kernel
    means: Array  # of U′², U′, U and its derivatives in the parameters, under the kernel
    tilt_change: Array


class Ascent(NamedTuple):
    """What the pass up through a layer finds."""

    law: Array  # weights on the stored nodes of the level above
    covariance: Array  # the mean kernel covariance of U and its derivatives in the parameters
    tilt_gradient: float
    tilt_curvature: float
    slope_variance: float


class Layer:
    """The transform of one level. Call it on any sorted points, in any number of blocks, and then `ascend`.

    It hands down the columns that it is given, and two more: the derivative in its tilt, and U′²/2.
    """

    def __init__(
        self, above: Panels, stored: Indices, variance: float, tilt: float, resolution: Resolution, precise: bool
    ) -> None:
        self._above, self._stored, self._blocks = above, stored, list[_Block]()
        self._variance, self._tilt, self._resolution, self._precise = variance, tilt, resolution, precise
        # Measured from the sharpest feature, a covariance with y keeps its digits where they matter most.
        self._origin = above.edges[-2 - differences(above.edges)[::-1].argmin()]
        self.work = self.memory = 0  # kernel entries, and the bytes that are kept for the pass up

    def __call__(self, x: Array) -> Array:
        kernel = Kernel(self._above, x, self._variance, self._tilt, self._resolution)
        self.work, self.memory = self.work + kernel.size, self.memory + kernel.memory
        slope, y = kernel.sampled[:, :1], (kernel.y - self._origin)[:, None]
        means = kernel.apply(np.concatenate((slope * slope, kernel.sampled, y, slope * y), axis=1))
        below, slope = means.copy(), means[:, SLOPE]
        below[:, VALUE], tilt_change = kernel.transform(means[:, VALUE], self._precise)
        self._blocks.append(_Block(kernel, means[:, :-2], tilt_change))
        if len(self._above.rough) and self._tilt:
            slope, below[:, CURVATURE] = kernel.derivatives_from_moments()
            below[:, SLOPE] = slope
        else:  # d/dx of K f is Cov(f, y)/s, which also counts the kinks of U
            below[:, CURVATURE] = (means[:, -1] - means[:, -2] * slope) / self._variance
        below[:, -2], below[:, -1] = tilt_change, slope * slope / 2
        return below

    def ascend(self, law: Array, place: Indices | None, size: int) -> Ascent:
        """Push the law of the walk up onto `size` nodes. `place` orders the panels, as `adapt` returned it."""
        if place is not None and len(self._blocks) > 1:
            spread = np.zeros((sum(len(block.kernel.x) for block in self._blocks) // ORDER, ORDER))
            spread[place] = law.reshape(-1, ORDER)
            law = spread.ravel()
        ascents, start = [], 0
        for block in self._blocks:
            ascents.append(self._through(block, law[start : (start := start + len(block.means))], place, size))
        return ascents[0] if len(ascents) == 1 else Ascent._make(map(sum, zip(*ascents, strict=True)))

    def _through(self, block: _Block, law: Array, place: Indices | None, size: int) -> Ascent:
        (kernel, means, tilt_change), tilt = block, self._tilt
        pushed, gradient, slope = kernel.push(law), law.dot(tilt_change), means[:, SLOPE]
        covariance, curvature = EMPTY, 0.0
        if self._resolution.has_hessian and place is not None:
            sampled, own = kernel.sampled[:, VALUE - SLOPE :], means[:, VALUE:]
            covariance = (sampled.T * pushed) @ sampled - (own.T * law) @ own
            if tilt * self._variance < _THIN:
                curvature = law.dot(kernel.tilt_curvature(own[:, 0], tilt_change))
            else:
                curvature = (covariance[0, 0] - 2 * gradient) / tilt
        slope_variance = law.dot(means[:, 0] - slope * slope)
        return Ascent(kernel.gather(pushed, self._stored, size), covariance, gradient, curvature, slope_variance)
