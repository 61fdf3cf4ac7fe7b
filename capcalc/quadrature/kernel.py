"""The transform T[s,m] U (x) = (1/m) log E exp(m U(x + √s Z)), and its kernel K(x, dy).

The panels of U are cut into cells a few kernel widths wide. A point x is paired only with the cells that hold its
mass, which lies near each y with y − m s U′(y) = x. So the cost does not grow as s shrinks or as m grows.
"""

import math

import numpy as np
from scipy.special import ndtr

from capcalc.basics.errors import UnreachableError
from capcalc.numerics.arrays import Array, ragged, run_starts, totals
from capcalc.numerics.tails import LOG_ROOT_2PI
from capcalc.quadrature.cells import live_cells
from capcalc.quadrature.panels import NODES, ORDER, WEIGHTS, Panels
from capcalc.quadrature.resolution import Resolution

_CHUNK = 1 << 17  # entries gathered at once, so that they stay in the cache
_DENSE = 8  # a kernel that fills more than one part in this many is applied as a plain matrix
_CANDIDATES = 10  # pairs that may be looked at, for each one that may be kept
_LARGEST_EXPONENT, _STEEPEST, _SHORTFALL = 1e16, 200, 400  # beyond these, digits are lost or exp overflows
_WEAK_EXCESS, _WEAK_SKEW = 5, 5e-3  # rows count as weakly tilted below these, for a value and for its curvature in m
_HOLE = 1e-3  # of a cell's width
_ONES = np.ones(ORDER)
_PARABOLA = np.array((_ONES, -NODES, -NODES * NODES / 2))
_COLUMNS = np.arange(ORDER)
_LOG_WEIGHTS = np.log(WEIGHTS) - LOG_ROOT_2PI


class Kernel:
    """K(x, dy) ∝ exp(m U(y)) N(x, s)(dy) at sorted points x, as weights for pairs of a point and a cell of nodes y."""

    def __init__(
        self,
        panels: Panels,
        x: Array,
        variance: float,
        tilt: float,
        resolution: Resolution,
        columns: Array | None = None,
    ) -> None:
        """`columns` are given by panel and node. The first is U, and `sampled` has them all on y."""
        columns = panels.value[:, :, None] if columns is None else columns
        self.x, self.variance, self.tilt, self._cutoff = x, variance, tilt, resolution.cutoff
        sigma = math.sqrt(variance)
        cells = live_cells(panels, x, variance, tilt, resolution)
        if cells.rows.sum() > _CANDIDATES * resolution.most_pairs:
            raise UnreachableError("the potential has too many features to integrate")
        width = cells.width / sigma

        # Keep the pairs within the cutoff of their row's peak, judged at the ends of the cell.
        cell, row = ragged(cells.first_row, cells.rows)
        left = (cells.left[cell] - x[row]) / sigma
        right, ends = left + width[cell], tilt * cells.end_values
        exponent = np.maximum(ends[:, 0][cell] - left * left / 2, ends[:, 1][cell] - right * right / 2)
        peak = np.full(len(x), -np.inf)
        np.maximum.at(peak, row, exponent + np.log(np.minimum(width, 1))[cell])
        kept = (exponent > peak[row] - resolution.cutoff).nonzero()[0]
        if not np.abs(peak).max() < _LARGEST_EXPONENT or len(kept) > resolution.most_pairs:
            raise UnreachableError("the potential is too stiff to integrate")
        kept = kept[row[kept].argsort(kind="stable")]
        cell, self._row = cell[kept], row[kept]
        used = np.bincount(cell) > 0
        self._cell = (used.cumsum() - 1)[cell]
        self._starts = run_starts(self._row, len(x))
        chosen = used.nonzero()[0]

        self.panel, self._interpolator = cells.panel[chosen], cells.interpolator(chosen, panels.edges)
        interpolation = self._interpolator()
        self._kept = None if resolution.is_for_law else interpolation  # on a law's mesh it would be most of the memory
        self.sampled: Array = (interpolation @ columns.take(self.panel, axis=0)).reshape(-1, columns.shape[-1])
        self.y: Array = (cells.left[chosen][:, None] + cells.width[chosen][:, None] * NODES).ravel()
        self.source: Array = self.sampled[:, 0].copy()
        self._left, self._width = left[kept], width[cell]
        # The Gaussian's exponent is a parabola across each cell.
        own = np.log(self._width) - peak[self._row] - self._left * self._left / 2
        weights = np.array((own, self._left * self._width, self._width * self._width)).T @ _PARABOLA
        weights += (tilt * self.source.reshape(-1, ORDER) + _LOG_WEIGHTS).take(self._cell, axis=0)
        if weights.max() > _STEEPEST:
            raise UnreachableError("the potential is too stiff to integrate")
        self._weights = np.exp(weights, out=weights)
        self._total = self._row_sums(weights)
        self._log_total = np.log(self._total) + peak
        self._matrix: Array | None = None
        if len(x) * len(chosen) < _DENSE * len(cell):
            self._matrix = np.zeros((len(x), len(self.y)))
            self._matrix.reshape(-1, ORDER)[self._row * len(chosen) + self._cell] = weights

    @property
    def size(self) -> int:
        return self._weights.size

    @property
    def memory(self) -> int:
        return sum(each.nbytes for each in (self._weights, self.sampled, self._kept, self._matrix) if each is not None)

    def _row_sums(self, entries: Array) -> Array:
        return np.add.reduceat(entries @ _ONES, self._starts)

    def _average(self, entries: Array) -> Array:
        return self._row_sums(entries * self._weights) / self._total

    def apply(self, columns: Array) -> Array:
        """K f, for columns f given on y."""
        if self._matrix is not None:
            return self._matrix @ columns / self._total[:, None]
        by_cell, pairs = columns.reshape(-1, ORDER, columns.shape[1]), _CHUNK // (ORDER * columns.shape[1])
        parts = [
            self._weights[start : start + pairs, None, :] @ by_cell.take(self._cell[start : start + pairs], axis=0)
            for start in range(0, len(self._cell), pairs)
        ]
        return (
            np.add.reduceat((parts[0] if len(parts) == 1 else np.concatenate(parts))[:, 0], self._starts)
            / self._total[:, None]
        )

    def push(self, law: Array) -> Array:
        """The law of y, when x has the given law."""
        if self._matrix is not None:
            return law / self._total @ self._matrix
        entries = self._weights * (law / self._total)[self._row][:, None]
        return totals(((self._cell * ORDER)[:, None] + _COLUMNS).ravel(), entries.ravel(), len(self.y))

    def gather(self, law: Array) -> Array:
        """Move a law on y to the nodes of `self.panel`: the adjoint of sampling."""
        return (law.reshape(-1, 1, ORDER) @ (self._interpolator() if self._kept is None else self._kept))[:, 0]

    def mean(self) -> Array:
        """K U."""
        return self._average(self.source.reshape(-1, ORDER).take(self._cell, axis=0))

    def transform(self, mean: Array, precise: bool) -> tuple[Array, Array]:
        """T[s,m] U and its derivative in m, given the mean K U.

        The plain log-sum is wrong by the quadrature error over m. If `precise`, the weakly tilted rows use
        exp(−m T U) = K exp(−m U) through expm1, whose error is relative to the variation of U.
        """
        tilt = self.tilt
        if tilt == 0:
            return mean, self._central_moment(mean, 2) / 2
        value = self._log_total / tilt
        excess = tilt * mean - self._log_total
        if precise:
            missing = self._missing_mass()
            weak = (2 * missing < 1) & (excess < _WEAK_EXCESS)
            shortfall = (tilt * mean)[self._row][:, None] - (tilt * self.source).reshape(-1, ORDER).take(
                self._cell, axis=0
            )
            growth = self._average(np.expm1(np.minimum(shortfall, _SHORTFALL, out=shortfall), out=shortfall))
            excess = np.where(
                weak, np.log1p(np.maximum(growth, -1 / 2)) - np.log1p(-np.minimum(missing, 1 / 2)), excess
            )
            value = np.where(weak, mean - excess / tilt, value)
        return value, excess / tilt**2

    def _missing_mass(self) -> Array:
        """The untilted Gaussian mass that each row's cells leave out, where it is more than the cutoff explains."""
        right = self._left + self._width
        before = np.concatenate(([0], right[:-1]))
        before[self._starts] = -np.inf
        hole = (self._left - before > _HOLE * self._width).nonzero()[0]
        side = np.where(before[hole] > 0, -1, 1)
        masses = np.abs(ndtr(side * self._left[hole]) - ndtr(side * before[hole]))
        missing = np.bincount(self._row[hole], masses, len(self.x)) + ndtr(-np.maximum.reduceat(right, self._starts))
        return np.where(missing > math.exp(-self._cutoff), missing, 0)

    def tilt_curvature(self, mean: Array, tilt_change: Array) -> Array:
        """The second derivative of T[s,m] U in m. On weakly tilted rows it is a third of U's third cumulant."""
        weak = self.tilt**2 * tilt_change < _WEAK_SKEW
        skew = self._central_moment(mean, 3) / 3
        if weak.all():
            return skew
        return np.where(weak, skew, (self._central_moment(mean, 2) - 2 * tilt_change) / self.tilt)

    def _central_moment(self, mean: Array, power: int) -> Array:
        """K (U − K U)^power."""
        deviation = self.source.reshape(-1, ORDER).take(self._cell, axis=0) - mean[self._row][:, None]
        return self._average(deviation * deviation if power == 2 else deviation * deviation * deviation)

    def derivatives_from_moments(self) -> tuple[Array, Array]:
        """Two x-derivatives of T[s,m] U from the mean and variance of y − x, which hold across jumps of U."""
        z = self._left[:, None] + self._width[:, None] * NODES
        mean = self._average(z)
        spread = self._average((z - mean[self._row][:, None]) ** 2)
        return mean / (self.tilt * math.sqrt(self.variance)), (spread - 1) / (self.tilt * self.variance)
