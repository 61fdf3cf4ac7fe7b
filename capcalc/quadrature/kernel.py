"""The transform T[s,m] U (x) = (1/m) log E exp(m U(x + √s Z)), and its kernel K(x, dy).

The panels of U are cut into cells a few kernel widths wide. A point x is paired only with the cells that hold its
mass, which lies near each y with y − m s U′(y) = x. So the cost does not grow as s shrinks or as m grows.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr

from capcalc.arrays import Array, Indices, differences, ragged, run_starts
from capcalc.errors import UnreachableError
from capcalc.gaussian.tails import LOG_ROOT_2PI
from capcalc.quadrature.panels import NODES, ORDER, WEIGHTS, Table, lagrange, subdivide
from capcalc.quadrature.resolution import Resolution

_FAN = 48  # the most cells that one interval is cut into before the empty ones are dropped
_MOST_PAIRS = 400_000
_ENDS = np.array([0.0, 1.0])
_ONES = np.ones(ORDER)
_COLUMNS = np.arange(ORDER, dtype=np.int32)
_LOG_WEIGHTS = np.log(WEIGHTS) - LOG_ROOT_2PI


class _Cells(NamedTuple):
    panel: Indices
    start: Array  # as a fraction of the panel
    size: Array
    y: Array  # at both ends
    value: Array  # of U at both ends
    first_row: Indices
    rows: Indices


def _live_cells(table: Table, x: Array, variance: float, tilt: float, resolution: Resolution) -> _Cells:
    """The cells near a peak of some row's integrand, each with the range of rows that it may serve."""
    pull, sigma = tilt * variance, math.sqrt(variance)
    width = differences(table.edges)
    stiffness = 1 - pull * np.minimum(table.curvature.min(axis=1), 0)
    foot = table.nodes - pull * table.slope
    low, high = foot.min(axis=1), foot.max(axis=1)
    margin = 0.02 * (high - low)
    low, high = low - margin, high + margin
    # The stiffest panel that holds a peak bounds how far from its peak any integrand still matters.
    stiffest = stiffness[(high >= x[0]) & (low <= x[-1])].max(initial=1.0)
    pad = resolution.reach * sigma * np.sqrt(np.maximum(stiffness, stiffest))
    needed = width * np.sqrt(stiffness) / (resolution.span * sigma)
    shape = np.stack((table.value, table.slope), axis=2)
    panel, start, size = np.arange(len(width)), np.zeros(len(width)), np.ones(len(width))
    while True:
        cuts = size * needed[panel]
        finished = cuts.max() <= _FAN
        if not finished:
            cuts = np.where(cuts > _FAN, np.minimum(cuts / (_FAN - 1), _FAN), 1)
        parts = np.ceil(cuts).astype(np.intp)
        if parts.sum() > _MOST_PAIRS:
            raise UnreachableError("the potential is too stiff to integrate")
        owner, start, size = subdivide(start, size, parts)
        panel = panel[owner]
        local = start[:, None] + size[:, None] * _ENDS
        ends = lagrange(local) @ shape[panel]
        y = table.edges[panel, None] + width[panel, None] * local
        foot = y - pull * ends[:, :, 1]
        slack = pad[panel]
        if not finished:  # inside a coarse cell the foot may turn round
            slack = slack + size * (high - low)[panel]
        if len(table.rough):  # next to a jump or cusp the peak need not be a stationary point
            near = resolution.reach * sigma
            beside = table.rough.searchsorted(y[:, 1] + near) > table.rough.searchsorted(y[:, 0] - near)
            slack = np.where(beside, np.inf, slack)
        first = x.searchsorted(np.minimum(foot[:, 0], foot[:, 1]) - slack)
        rows = x.searchsorted(np.maximum(foot[:, 0], foot[:, 1]) + slack, side="right") - first
        # A row whose peak lies past the table's end takes the last cell.
        if start[0] == 0 and panel[0] == 0:
            rows[0], first[0] = rows[0] + first[0], 0
        if panel[-1] == len(width) - 1 and local[-1, 1] > 1 - 1e-9:
            rows[-1] = len(x) - first[-1]
        if finished:
            return _Cells(panel, start, size, y, ends[:, :, 0], first, rows)
        live = rows > 0
        panel, start, size = panel[live], start[live], size[live]


class Kernel:
    """K(x, dy) ∝ exp(m U(y)) N(x, s)(dy) at sorted points x, as a sparse matrix onto quadrature nodes y."""

    def __init__(self, table: Table, x: Array, variance: float, tilt: float, resolution: Resolution) -> None:
        self.x, self.variance, self.tilt, self._cutoff = x, variance, tilt, resolution.cutoff
        sigma = math.sqrt(variance)
        cells = _live_cells(table, x, variance, tilt, resolution)
        if cells.rows.sum() > 10 * _MOST_PAIRS:
            raise UnreachableError("the potential has too many features to integrate")
        width = differences(table.edges)[cells.panel] * cells.size

        # Keep the pairs within the cutoff of their row's peak, judged at the ends of the cell.
        cell, row = ragged(cells.first_row, cells.rows)
        exponent = tilt * cells.value[cell] - (cells.y[cell] - x[row, None]) ** 2 / (2 * variance)
        exponent = np.maximum(exponent[:, 0], exponent[:, 1])
        peak = np.full(len(x), -np.inf)
        np.maximum.at(peak, row, exponent + np.log(np.minimum(width / sigma, 1))[cell])
        kept = (exponent > peak[row] - resolution.cutoff).nonzero()[0]
        if not np.isfinite(peak).all() or len(kept) > _MOST_PAIRS:
            raise UnreachableError("the potential is too stiff to integrate")
        kept = kept[row[kept].argsort(kind="stable")]
        cell, self._row = cell[kept], row[kept]
        used = np.bincount(cell) > 0
        self._cell = (used.cumsum() - 1)[cell]
        self._starts = run_starts(self._row, len(x))
        chosen = used.nonzero()[0]

        self.panel = cells.panel[chosen]
        self._interpolation = lagrange(cells.start[chosen, None] + cells.size[chosen, None] * NODES)
        left, width = cells.y[chosen, 0], width[chosen]
        self.y: Array = (left[:, None] + width[:, None] * NODES).ravel()
        self.source: Array = self.sample(table.value[self.panel, :, None])[:, 0]
        self._left = (left[self._cell] - x[self._row]) / sigma
        self._width = (width / sigma)[self._cell]
        weights = self._left[:, None] + self._width[:, None] * NODES
        weights *= weights
        weights *= -0.5
        weights += (tilt * self.source.reshape(-1, ORDER) + _LOG_WEIGHTS)[self._cell]
        weights += (np.log(self._width) - peak[self._row])[:, None]
        if weights.max() > 200:
            raise UnreachableError("the potential is too stiff to integrate")
        self._weights = np.exp(weights, out=weights)
        self._total = self._row_sums(weights)
        self._log_total = np.log(self._total) + peak
        self._columns = ((self._cell * ORDER).astype(np.int32)[:, None] + _COLUMNS).ravel()

    @property
    def size(self) -> int:
        return self._weights.size

    @cached_property
    def _matrix(self) -> csr_array:
        pointers = np.append(self._starts * ORDER, self.size).astype(np.int32)
        return csr_array((self._weights.ravel(), self._columns, pointers), shape=(len(self.x), len(self.y)))

    def _row_sums(self, entries: Array) -> Array:
        return np.add.reduceat(entries @ _ONES, self._starts)

    def _average(self, entries: Array) -> Array:
        return self._row_sums(entries * self._weights) / self._total

    def sample(self, columns: Array) -> Array:
        """Interpolate columns, given at the nodes of `self.panel`, onto y."""
        return (self._interpolation @ columns).reshape(-1, columns.shape[-1])

    def apply(self, columns: Array) -> Array:
        """K f, for columns f given on y."""
        return (self._matrix @ columns) / self._total[:, None]

    def push(self, law: Array) -> Array:
        """The law of y, when x has the given law."""
        entries = self._weights * (law / self._total)[self._row, None]
        return np.bincount(self._columns, entries.ravel(), len(self.y))  # type: ignore[return-value]

    def gather(self, law: Array) -> Array:
        """Move a law on y to the nodes of `self.panel`: the adjoint of `sample`."""
        return (law.reshape(-1, 1, ORDER) @ self._interpolation)[:, 0]

    def mean(self) -> Array:
        """K U."""
        return self._average(self.source.reshape(-1, ORDER)[self._cell])

    def transform(self, mean: Array, precise: bool) -> tuple[Array, Array]:
        """T[s,m] U and its derivative in m, given the mean K U.

        The plain log-sum is wrong by the quadrature error over m. If `precise`, the weakly tilted rows use
        exp(−m T U) = K exp(−m U) through expm1, whose error is relative to the variation of U.
        """
        tilt = self.tilt
        if tilt == 0:
            return mean, 0.5 * self.central_moment(mean, 2)
        value = self._log_total / tilt
        excess = tilt * mean - self._log_total
        if precise:
            missing = self._missing_mass()
            weak = (missing < 0.5) & (excess < 5)
            shortfall = (tilt * mean)[self._row, None] - (tilt * self.source).reshape(-1, ORDER)[self._cell]
            growth = self._average(np.expm1(np.minimum(shortfall, 400, out=shortfall), out=shortfall))
            excess = np.where(weak, np.log1p(np.maximum(growth, -0.5)) - np.log1p(-np.minimum(missing, 0.5)), excess)
            value = np.where(weak, mean - excess / tilt, value)
        return value, excess / tilt**2

    def _missing_mass(self) -> Array:
        """The untilted Gaussian mass that each row's cells leave out, where it is more than the cutoff explains."""
        right = self._left + self._width
        before = np.concatenate(([0.0], right[:-1]))
        before[self._starts] = -np.inf
        hole = (self._left - before > 1e-3 * self._width).nonzero()[0]
        side = np.where(before[hole] > 0, -1, 1)
        masses = np.abs(ndtr(side * self._left[hole]) - ndtr(side * before[hole]))
        missing = np.bincount(self._row[hole], masses, len(self.x)) + ndtr(-np.maximum.reduceat(right, self._starts))
        return np.where(missing > math.exp(-self._cutoff), missing, 0)

    def central_moment(self, mean: Array, power: int) -> Array:
        """K (U − K U)^power."""
        deviation = self.source.reshape(-1, ORDER)[self._cell] - mean[self._row, None]
        return self._average(deviation * deviation if power == 2 else deviation * deviation * deviation)

    def derivatives_from_moments(self) -> tuple[Array, Array]:
        """Two x-derivatives of T[s,m] U from the mean and variance of y − x, which hold across jumps of U."""
        z = self._left[:, None] + self._width[:, None] * NODES
        mean = self._average(z)
        spread = self._average((z - mean[self._row, None]) ** 2)
        return mean / (self.tilt * math.sqrt(self.variance)), (spread - 1) / (self.tilt * self.variance)
