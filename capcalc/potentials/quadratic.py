"""Piecewise-quadratic potentials, whose last layer is a log-sum of Gaussian interval masses."""

import math

import numpy as np

from capcalc.basics.errors import UnreachableError
from capcalc.numerics import tails
from capcalc.numerics.arrays import EMPTY, Array, Indices, ragged, run_starts
from capcalc.potentials.base import STARTS, Arcs, Potential, farthest_moves
from capcalc.potentials.terminal import Terminal, TopColumns
from capcalc.quadrature.panels import Symmetry
from capcalc.quadrature.resolution import Resolution


class PiecewiseQuadratic(Potential):
    """u(y) = height + slope (y − origin) + curvature (y − origin)²/2 on each piece.

    `pieces` has the rows (lower, upper, origin, height, slope, curvature). Only an unbounded piece may be convex.
    """

    def __init__(self, pieces: Array, symmetry: Symmetry, concave: bool) -> None:
        self.symmetry, self.concave = symmetry, concave
        self.lower, self.upper, self.origin, self.height, self.slope, self.curvature = pieces.T.copy()

    def on_piece(self, y: Array, piece: Indices) -> tuple[Array, Array, Array]:
        offset, curvature = y - self.origin[piece], self.curvature[piece]
        slope = self.slope[piece]
        return self.height[piece] + offset * (slope + curvature * offset / 2), slope + curvature * offset, curvature

    @property
    def square_coefficients(self) -> tuple[float, float]:
        return float(self.curvature[0]) / 2, float(self.curvature[-1]) / 2

    @property
    def features(self) -> tuple[Array, Array]:
        return EMPTY, EMPTY

    @property
    def _steepest_piece(self) -> float:
        reach = np.maximum(np.abs(self.lower - self.origin), np.abs(self.upper - self.origin))
        return float((np.abs(self.slope) + np.abs(self.curvature) * np.where(self.curvature, reach, 0)).max())

    def arcs(self, c: float) -> Arcs:
        self._require_finite(c)
        return Arcs(np.arange(len(self.lower)), self.lower, self.upper)

    def maximiser(self, x: Array, c: float, arcs: Arcs, arc: Indices) -> Array:
        _, slope, curvature = self.on_piece(x, arcs.piece[arc])
        return np.minimum(np.maximum(x + c * slope / (1 - c * curvature), arcs.lower[arc]), arcs.upper[arc])

    def drift(self, freedom: float, reach: float) -> tuple[float, float]:
        arcs, count = self.arcs(freedom), len(self.lower)
        x, arc = (reach * STARTS).repeat(count), np.tile(np.arange(count), len(STARTS))
        y = self.maximiser(x, freedom, arcs, arc)
        best = (self.on_piece(y, arc)[0] - (y - x) ** 2 / (2 * freedom)).reshape(-1, count).argmax(axis=1)
        return farthest_moves((y - x).reshape(-1, count)[np.arange(len(STARTS)), best])

    def _require_finite(self, variance: float) -> None:
        if variance * self.curvature.max() >= 1:
            raise UnreachableError("the potential outgrows the Gaussian weight on this path")

    def nearby_pieces(self, x: Array, sigma: float) -> tuple[Indices, Indices]:
        """Pairs of a point and a piece that may matter to it."""
        return ragged(0, np.full(len(x), len(self.lower)))

    def smoothed(self, variance: float, resolution: Resolution) -> Terminal:
        self._require_finite(variance)
        centres, widths = self.smoothed_features(variance)
        smoothness = min([math.sqrt(variance), *widths.tolist()])
        return Terminal(
            lambda x: self._smooth(x, variance), centres, resolution.feature * widths, smoothness=smoothness
        )

    def smoothed_features(self, variance: float) -> tuple[Array, Array]:
        """Where the smoothed potential varies quickly, and over what length."""
        before = np.arange(len(self.lower) - 1)
        ends = self.upper[:-1]
        left, right = (
            ends - variance * self.on_piece(ends, before)[1],
            ends - variance * self.on_piece(ends, before + 1)[1],
        )
        sigma = math.sqrt(variance)
        # A convex corner becomes a ridge, and a concave one opens into a parabola with a joint at each end.
        ridge = left > right
        centres = np.concatenate((np.where(ridge, (left + right) / 2, left), right[~ridge]))
        widths = np.concatenate((variance / np.maximum(left - right, sigma), np.full((~ridge).sum(), sigma)))
        return centres, widths

    def _smooth(self, x: Array, variance: float) -> TopColumns:
        row, piece = self.nearby_pieces(x, math.sqrt(variance))
        starts, at = run_starts(row, len(x)), x[row]
        lower, upper = self.lower[piece], self.upper[piece]
        _, pull, curvature = self.on_piece(at, piece)
        stiffness = 1 - variance * curvature
        deviation = np.sqrt(variance / stiffness)
        # Everything is measured from x, and from the integrand's highest point on the piece.
        free = variance * pull / stiffness
        left, right = lower - at, upper - at
        peak = np.minimum(np.maximum(free, left), right)
        part = tails.truncate((left - free) / deviation, (upper - lower) / deviation, (right - free) / deviation)
        height = self.on_piece(np.minimum(np.maximum(at + free, lower), upper), piece)[0]
        value = height - peak * peak / (2 * variance) - np.log1p(-variance * curvature) / 2 + part.log_scaled_mass
        slope = (peak + deviation * part.mean) / variance
        bend = (curvature - part.lost_variance / variance) / stiffness
        if len(row) == len(x):
            return TopColumns.of(value, slope, bend)
        top = np.maximum.reduceat(value, starts)
        share = np.exp(value - top[row])
        # The largest term is left out of the sum, so that a value near 0 keeps its relative accuracy.
        is_top = value == top[row]
        rest = np.add.reduceat(np.where(is_top, 0, share), starts) + (np.add.reduceat(is_top, starts, dtype=float) - 1)
        share /= 1 + rest[row]
        mean = np.add.reduceat(share * slope, starts)
        spread = np.add.reduceat(share * (bend + (slope - mean[row]) ** 2), starts)
        return TopColumns.of(top + np.log1p(rest), mean, spread)
