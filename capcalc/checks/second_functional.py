"""The whole functional at a saved path, and its first-order condition, by the independent recursion."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from capcalc.basics.overlap_path import OverlapPath
from capcalc.checks.second_recursion import Recursion, Source
from capcalc.numerics.arrays import TINY, Array, Mask
from capcalc.parisi.functional.correlation import LINEAR, Correlation
from capcalc.parisi.priors.alphabet import Site

_SIGNS = Site(np.array([-1.0, 1.0]), np.zeros(2))
_COARSER = 6
_LAW_CELL = 0.35  # the widest cell, in standard deviations, on which the law of the walk is resolved
_LOG_COSH_JOINTS = np.array([-8.0, -3, -1, 0, 1, 3, 8])
_FIELD_ACCURACY, _LEAST_FIELD = 0.3, 1e-3
_RAREST, _HIGHEST_OVERLAP, _LEAST_TAIL = 1e3, 1 - 1e-12, 1e-3
_COMPLEX_STEP, _SERIES = 1e-30, 1e-4
# Probes, as fractions of a length: between levels; back from the end of a wide one; and below or above the top.
_BETWEEN, _IN_WIDE, _WIDE = np.array([0.15, 0.5, 0.85]), np.array([0.97, 0.05, 0.005]), 0.3
_BELOW_END, _OF_TAIL, _ABOVE_FIELD = (
    np.array([0.1, 0.01, 0.001]),
    np.array([0.97, 0.85, 0.5, 0.1, 0.01]),
    np.array([0.03, 0.15, 0.6, 2, 5]),
)
_THAWED = 1e-4
_MOVED = 0.3  # the share of a weight that one move takes; and that of its promised fall which ends it


class Steps(NamedTuple):
    """A path with its top included: n + 1 overlaps and fields, and the n values of γ or μ between them."""

    q: Array
    heights: Array
    tail: float  # 1 − q_n, or c
    a: Array | None
    start: float = 0.0  # the overlap that a teacher gives

    @classmethod
    def of(cls, path: OverlapPath, start: float = 0.0) -> "Steps":
        fields = None if path.a is None else np.array(path.a)
        if path.c is None:
            return cls(np.array(path.q), np.array(path.gamma)[:-1], 1 - path.q[-1], fields, start)
        return cls(np.append(path.q, 1), np.array(path.mu), path.c, fields, start)

    def seen_through(self, correlation: Correlation, cold: bool) -> "Steps":
        tail = self.tail * correlation.top_slope if cold else float(correlation.loss(np.array([self.tail]))[0])
        return self._replace(q=np.maximum.accumulate(np.maximum(1 - correlation.loss(1 - self.q), 0)), tail=tail)

    @property
    def variances(self) -> Array:
        return np.diff(self.q, prepend=self.start)

    @property
    def freedom(self) -> float:
        return self.tail + float(self.heights @ np.diff(self.q))


class Reading(NamedTuple):
    value: float
    size: float  # of the terms that make up the value, in its units
    slack: float  # how much higher the value could be because a does not attain the maximum in the Ising cost
    gradient: Array  # in the heights
    path: Steps


@dataclass(frozen=True)
class Functional:
    """offset + A + α Φ + (field²/2) ∫γ or, with no α, (offset + A)/(−Φ)."""

    prior: str
    sources: list[tuple[float, Source]]
    alpha: float | None
    cold: bool
    scale: float  # of Φ
    offset: float = 0.0
    field_squared: float = 0.0
    accuracy: float = 1e-5  # of each cell; the errors of neighbouring cells nearly cancel
    exact_tails: bool = False
    widest: float = math.inf  # a cap on the cells, which the law of the walk needs where U itself is a parabola
    correlation: Correlation = LINEAR
    site_at: Callable[[OverlapPath], Site | None] = lambda _: None  # its multiplier is the solver's, and is checked

    def coarser(self) -> "Functional":
        return replace(self, accuracy=_COARSER * self.accuracy, exact_tails=False)

    def channel(self, path: Steps, derivatives: bool = False) -> tuple[float, Array]:
        """Φ, and its gradient in the heights."""
        path = path.seen_through(self.correlation, self.cold)
        variances, tilts = path.variances, np.append(0, path.heights)
        phi, gradient = 0.0, np.zeros(len(path.heights))
        for probability, source in self.sources:
            error = self.accuracy * self.scale * min(1 / (probability * len(self.sources)), _RAREST)
            recursion = Recursion(source, variances, tilts, path.tail, self.cold, error, self.exact_tails, self.widest)
            phi += probability * recursion.value
            if derivatives:
                gradient += probability * recursion.passage().tilt_gradient
        return phi, gradient

    def read(self, path: Steps, derivatives: bool = False, overlaps_from_fields: bool = False) -> Reading:
        path, cost, cost_gradient, slack = COSTS[self.prior](self, path, overlaps_from_fields)
        phi, gradient = self.channel(path, derivatives)
        spin_side = self.offset + cost
        if self.alpha is None:
            ratio = spin_side / -phi
            return Reading(ratio, abs(ratio), slack / -phi, (cost_gradient + ratio * gradient) / -phi, path)
        field = self.field_squared * path.freedom / 2
        gradient = cost_gradient + self.alpha * gradient + self.field_squared * np.diff(path.q) / 2
        return Reading(
            spin_side + self.alpha * phi + field, abs(spin_side) + self.alpha * abs(phi) + field, slack, gradient, path
        )


class _Spin:
    """log E exp(σx + b s(σ)), and means under that weight."""

    def __init__(self, site: Site) -> None:
        self.letters, self.statistic, self._tilts = site.letters, site.statistic, site.multiplier * site.statistic
        self.is_even, gaps = site.is_even, np.diff(site.letters)
        around = _LOG_COSH_JOINTS if len(gaps) == 1 else np.zeros(1)
        self.joints = np.unique(-np.diff(self._tilts)[:, None] / gaps[:, None] + 2 * around / gaps[:, None])

    def value(self, x: Array) -> Array:
        return np.asarray(logsumexp(x[..., None] * self.letters + self._tilts, axis=-1) - math.log(len(self.letters)))

    def mean(self, x: Array, values: Array) -> Array:
        return np.asarray(softmax(x[..., None] * self.letters + self._tilts, axis=-1) @ values)


def _ising_cost(functional: Functional, path: Steps, overlaps_from_fields: bool) -> tuple[Steps, float, Array, float]:
    assert path.a is not None
    fields, cold = path.a, functional.cold
    # At zero temperature the fields can have any scale, so they are measured in units of the last.
    unit = math.sqrt(fields[-1]) if cold else 1
    variances, tilts = np.diff(fields, prepend=0) / unit**2, np.append(0, path.heights) * unit
    drift, deviation = float(tilts @ variances), math.sqrt(fields[-1]) / unit
    site = functional.site_at(OverlapPath(tuple(path.q), (*path.heights, 1), a=tuple(fields)))
    spin = _Spin(site or _SIGNS)
    drift *= float(np.abs(spin.letters).max())
    source = Source(
        np.abs if cold else spin.value, np.zeros(1) if cold else spin.joints, (-drift, drift), even=spin.is_even
    )
    error = (
        _FIELD_ACCURACY
        * functional.accuracy
        * (deviation if cold else min(max(fields[-1], _LEAST_FIELD), max(_FIELD_ACCURACY * deviation, 1)))
    )
    recursion = Recursion(source, variances, tilts, 0, True, error, widest=_LAW_CELL)
    passage = recursion.passage(
        lambda cells: np.sign(cells.points[:, [1, 1, 1]]) if cold else spin.mean(cells.points, spin.letters)
    )
    overlaps = np.minimum(np.maximum.accumulate(passage.mean_square_slopes), 1)
    tail = 2 * passage.density_at_zero / unit if cold else 1 - overlaps[-1]
    if overlaps_from_fields:
        overlaps[-1] = 1 if cold or path.tail == 0 else min(overlaps[-1], _HIGHEST_OVERLAP)
        path = path._replace(q=overlaps, tail=0 if path.tail == 0 else tail if cold else 1 - overlaps[-1])
    products = np.diff(fields * path.q)
    cost = unit * recursion.value - (fields[-1] * path.tail + float(path.heights @ products)) / 2
    # The cost is concave in a, so a miss in q = ρ(a) lowers it by about the miss squared, times da/dq.
    weights = np.diff(tilts, append=tilts[-1] if cold else 1) / unit
    slack = float(
        weights * (overlaps - path.q) ** 2 @ ((fields + 1) / np.maximum(1 - np.minimum(overlaps, path.q), _LEAST_TAIL))
    )
    if site:  # the cost is a minimum over the multiplier, at which the statistic has the mean 0
        law, x = passage.top_law, recursion.levels[-1].points.ravel()
        means = spin.mean(x, spin.statistic)
        slack += float((law @ means) ** 2 / (law @ (spin.mean(x, spin.statistic**2) - means**2)))
    if cold:
        slack += fields[-1] * (tail - path.tail) ** 2 / max(tail, path.tail, TINY)
    return path, cost, unit**2 * passage.tilt_gradient - products / 2, slack


def _spherical_cost(functional: Functional, path: Steps, _: bool) -> tuple[Steps, float, Array, float]:
    """In closed form, and its gradient in the heights by a complex step."""
    variances = path.variances
    count = len(path.heights)
    tilts = np.hstack((np.zeros((count + 1, 1)), path.heights + 1j * _COMPLEX_STEP * np.eye(count + 1, count, -1)))
    rises = tilts * variances
    upper = path.tail + np.hstack((rises[:, :0:-1].cumsum(axis=1)[:, ::-1], np.zeros((count + 1, 1))))
    growth = rises / upper
    is_slight = np.abs(growth) < _SERIES
    mean = np.where(is_slight, 1 - growth / 2 + growth**2 / 3, np.log(1 + growth) / np.where(is_slight, 1, growth))
    costs = (variances * mean / upper).sum(axis=1) / 2
    value = float(costs[0].real) + (0 if functional.cold else math.log(path.tail) / 2)
    return path, value, costs[1:].imag / _COMPLEX_STEP, 0


# Each gives the path, the cost, its gradient in the heights, and its slack.
COSTS = {"ising": _ising_cost, "discrete": _ising_cost, "spherical": _spherical_cost}


def _with_probes(path: Steps, cold: bool) -> tuple[Steps, Mask]:
    """The path with levels of weight 0 between and around its own, and which levels are its own."""
    own = path.q if path.a is None else path.a
    ends = np.append(path.start if path.a is None else 0, own)
    fractions = _BETWEEN[1:2] if len(own) > 4 else _BETWEEN
    probes = [(ends[:-1, None] + np.diff(ends)[:, None] * fractions).ravel()]
    wide = np.diff(ends) > _WIDE * own[-1]
    probes.append((ends[1:, None] - np.diff(ends)[:, None] * _IN_WIDE)[wide].ravel())
    if cold:
        probes.append(own[-1] - (ends[-1] - ends[-2]) * _BELOW_END)
    elif path.a is None:
        probes.append(1 - path.tail * _OF_TAIL)
    elif path.tail > _THAWED:
        probes.append(own[-1] + _ABOVE_FIELD)
    times = np.unique(np.concatenate((own, *probes)))
    heights = np.concatenate(([0], path.heights, [1]))[own.searchsorted(times[:-1], side="right")]
    if path.a is not None:
        return Steps(times, heights, path.tail, times, path.start), np.isin(times, own)
    return Steps(times, heights, path.tail - (times[-1] - own[-1]), None, path.start), np.isin(times, own)


def first_order_gain(functional: Functional, path: Steps, least: float) -> float:
    """How far the functional falls when weight moves where its derivative says; 0 if it promises under `least`."""
    fine, is_own = _with_probes(path, functional.cold)
    functional = replace(functional, widest=_LAW_CELL)
    reading = functional.read(fine, derivatives=True, overlaps_from_fields=True)
    layers, top = np.arange(len(fine.heights)), is_own.nonzero()[0][-1]
    if not len(layers):
        return 0
    directions = np.subtract(layers >= np.arange(len(is_own))[:, None], layers >= top, dtype=float)
    weights = np.diff(np.concatenate(([0], fine.heights, [fine.heights[-1] if functional.cold else 1])))
    overlaps = reading.path.q
    if functional.cold:
        freedom = reading.path.tail + np.append((fine.heights * np.diff(overlaps))[::-1].cumsum()[::-1], 0)
        room = _MOVED * freedom / np.maximum(1 - overlaps, 1 - _HIGHEST_OVERLAP)
    else:
        room = np.full(len(weights), _MOVED * weights[top])
    slopes = directions @ reading.gradient
    # Weight goes to the overlap from its nearest own level, so that the change is local and its gain not hidden.
    own = is_own.nonzero()[0]
    donor = own[np.abs(overlaps[:, None] - overlaps[own]).argmin(axis=1)]
    moves = [
        (directions[level] - directions[giver])
        * (room[level] if giver == top else min(room[level] * 10, _MOVED * weights[giver]))
        for level, giver in enumerate(donor)
    ]
    moves += [
        -np.sign(slopes[level]) * min(room[level], _MOVED * weights[level]) * directions[level] for level in own[:-1]
    ]
    # Only a fall that is seen counts.
    fall = 0.0
    for move in sorted(moves, key=lambda each: each @ reading.gradient)[:2]:
        slope, length = float(move @ reading.gradient), 1.0
        while slope * length < -2 * least:
            moved = fine._replace(heights=np.maximum(fine.heights + length * move, 0))
            change = functional.read(moved, overlaps_from_fields=True).value - reading.value
            # A fall far beyond the linear one means that the move left the domain in which the functional is finite.
            fall = max(fall, -change * (change > 10 * slope * length))
            if change < _MOVED * slope * length or length < 1:
                break
            length = -slope / (2 * (change - slope))
    return fall
