"""The transform T[s,m] U (x) = (1/m) log E exp(m U(x + √s Z)), and its kernel K(x, dy).

The panels of U are cut into cells a few kernel widths wide. A point x is paired only with the cells that hold its
mass. So the cost does not grow as s shrinks or as m grows.
"""

import math

import numpy as np
from scipy.special import ndtr

from capcalc.basics.errors import UnreachableError
from capcalc.numerics.arrays import EMPTY, Array, Indices, largest, run_starts, totals
from capcalc.numerics.tails import LOG_ROOT_2PI
from capcalc.quadrature.cells import TOO_STIFF, Cells, Pairs, cells_for
from capcalc.quadrature.panels import NODES, ORDER, SLOPE, VALUE, WEIGHTS, Panels, nodes_of
from capcalc.quadrature.resolution import Resolution

_CHUNK = 1 << 16  # entries gathered at once, so that they stay in the cache
_DENSE = 9  # a kernel that fills more than one part in this many is applied as a plain matrix
_LARGEST_EXPONENT, _STEEPEST, _SHORTFALL = 1e16, 200, 400  # beyond these, digits are lost or exp overflows
_WEAK_EXCESS, _WEAK_SKEW = 5, 5e-3  # rows count as weakly tilted below these, for a value and for its curvature in m
_HOLE = 1e-3  # of a cell's width
_ONES = np.ones(ORDER)
_PARABOLA = np.array((_ONES, -NODES, -NODES * NODES / 2))
_COLUMNS = np.arange(ORDER)
_LOG_WEIGHTS = np.log(WEIGHTS) - LOG_ROOT_2PI
_ENDS = slice(None, None, ORDER - 1)  # a cell is judged by its outermost nodes


def _heavy_among_all(y: Array, exponent: Array, log_width: Array, x: Array, cutoff: float) -> tuple[Pairs, Array]:
    """The pairs within the cutoff of their point's peak, and those peaks. The places are in units of √(2s)."""
    drop = y[:, :, None] - x
    at_ends = exponent[:, :, None] - drop * drop
    highest = np.maximum(at_ends[0], at_ends[1])
    peak = (highest + log_width[:, None]).max(axis=0)
    return Pairs(*np.divmod((highest > peak - cutoff).T.ravel().nonzero()[0], len(log_width))), peak


def _heavy_among(
    pairs: Pairs, y: Array, exponent: Array, log_width: Array, x: Array, cutoff: float
) -> tuple[Pairs, Array]:
    row, cell = pairs
    drop = y.take(cell, axis=1) - x[row]
    at_ends = exponent.take(cell, axis=1) - drop * drop
    highest, peak = np.maximum(at_ends[0], at_ends[1]), np.full(len(x), -np.inf)
    np.maximum.at(peak, row, highest + log_width[cell])
    kept = (highest > (peak - cutoff)[row]).nonzero()[0]
    return Pairs(row[kept], cell[kept]), peak


class Kernel:
    """K(x, dy) ∝ exp(m U(y)) N(x, s)(dy) at sorted points x, as weights for pairs of a point and a cell of nodes y.

    `sampled` has the panels' columns on y, from the slope on.
    """

    def __init__(self, panels: Panels, x: Array, variance: float, tilt: float, resolution: Resolution) -> None:
        self.x, self.variance, self.tilt, self._cutoff, self._edges = x, variance, tilt, resolution.cutoff, panels.edges
        cells, candidates = cells_for(panels, x, variance, tilt, resolution)
        interpolation, sigma = cells.interpolation(panels.edges), math.sqrt(variance)
        sampled, y = interpolation @ panels.columns[cells.panel, :, SLOPE:], nodes_of(cells.left, cells.width)
        self._source: Array = sampled[:, :, VALUE - SLOPE].copy()
        self.cells: Cells = cells
        self.sampled: Array = sampled.reshape(y.size, -1)
        self.y: Array = y.ravel()
        self._kept = None if resolution.is_for_law else interpolation  # on a law's mesh it would be most of the memory

        width, exponent, unit = cells.width / sigma, tilt * self._source, 1 / (math.sqrt(2) * sigma)
        log_width = np.log(width)
        judged = y.T[_ENDS] * unit, exponent.T[_ENDS], np.minimum(log_width, 0), x * unit, resolution.cutoff
        (row, cell), peak = _heavy_among_all(*judged) if candidates is None else _heavy_among(candidates, *judged)
        if not largest(np.abs(peak)) < _LARGEST_EXPONENT or len(row) > resolution.most_pairs:
            raise UnreachableError(TOO_STIFF)
        self._row, self._cell, self._starts = row, cell, run_starts(row, len(x))

        # The Gaussian's exponent is a parabola across each cell.
        left, width = (cells.left[cell] - x[row]) / sigma, width[cell]
        self._left: Array = left
        self._width: Array = width
        own = log_width[cell] - peak[row] - left * left / 2
        weights = np.array((own, left * width, width * width)).T.dot(_PARABOLA)
        weights += (exponent + _LOG_WEIGHTS).take(cell, axis=0)
        if largest(weights) > _STEEPEST:
            raise UnreachableError(TOO_STIFF)
        self._weights = np.exp(weights, out=weights)
        self._total = self._row_sums(weights)
        self._log_total = np.log(self._total) + peak
        self._matrix: Array | None = None
        self.size: int = weights.size
        if len(x) * len(y) < _DENSE * len(cell):
            self._matrix = np.zeros((len(x), y.size))
            self._matrix.reshape(-1, ORDER)[row * len(y) + cell] = weights

    @property
    def memory(self) -> int:
        held = self._weights, self.sampled, self._source, self.y, self._kept, self._matrix
        return sum([each.nbytes for each in held if each is not None])

    def release(self) -> None:
        """Keep only what `push` and `gather` need."""
        self.sampled = self._source = self.y = self._left = self._width = EMPTY

    def _row_sums(self, entries: Array) -> Array:
        return np.add.reduceat(entries.dot(_ONES), self._starts)

    def _average(self, entries: Array) -> Array:
        return self._row_sums(entries * self._weights) / self._total

    def apply(self, columns: Array) -> Array:
        """K f, for columns f given on y."""
        if self._matrix is not None:
            return self._matrix.dot(columns) / self._total[:, None]
        by_cell, pairs = columns.reshape(-1, ORDER, columns.shape[1]), _CHUNK // (ORDER * columns.shape[1])
        parts = [
            self._weights[start : start + pairs, None, :] @ by_cell.take(self._cell[start : start + pairs], axis=0)
            for start in range(0, len(self._cell), pairs)
        ]
        return np.add.reduceat(np.concatenate(parts)[:, 0], self._starts) / self._total[:, None]

    def push(self, law: Array) -> Array:
        """The law of y, when x has the given law."""
        if self._matrix is not None:
            return (law / self._total).dot(self._matrix)
        entries = self._weights * (law / self._total)[self._row][:, None]
        return totals(((self._cell * ORDER)[:, None] + _COLUMNS).ravel(), entries.ravel(), ORDER * len(self.cells.left))

    def gather(self, law: Array, nodes: Indices, size: int) -> Array:
        """Move a law on y to the panels' nodes, which are numbered by `nodes`: the adjoint of sampling."""
        interpolation = self.cells.interpolation(self._edges) if self._kept is None else self._kept
        return totals(nodes[self.cells.panel].ravel(), (law.reshape(-1, 1, ORDER) @ interpolation).ravel(), size)

    def mean(self) -> Array:
        """K U."""
        return self._average(self._source.take(self._cell, axis=0))

    def transform(self, mean: Array, precise: bool) -> tuple[Array, Array]:
        """T[s,m] U and its derivative in m, given the mean K U.

        The plain log-sum is wrong by the quadrature error over m. If `precise`, the weakly tilted rows use
        exp(−m T U) = K exp(−m U) through expm1, whose error is relative to the variation of U.
        """
        tilt = self.tilt
        if tilt == 0:
            deviation = self._deviations(mean)
            return mean, self._average(deviation * deviation) / 2
        value = self._log_total / tilt
        excess = tilt * mean - self._log_total
        if precise:
            missing, shortfall = self._missing_mass(), -tilt * self._deviations(mean)
            weak = (missing < 1 / 2) & (excess < _WEAK_EXCESS)
            growth = self._average(np.expm1(np.minimum(shortfall, _SHORTFALL, out=shortfall), out=shortfall))
            np.subtract(np.log1p(np.maximum(growth, -1 / 2)), np.log1p(-missing * weak), out=excess, where=weak)
            np.subtract(mean, excess / tilt, out=value, where=weak)
        return value, excess / tilt**2

    def _missing_mass(self) -> Array:
        """The untilted Gaussian mass that each row's cells leave out, where it is more than the cutoff explains."""
        left, right = self._left, self._left + self._width
        missing = ndtr(left[self._starts]) + ndtr(-np.maximum.reduceat(right, self._starts))
        is_hole = (left[1:] - right[:-1] > _HOLE * self._width[1:]) & (self._row[1:] == self._row[:-1])
        if len(before := is_hole.nonzero()[0]):
            side = np.where(right[before] > 0, -1, 1)
            masses = np.abs(ndtr(side * left[before + 1]) - ndtr(side * right[before]))
            missing += totals(self._row[before], masses, len(self.x))
        return missing * (missing > math.exp(-self._cutoff))

    def tilt_curvature(self, mean: Array, tilt_change: Array) -> Array:
        """The second derivative of T[s,m] U in m. On weakly tilted rows it is a third of U's third cumulant."""
        weak, deviation = self.tilt**2 * tilt_change < _WEAK_SKEW, self._deviations(mean)
        square = deviation * deviation
        skew = self._average(square * deviation) / 3
        if np.count_nonzero(weak) == len(weak):
            return skew
        return np.where(weak, skew, (self._average(square) - 2 * tilt_change) / self.tilt)

    def _deviations(self, mean: Array) -> Array:
        """U − K U, at each pair's nodes."""
        return self._source.take(self._cell, axis=0) - mean[self._row][:, None]

    def derivatives_from_moments(self) -> tuple[Array, Array]:
        """Two x-derivatives of T[s,m] U from the mean and variance of y − x, which hold across jumps of U."""
        z = nodes_of(self._left, self._width)
        mean = self._average(z)
        spread = self._average((z - mean[self._row][:, None]) ** 2)
        return mean / (self.tilt * math.sqrt(self.variance)), (spread - 1) / (self.tilt * self.variance)
