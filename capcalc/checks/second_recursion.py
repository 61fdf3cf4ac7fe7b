"""The Parisi recursion once more, on parabolic cells, with the hard wall's tails from mpmath."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from capcalc.checks import second_quadrature as quadrature
from capcalc.checks.second_quadrature import Cells
from capcalc.numerics.arrays import TINY, Array, totals
from capcalc.numerics.audit import exact_log_mass

_OUT_OF_SIGHT = 150  # in squared standard deviations, beyond the nearest interval
_EMPTY = 1e-14
_SLIVER, _LARGEST_EXPONENT = 1e-4, 60
_EXPONENT_ERROR, _FAR_EXPONENT_ERROR = 0.3, 300  # the most that tilt × error may be, within reach and beyond it
_BARE_RANGE, _INSET = 1.5, 1e-11
_FAINT = 1e-11


class Source(NamedTuple):
    """A potential as plain values, with what is needed to mesh it."""

    values: Callable[[Array], Array]  # −∞ off a hard set
    joints: Array
    core: tuple[float, float]  # where the tilt can carry the walk
    intervals: Array | None = None  # of a hard set
    period: float | None = None
    even: bool = False
    reach: float = 8.0  # in standard deviations
    start: tuple[Array, Array] = (np.zeros(1), np.ones(1))  # the points at which the walk begins, and their weights
    start_time: float = 0.0  # their variance


class Passage(NamedTuple):
    value: float
    tilt_gradient: Array  # on each layer but the lowest
    mean_square_slopes: Array  # E U′² at each level, if the slope at the top was given
    density_at_zero: float  # of the walk at the top
    top_law: Array  # on the points of the top's cells


def _hard_top(intervals: Array, variance: float) -> Callable[[Array], Array]:
    """log P(x + √variance Z ∈ C), from mpmath."""

    @cache
    def at(x: float) -> float:
        ends = (intervals - x) / math.sqrt(variance)
        depth = np.maximum(np.maximum(ends[:, 0], -ends[:, 1]), 0)
        logs = sorted(exact_log_mass(*pair) for pair in ends[depth**2 < depth.min() ** 2 + _OUT_OF_SIGHT].tolist())
        return logs[-1] + math.log1p(sum(math.exp(each - logs[-1]) for each in logs[:-1]))

    return lambda x: np.array([at(each) for each in x.tolist()])


class Recursion:
    """Layers of the given variances and tilts, under a top made from `source` with `tail` (1 − q_n, or c if `cold`)."""

    def __init__(
        self,
        source: Source,
        variances: Array,
        tilts: Array,
        tail: float,
        cold: bool,
        error: float,
        exact_tails: bool = False,
        widest: float = math.inf,
    ) -> None:
        self.exact_tails, self.widest = exact_tails, widest
        self.source, self.variances, self.tilts, self.error = source, np.maximum(variances, _EMPTY), tilts, error
        self.cutoff = source.reach**2 / 2 - (2 if exact_tails else 9)
        times = source.start_time + self.variances.cumsum()
        self.levels: list[Cells] = []
        smoothing = 0 if cold else tail
        function = self._top(tail, cold, float(times[-1]) + smoothing)
        for index in range(len(variances) - 1, -1, -1):
            cells = (
                function
                if isinstance(function, Cells)
                else self._fit(
                    function, times[index], times[-1] + smoothing, smoothing + times[-1] - times[index], tilts[index]
                )
            )
            self.levels.insert(0, cells)
            function = self._transform(cells, self.variances[index], tilts[index])
        assert not isinstance(function, Cells)
        self._first_values = function(source.start[0])
        self.value = float(source.start[1] @ self._first_values)

    def _fit(
        self,
        function: Callable[[Array], Array],
        time: float,
        whole: float,
        smoothing: float,
        tilt: float,
        inset: float = 0.0,
    ) -> Cells:
        source, deviation = self.source, math.sqrt(whole)
        half = (source.reach + 4) * deviation
        lower, upper = (0, source.period) if source.period else (source.core[0] - half, source.core[1] + half)
        width = math.sqrt(smoothing)
        graded = width * 4 ** np.arange(12) if width else np.empty(0)
        near = np.add.outer(
            source.joints, np.concatenate((-graded[graded < deviation], [0], graded[graded < deviation]))
        ).ravel()
        if width and len(source.joints) > 4:  # joints closer together than the smoothing are one feature
            near = np.round(near / width) * width
        likely = np.linspace(-5, 5, 1 + math.ceil(10 / min(self.widest, 2))) * math.sqrt(time)
        inner = np.concatenate((np.linspace(lower, upper, 3 if source.period else 8), likely, near))
        edges = np.unique(np.round(np.clip(inner, lower, upper), 12))

        def allowed(left: Array, right: Array) -> Array:
            away = np.maximum(np.maximum(left - source.core[1], source.core[0] - right), 0) * (not source.period)
            unlikely = np.exp(np.minimum(away**2 / (2 * time), _LARGEST_EXPONENT)) * np.maximum(
                _SLIVER * deviation / (right - left), 1
            )
            return np.minimum(
                self.error * unlikely,
                np.where(away > source.reach * deviation, _FAR_EXPONENT_ERROR, _EXPONENT_ERROR) / (tilt + TINY),
            )

        if not source.even:
            return quadrature.fit(function, edges, allowed, inset)
        half_line = quadrature.fit(function, np.append(0, edges[edges > 0]), allowed, inset)
        mirrored = Cells(-half_line.right, -half_line.left, half_line.values[:, ::-1])
        return Cells(*(np.concatenate(pair) for pair in zip(mirrored, half_line, strict=True)))

    def _top(self, tail: float, cold: bool, whole: float) -> Callable[[Array], Array] | Cells:
        source = self.source
        if source.intervals is not None and not cold:
            if self.exact_tails:
                return _hard_top(source.intervals, tail)
            left, right = np.clip(source.intervals, -100, 100).T
            return self._transform(Cells(left, right, np.zeros((len(left), 3))), tail, 1, tiled=False)
        if source.intervals is not None:
            ends = source.intervals
            return lambda x: (
                -(np.maximum(np.maximum(ends[:, 0] - x[:, None], x[:, None] - ends[:, 1]), 0).min(axis=1) ** 2)
                / (2 * tail)
            )
        bare = self._fit(source.values, whole, _BARE_RANGE * whole, 0, 0 if cold else 1, inset=_INSET)
        if tail == 0:
            return bare
        if not cold:
            return self._transform(bare, tail, 1)
        bare = bare.tiled(source.period, 0)
        return lambda x: quadrature.envelope(bare, x, tail)

    def _transform(self, cells: Cells, variance: float, tilt: float, tiled: bool = True) -> Callable[[Array], Array]:
        cells = cells.tiled(self.source.period if tiled else None, self.source.reach * math.sqrt(variance))
        return lambda x: quadrature.transform(
            cells, x, variance, tilt, self.cutoff, faint=tiled and tilt * self.error < _FAINT
        )

    def passage(self, top_slope: Callable[[Cells], Array] | None = None) -> Passage:
        """Push the law of the walk up through the layers. Given the slope at the top, carry it down too."""
        (x, law), below = self.source.start, self._first_values
        kernels, laws, gradient = [], [], []
        for stored, variance, tilt in zip(self.levels, self.variances, self.tilts, strict=True):
            cells = stored.tiled(self.source.period, self.source.reach * math.sqrt(variance))
            found = quadrature.pairs(cells, x, variance, tilt, self.cutoff)
            weights = quadrature.normalised(found, len(x))[1]
            mean = quadrature.mean_of(found, weights, cells.values, len(x))
            if tilt:
                gradient.append(law @ (mean - below) / tilt)
            else:
                gradient.append(law @ (quadrature.mean_of(found, weights, cells.values**2, len(x)) - mean**2) / 2)
            kernels.append((found, weights, len(x)))
            if len(kernels) == len(self.levels):
                density = (
                    law
                    @ np.exp(np.minimum(-x * x / (2 * variance) - tilt * below, 50))
                    / math.sqrt(2 * math.pi * variance)
                )
            places = (found.cell % len(stored.left) * 3)[:, None] + np.arange(3)
            law = totals(places.ravel(), (weights * law[found.row, None]).ravel(), stored.values.size)
            x, below = stored.points.ravel(), stored.values.ravel()
            laws.append(law)
        squares = []
        if top_slope:
            slope = top_slope(self.levels[-1])
            for (found, weights, rows), law in zip(kernels[::-1], laws[::-1], strict=True):
                squares.append(law @ slope.ravel() ** 2)
                slope = quadrature.mean_of(found, weights, slope.reshape(-1, 3), rows)
        return Passage(self.value, np.array(gradient[1:]), np.array(squares[::-1]), float(density), laws[-1])
