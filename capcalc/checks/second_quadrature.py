"""A second quadrature, for checking the first: functions as parabolic cells, each integrated in closed form.

It shares nothing with the engine's panels and kernels, and needs no search for the integrand's peaks.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from capcalc.basics.errors import ComputationError
from capcalc.numerics.arrays import Array, Indices, totals

_MOST_CELLS = 12_000
_NODES, _WEIGHTS = np.array([-1, 0, 1]) * math.sqrt(0.6), np.array([5, 8, 5]) / 9
_MOST_PAIRS = 4_000_000
_ROUNDING, _NARROWEST = 1e-12, 1e-9
_MOST_CONVEX, _JUST_CONCAVE, _FLAT = 0.98, 1 - 1e-9, 0.02
_FAINT_CELL, _FAINT_ROW = 1e-7, 1e-6
_TOO_FINE = "this result has too many features for the independent quadrature"


class Cells(NamedTuple):
    """On each cell, the parabola through the values at its two ends and its middle."""

    left: Array
    right: Array
    values: Array  # cells × 3

    @property
    def points(self) -> Array:
        return np.stack((self.left, (self.left + self.right) / 2, self.right), axis=1)

    def tiled(self, period: float | None, reach: float) -> "Cells":
        if not period:
            return self
        copies = math.ceil(reach / period) + 1
        shifts = period * np.arange(-copies, copies + 1)[:, None]
        return Cells(
            (self.left + shifts).ravel(), (self.right + shifts).ravel(), np.tile(self.values, (len(shifts), 1))
        )


def fit(
    function: Callable[[Array], Array], edges: Array, allowed: Callable[[Array, Array], Array], inset: float = 0.0
) -> Cells:
    """Halve cells until a parabola predicts the quarter points. With an `inset`, ends are one-sided limits."""
    left, right = edges[:-1], edges[1:]
    places = np.array([inset, 1 / 4, 1 / 2, 3 / 4, 1 - inset])
    values = function((left[:, None] + (right - left)[:, None] * places).ravel()).reshape(-1, 5)
    found: list[Cells] = []
    while True:
        predicted = values[:, ::2] @ np.array([[3, -1], [6, 6], [-1, 3]]) / 8
        error = np.abs(predicted - values[:, 1::2]).max(axis=1)
        done = (error <= allowed(left, right) + _ROUNDING * np.abs(values).max(axis=1)) | (right - left < _NARROWEST)
        middle = (left + right) / 2
        halves = Cells(np.append(left, middle), np.append(middle, right), np.vstack((values[:, :3], values[:, 2:])))
        done = np.tile(done, 2)
        found.append(Cells(*(part[done] for part in halves)))
        if done.all():
            return Cells(*map(np.concatenate, zip(*found, strict=True)))
        if sum(len(each.left) for each in found) + 2 * len(done) > _MOST_CELLS:
            raise ComputationError(_TOO_FINE)
        left, right, known = (part[~done] for part in halves)
        values = np.empty((len(left), 5))
        values[:, ::2] = known
        values[:, 1::2] = function((left[:, None] + (right - left)[:, None] * places[1::2]).ravel()).reshape(-1, 2)


def _contenders(cells: Cells, x: Array, variance: float, tilt: float, cutoff: float) -> tuple[Indices, Indices]:
    """The pairs of a point and a cell whose exponent may come within `cutoff` of the point's highest."""
    low, middle, high = (2 * variance * tilt * cells.values).T
    ceiling = (
        np.maximum(np.maximum(low, high), middle)
        + np.abs(high + low - 2 * middle) / 8
        + 2 * variance * (cutoff + _NARROWEST)
    )
    centre, half = (cells.left + cells.right) / 2, (cells.right - cells.left) / 2
    rows, chosen, total, size = [], [], 0, max(30_000 // len(half), 1)
    for start in range(0, len(x), size):
        distance = np.abs(x[start : start + size, None] - centre)
        floor = (middle - distance * distance).max(axis=1)
        distance = np.maximum(distance - half, 0, out=distance)
        row, cell = (ceiling - distance * distance >= floor[:, None]).nonzero()
        rows.append(row + start)
        chosen.append(cell)
        if (total := total + len(cell)) > _MOST_PAIRS:
            raise ComputationError(_TOO_FINE)
    return np.concatenate(rows), np.concatenate(chosen)


class _Peaks(NamedTuple):
    """For each pair, the Gaussian in the cell's own coordinate (−1 to 1) that the integrand is."""

    row: Indices
    cell: Indices
    centre: Array
    precision: Array
    top: Array  # the exponent at the cell's highest point


def _peaks(cells: Cells, x: Array, variance: float, tilt: float, cutoff: float) -> _Peaks:
    row, cell = _contenders(cells, x, variance, tilt, cutoff)
    half = (cells.right - cells.left) / 2
    low, middle, high = (tilt * cells.values).T
    slope, bend, gaussian = (high - low) / 2, high + low - 2 * middle, half * half / variance
    # A cell too convex for a Gaussian is integrated with less curvature and the same mean. A supremum needs no care.
    kept = np.minimum(bend, (_MOST_CONVEX if cutoff else _JUST_CONCAVE) * gaussian)
    if cutoff:
        middle, bend = middle + (bend - kept) / 6, kept
    offset = (x[row] - (cells.left + half)[cell]) / half[cell]
    precision, gaussian, slope = (gaussian - kept)[cell], gaussian[cell], slope[cell]
    centre = (slope + gaussian * offset) / precision
    best = np.clip(centre, -1, 1)
    return _Peaks(
        row,
        cell,
        centre,
        precision,
        middle[cell] + best * (slope + bend[cell] * best / 2) - gaussian * (best - offset) ** 2 / 2,
    )


def envelope(cells: Cells, x: Array, c: float) -> Array:
    """sup over y of { U(y) − (y − x)²/2c }."""
    peaks = _peaks(cells, x, c, 1, 0)
    return np.maximum.reduceat(peaks.top, peaks.row.searchsorted(np.arange(len(x))))


class Pairs(NamedTuple):
    """The kernel from points to cells: each pair's log-mass, and how it spreads over the cell's three values."""

    row: Indices
    cell: Indices
    log_mass: Array
    spread: Array


def pairs(cells: Cells, x: Array, variance: float, tilt: float, cutoff: float) -> Pairs:
    row, cell, centre, precision, top = _peaks(cells, x, variance, tilt, cutoff)
    log_integral, mean, square = _moments(centre, precision)
    log_mass = top + log_integral + np.log((cells.right - cells.left)[cell] / 2) - math.log(2 * math.pi * variance) / 2
    return Pairs(row, cell, log_mass, np.stack(((square - mean) / 2, 1 - square, (square + mean) / 2), axis=1))


def _moments(centre: Array, precision: Array) -> tuple[Array, Array, Array]:
    """Of exp(−precision (t − centre)²/2) on [−1, 1]: its log-integral over its highest value, and two moments."""
    side, centre = np.where(centre < 0, -1, 1), np.abs(centre)
    best = np.minimum(centre, 1)
    log_integral, mean, square = np.empty((3, len(centre)))
    flat = precision * (centre + 1) < _FLAT
    at, scale = centre[flat, None], precision[flat, None]
    weights = _WEIGHTS * np.exp(-scale / 2 * (_NODES - best[flat, None]) * (_NODES + best[flat, None] - 2 * at))
    total = weights.sum(axis=1)
    log_integral[flat], mean[flat], square[flat] = np.log(total), weights @ _NODES / total, weights @ _NODES**2 / total

    at, root = centre[~flat], np.sqrt(precision[~flat])
    lower, upper = (-1 - at) * root, (1 - at) * root
    log_upper = log_ndtr(upper)
    log_probability = log_upper + np.log(-np.expm1(log_ndtr(lower) - log_upper)) + math.log(2 * math.pi) / 2
    below, above = np.exp(-(lower**2) / 2 - log_probability), np.exp(-(upper**2) / 2 - log_probability)
    log_integral[~flat] = log_probability + np.minimum(upper, 0) ** 2 / 2 - np.log(root)
    mean[~flat] = np.clip(at + (below - above) / root, -1, 1)
    spread = np.clip((1 + lower * below - upper * above - (below - above) ** 2) / root**2, 0, 1 / 3)
    square[~flat] = mean[~flat] ** 2 + spread
    return log_integral, side * mean, square


def normalised(found: Pairs, rows: int) -> tuple[Array, Array]:
    """Each row's total log-mass, and each pair's weights on its cell's three values."""
    top = np.full(rows, -np.inf)
    np.maximum.at(top, found.row, found.log_mass)
    mass = np.exp(found.log_mass - top[found.row])
    total = np.bincount(found.row, mass, rows)
    return top + np.log(total), found.spread * (mass / total[found.row])[:, None]


def mean_of(found: Pairs, weights: Array, values: Array, rows: int) -> Array:
    return totals(found.row, (weights * values[found.cell]).sum(axis=1), rows)


def transform(cells: Cells, x: Array, variance: float, tilt: float, cutoff: float, faint: bool) -> Array:
    """(1/m) log E exp(m U(x + √s Z)). If `faint`, a value near 0 keeps its relative accuracy."""
    found = pairs(cells, x, variance, tilt, cutoff)
    log_total, weights = normalised(found, len(x))
    if tilt == 0:
        return mean_of(found, weights, cells.values, len(x))
    if faint:  # E exp(m U) − 1, cell by cell
        plain, is_faint = pairs(cells, x, variance, 0, cutoff), tilt * np.abs(cells.values).max(axis=1) < _FAINT_CELL
        means = (plain.spread * cells.values[plain.cell]).sum(axis=1)
        excess = np.bincount(
            plain.row, np.exp(plain.log_mass) * np.where(is_faint[plain.cell], tilt * means, -1), len(x)
        )
        excess += np.bincount(found.row, np.exp(np.minimum(found.log_mass, 1)) * ~is_faint[found.cell], len(x))
        log_total = np.where(np.abs(log_total) < _FAINT_ROW, np.log1p(np.maximum(excess, -1 / 2)), log_total)
    return log_total / tilt
