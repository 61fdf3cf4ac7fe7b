"""The whole functional at a saved path, and its first-order condition, by the independent recursion."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from capcalc.checks.recheck import Recursion, Source
from capcalc.numerics.arrays import Array, Mask


class Steps(NamedTuple):
    """A path with its top included: n + 1 overlaps and fields, and the n values of γ or μ between them."""

    q: Array
    heights: Array
    tail: float  # 1 − q_n, or c
    a: Array | None


class Reading(NamedTuple):
    value: float
    size: float  # of the terms that make up the value, in its units
    slack: float  # how much higher the value could be because a does not attain the maximum in the Ising cost
    gradient: Array  # in the heights
    path: Steps


@dataclass(frozen=True)
class Functional:
    """offset + A + α Φ + (field²/2) ∫γ or, with no α, (offset + A)/(−Φ)."""

    sources: list[tuple[float, Source]]
    alpha: float | None
    cold: bool
    scale: float  # of Φ
    offset: float = 0.0
    field_squared: float = 0.0
    accuracy: float = 1e-5  # of each cell; the errors of neighbouring cells nearly cancel
    exact_tails: bool = False
    widest: float = math.inf  # a cap on the cells, which the law of the walk needs where U itself is a parabola

    def coarser(self) -> "Functional":
        return replace(self, accuracy=6 * self.accuracy, exact_tails=False)

    def read(self, path: Steps, derivatives: bool = False, overlaps_from_fields: bool = False) -> Reading:
        tilts = np.append(0, path.heights)
        if path.a is None:
            (cost, cost_gradient), slack = _spherical_cost(path, self.cold), 0.0
        else:
            path, cost, cost_gradient, slack = self._ising_cost(path, path.a, overlaps_from_fields)
        variances = np.diff(path.q, prepend=0)
        phi, gradient = 0.0, np.zeros(len(path.heights))
        for probability, source in self.sources:
            recursion = Recursion(
                source,
                variances,
                tilts,
                path.tail,
                self.cold,
                self.accuracy * self.scale * min(1 / (probability * len(self.sources)), 1e3),
                self.exact_tails,
                self.widest,
            )
            phi += probability * recursion.value
            if derivatives:
                gradient += probability * recursion.passage().tilt_gradient
        spin_side = self.offset + cost
        if self.alpha is None:
            ratio = spin_side / -phi
            return Reading(ratio, abs(ratio), slack / -phi, (cost_gradient + ratio * gradient) / -phi, path)
        field = 0.5 * self.field_squared * (path.tail + tilts @ variances)
        gradient = cost_gradient + self.alpha * gradient + 0.5 * self.field_squared * variances[1:]
        return Reading(
            spin_side + self.alpha * phi + field, abs(spin_side) + self.alpha * abs(phi) + field, slack, gradient, path
        )

    def _ising_cost(self, path: Steps, fields: Array, overlaps_from_fields: bool) -> tuple[Steps, float, Array, float]:
        # At zero temperature the fields can have any scale, so they are measured in units of the last.
        unit = math.sqrt(fields[-1]) if self.cold else 1.0
        variances, tilts = np.diff(fields, prepend=0) / unit**2, np.append(0, path.heights) * unit
        drift, deviation = float(tilts @ variances), math.sqrt(fields[-1]) / unit
        top = np.abs if self.cold else lambda x: np.logaddexp(x, -x) - math.log(2)
        source = Source(
            top, np.zeros(1) if self.cold else np.array([-8.0, -3, -1, 0, 1, 3, 8]), (-drift, drift), even=True
        )
        error = 0.3 * self.accuracy * (deviation if self.cold else min(max(fields[-1], 1e-3), max(0.3 * deviation, 1)))
        recursion = Recursion(source, variances, tilts, 0.0, True, error, widest=0.35)
        passage = recursion.passage(
            lambda cells: np.sign(cells.points[:, [1, 1, 1]]) if self.cold else np.tanh(cells.points)
        )
        overlaps = np.minimum(np.maximum.accumulate(passage.mean_square_slopes), 1)
        tail = 2 * passage.density_at_zero / unit if self.cold else 1 - overlaps[-1]
        if overlaps_from_fields:
            overlaps[-1] = 1 if self.cold or path.tail == 0 else min(overlaps[-1], 1 - 1e-12)
            path = path._replace(q=overlaps, tail=0.0 if path.tail == 0 else tail if self.cold else 1 - overlaps[-1])
        products = np.diff(fields * path.q)
        cost = unit * recursion.value - 0.5 * fields[-1] * path.tail - 0.5 * float(path.heights @ products)
        # The cost is concave in a, so a miss in q = ρ(a) lowers it by about the miss squared, times da/dq.
        weights = np.diff(tilts, append=tilts[-1] if self.cold else 1) / unit
        slack = float(
            weights * (overlaps - path.q) ** 2 @ ((fields + 1) / np.maximum(1 - np.minimum(overlaps, path.q), 1e-3))
        )
        if self.cold:
            slack += fields[-1] * (tail - path.tail) ** 2 / max(tail, path.tail, 1e-300)
        return path, cost, unit**2 * passage.tilt_gradient - 0.5 * products, slack


def _spherical_cost(path: Steps, cold: bool) -> tuple[float, Array]:
    """In closed form, and its gradient in the heights by a complex step."""
    variances = np.diff(path.q, prepend=0)
    count = len(path.heights)
    tilts = np.hstack((np.zeros((count + 1, 1)), path.heights + 1e-30j * np.eye(count + 1, count, -1)))
    rises = tilts * variances
    upper = path.tail + np.hstack((rises[:, :0:-1].cumsum(axis=1)[:, ::-1], np.zeros((count + 1, 1))))
    growth = rises / upper
    is_slight = np.abs(growth) < 1e-4
    mean = np.where(is_slight, 1 - growth / 2 + growth**2 / 3, np.log(1 + growth) / np.where(is_slight, 1, growth))
    costs = 0.5 * (variances * mean / upper).sum(axis=1)
    return float(costs[0].real) + (0 if cold else 0.5 * math.log(path.tail)), costs[1:].imag / 1e-30


def _with_probes(path: Steps, cold: bool) -> tuple[Steps, Mask]:
    """The path with levels of weight 0 between and around its own, and which levels are its own."""
    own = path.q if path.a is None else path.a
    ends = np.append(0, own)
    fractions = np.array([0.5]) if len(own) > 4 else np.array([0.15, 0.5, 0.85])
    probes = [(ends[:-1, None] + np.diff(ends)[:, None] * fractions).ravel()]
    wide = np.diff(ends) > 0.3 * own[-1]
    probes.append((ends[1:, None] - np.diff(ends)[:, None] * np.array([0.97, 0.05, 0.005]))[wide].ravel())
    if cold:
        probes.append(own[-1] - (ends[-1] - ends[-2]) * np.array([0.1, 0.01, 0.001]))
    elif path.a is None:
        probes.append(1 - path.tail * np.array([0.97, 0.85, 0.5, 0.1, 0.01]))
    elif path.tail > 1e-4:
        probes.append(own[-1] + np.array([0.03, 0.15, 0.6, 2, 5]))
    times = np.unique(np.concatenate((own, *probes)))
    heights = np.concatenate(([0], path.heights, [1]))[own.searchsorted(times[:-1], side="right")]
    if path.a is not None:
        return Steps(times, heights, path.tail, times), np.isin(times, own)
    return Steps(times, heights, path.tail - (times[-1] - own[-1]), None), np.isin(times, own)


def first_order_gain(functional: Functional, path: Steps, least: float) -> float:
    """How far the functional falls when weight moves where its derivative says; 0 if it promises under `least`."""
    fine, is_own = _with_probes(path, functional.cold)
    functional = replace(functional, widest=0.35)
    reading = functional.read(fine, derivatives=True, overlaps_from_fields=True)
    layers, top = np.arange(len(fine.heights)), is_own.nonzero()[0][-1]
    if not len(layers):
        return 0.0
    directions = (layers >= np.arange(len(is_own))[:, None]) - 1.0 * (layers >= top)
    weights = np.diff(np.concatenate(([0], fine.heights, [fine.heights[-1] if functional.cold else 1])))
    overlaps = reading.path.q
    if functional.cold:
        freedom = reading.path.tail + np.append((fine.heights * np.diff(overlaps))[::-1].cumsum()[::-1], 0)
        room = 0.3 * freedom / np.maximum(1 - overlaps, 1e-12)
    else:
        room = np.full(len(weights), 0.3 * weights[top])
    slopes = directions @ reading.gradient
    # Weight goes to the overlap from its nearest own level, so that the change is local and its gain not hidden.
    own = is_own.nonzero()[0]
    donor = own[np.abs(overlaps[:, None] - overlaps[own]).argmin(axis=1)]
    moves = [
        (directions[level] - directions[giver])
        * (room[level] if giver == top else min(room[level] * 10, 0.3 * weights[giver]))
        for level, giver in enumerate(donor)
    ]
    moves += [
        -np.sign(slopes[level]) * min(room[level], 0.3 * weights[level]) * directions[level] for level in own[:-1]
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
            if change < 0.3 * slope * length or length < 1:
                break
            length = -slope / (2 * (change - slope))
    return fall
