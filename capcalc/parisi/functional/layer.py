"""One layer of the recursion: U_below = T[s,m] U_above, and the pass back up. U_above lies on panels or on a lattice.

A layer hands down the columns that it is given, and two more: the derivative in its tilt, and U′²/2.
"""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from capcalc.basics.errors import UnreachableError
from capcalc.numerics.arrays import EMPTY, Array, Indices, differences, largest
from capcalc.parisi.functional.refinement import TOO_FINE
from capcalc.quadrature.kernel import Kernel
from capcalc.quadrature.lattice import LEAST_SUM, Lattice
from capcalc.quadrature.panels import CURVATURE, DERIVATIVE, ORDER, SLOPE, VALUE, Panels, Symmetry
from capcalc.quadrature.resolution import Resolution

SOURCES = VALUE + 1  # the columns from here on are derivatives in the parameters above the level
_MOST_MEMORY = 3e8  # bytes, for one layer
_THIN = 1e-3  # below this tilt × variance, the second derivative in the tilt is lost in a difference


class PanelsNeededError(Exception):
    """A lattice cannot serve what lies below it, so the recursion must begin again on panels alone."""


class Transform(NamedTuple):
    variance: float
    tilt: float
    precise: bool  # whether the tilt is so weak that the plain log-sum would lose digits
    columns: int  # how many of the level's columns are carried down
    has_covariance: bool


class Ascent(NamedTuple):
    """What the pass up through a layer finds."""

    law: Array  # weights on the stored nodes of the level above
    tilt_gradient: float
    slope_variance: float
    covariance: Array = EMPTY  # the mean kernel covariance of U and its derivatives in the parameters
    tilt_curvature: float = 0.0


def _covariance(columns: Array, pushed: Array, means: Array, law: Array) -> Array:
    return (columns.T * pushed) @ columns - (means.T * law) @ means


class Layer(ABC):
    work = memory = 0  # kernel entries, and the bytes that are kept for the pass up

    @abstractmethod
    def __call__(self, x: Array) -> Array:
        """The columns at sorted points."""

    @abstractmethod
    def forget(self) -> None:
        """Drop the points of the calls so far."""

    @abstractmethod
    def ascend(self, law: Array, place: Indices | None) -> Ascent:
        """Push a law on those points up through the layer. `place` orders their panels, as `adapt` returned it."""

    @abstractmethod
    def flux(self, law: Array) -> Array:
        """After `ascend` has found this law: weights on the level above that give E U′ ∂v/∂x for a function v."""


class _Block(NamedTuple):
    kernel: Kernel
    means: Array  # of U′², U′, U and its derivatives in the parameters, under the kernel
    tilt_change: Array


class PanelLayer(Layer):
    """It can be called on any number of blocks of points."""

    def __init__(self, level: Panels, symmetry: Symmetry, transform: Transform, resolution: Resolution) -> None:
        self._level, self._transform, self._resolution, self._blocks = level, transform, resolution, list[_Block]()
        reach = resolution.reach * math.sqrt(transform.variance)
        self.above, self._stored = level.unfolded(symmetry, reach, transform.columns)
        # Measured from the sharpest feature, a covariance with y keeps its digits where they matter most.
        self._origin = self.above.edges[-2 - differences(self.above.edges)[::-1].argmin()]

    def __call__(self, x: Array) -> Array:
        variance, tilt, precise, *_ = self._transform
        kernel = Kernel(self.above, x, variance, tilt, self._resolution)
        slope, y = kernel.sampled[:, :1], (kernel.y - self._origin)[:, None]
        means = kernel.apply(np.concatenate((slope * slope, kernel.sampled, y, slope * y), axis=1))
        below, slope = means.copy(), means[:, SLOPE]
        below[:, VALUE], tilt_change = kernel.transform(means[:, VALUE], precise)
        self._blocks.append(_Block(kernel, means[:, :-2], tilt_change))
        if len(self.above.rough) and tilt:
            slope, below[:, CURVATURE] = kernel.derivatives_from_moments()
            below[:, SLOPE] = slope
        else:  # d/dx of K f is Cov(f, y)/s, which also counts the kinks of U
            below[:, CURVATURE] = (means[:, -1] - means[:, -2] * slope) / variance
        below[:, -2], below[:, -1] = tilt_change, slope * slope / 2
        if not self._transform.has_covariance:
            kernel.release()
        self.work, self.memory = self.work + kernel.size, self.memory + kernel.memory
        if self.memory > _MOST_MEMORY:
            raise UnreachableError(TOO_FINE)
        return below

    def forget(self) -> None:
        self._blocks, self.memory = [], 0

    def ascend(self, law: Array, place: Indices | None) -> Ascent:
        if len(self._blocks) == 1:
            return self._through(self._blocks[0], law)
        ends = np.cumsum([len(block.means) for block in self._blocks])
        spread = np.zeros((ends[-1] // ORDER, ORDER))
        spread[place] = law.reshape(-1, ORDER)
        ascents = map(self._through, self._blocks, np.split(spread.ravel(), ends))
        return Ascent._make(map(sum, zip(*ascents, strict=True)))

    def _through(self, block: _Block, law: Array) -> Ascent:
        (kernel, means, tilt_change), (variance, tilt, *_) = block, self._transform
        pushed, gradient, slope = kernel.push(law), law.dot(tilt_change), means[:, SLOPE]
        found = kernel.gather(pushed, self._stored, self._level.nodes.size), gradient, law.dot(means[:, 0] - slope**2)
        if not self._transform.has_covariance:
            return Ascent(*found)
        covariance = _covariance(kernel.sampled[:, VALUE - SLOPE :], pushed, means[:, VALUE:], law)
        if tilt * variance < _THIN:
            return Ascent(*found, covariance, law.dot(kernel.tilt_curvature(means[:, VALUE], tilt_change)))
        return Ascent(*found, covariance, (covariance[0, 0] - 2 * gradient) / tilt)

    def flux(self, law: Array) -> Array:
        weighted = law.reshape(-1, ORDER) * self._level.slope
        return (weighted.dot(DERIVATIVE) / differences(self._level.edges)[:, None]).ravel()


class LatticeLayer(Layer):
    """The kernel is a Gaussian matrix times exp(m U), since neither underflows on a lattice."""

    def __init__(self, level: Lattice, transform: Transform) -> None:
        self._level, self._transform = level, transform
        slope, count = level.columns[:, SLOPE], transform.columns
        self._columns = columns = np.empty((len(slope), count + 2))
        columns[:, :count], columns[:, -2], columns[:, -1] = level.columns[:, :count], slope * slope, 1
        # Counted from its value at the origin, U keeps its relative accuracy on a plateau.
        self._base = columns[0 if level.is_even else np.abs(level.nodes).argmin(), VALUE]
        columns[:, VALUE] -= self._base
        self._exponent = transform.tilt * columns[:, VALUE]
        self._factor = np.exp(self._exponent)

    def __call__(self, x: Array) -> Array:
        (variance, tilt, precise, *_), columns = self._transform, self._columns
        self._x, (self._even, self._odd) = x, self._level.gaussians(x, variance)
        even, tilted = self._even, columns * self._factor[:, None]
        self.work, self.memory = self.work + even.size, 2 * even.nbytes
        means = even.dot(tilted)
        self._total = total = means[:, -1].copy()
        if self._level.is_cut and not total[total.argmin()] > LEAST_SUM * largest(self._factor):
            raise PanelsNeededError
        if self._level.is_even:
            means[:, SLOPE] = self._odd @ tilted[:, SLOPE]
        means /= total[:, None]
        below, mean, half_square = means.copy(), means[:, VALUE], means[:, SLOPE] ** 2 / 2
        self._means, self._slope_variance = means, means[:, -2] - 2 * half_square
        if tilt:
            mass, is_held = self._level.masses(even, variance)
            value = np.log(total / mass)
            if precise:
                np.log1p(even.dot(np.expm1(self._exponent)) / mass, out=value, where=(value > -1 / 2) & is_held)
            value /= tilt
            self._tilt_change = (mean - value) / tilt
            below[:, CURVATURE] += tilt * self._slope_variance
        else:
            value, self._tilt_change = mean, (even.dot(columns[:, VALUE] ** 2) / total - mean * mean) / 2
        below[:, VALUE], below[:, -2], below[:, -1] = value + self._base, self._tilt_change, half_square
        return below

    def forget(self) -> None:
        """Each call replaces the one before."""

    def ascend(self, law: Array, place: Indices | None) -> Ascent:
        self._shares = law / self._total
        pushed, gradient = self._shares.dot(self._even) * self._factor, law.dot(self._tilt_change)
        found = pushed, gradient, law.dot(self._slope_variance)
        if not self._transform.has_covariance:
            return Ascent(*found)
        above, below = self._columns[:, VALUE:-2], self._means[:, VALUE:-2]
        covariance = _covariance(above, pushed, below, law)
        if tilt := self._transform.tilt:
            return Ascent(*found, covariance, (covariance[0, 0] - 2 * gradient) / tilt)
        value, mean = above[:, 0], below[:, 0]
        third_cumulant = pushed.dot(value * value * value) - law.dot(mean * (mean * mean + 6 * self._tilt_change))
        return Ascent(*found, covariance, third_cumulant / 3)

    def flux(self, law: Array) -> Array:
        """By parts, under the Gaussian."""
        (variance, tilt, *_), slope = self._transform, self._columns[:, SLOPE]
        moved = law * self._level.nodes - (self._shares * self._x).dot(self._odd) * self._factor
        return slope * moved / variance - law * (tilt * self._columns[:, -2] + self._columns[:, CURVATURE])
