"""Potentials made from a set: the hard wall, and the linear, quadratic and count penalties."""

import math

import numpy as np

from capcalc.basics.errors import InputError
from capcalc.constraints.closed_set import ClosedSet
from capcalc.numerics import tails
from capcalc.numerics.arrays import Array, Indices, ragged
from capcalc.potentials.quadratic import PiecewiseQuadratic
from capcalc.potentials.terminal import Ends
from capcalc.quadrature.panels import Symmetry

RAREST = 1e-30
_FAR, _FARTHEST_END = 1e100, 1e3
_WINDOW, _UNTURNED = 1 + 1e-12, 0.999
_Piece = tuple[float, float, float, float, float, float]
_HORIZON = 14.0  # in standard deviations: what lies this much farther than what matters weighs under 1e-42


def log_probability(closed: ClosedSet) -> float:
    """log P(Z ∈ C)."""
    inside, outside = _log_masses(closed)
    return math.log1p(-math.exp(outside)) if outside < -1 else inside


def _log_masses(closed: ClosedSet) -> list[float]:
    """Of the set, and of the rest of the line."""
    each = tails.log_mass(*np.clip([*closed.intervals, *closed.gaps], -_FAR, _FAR).T)
    return [float(total) for total in np.logaddexp.reduceat(each, [0, len(closed.intervals)])]


def require_likely(closed: ClosedSet, is_hard: bool) -> None:
    """Refuse a set that a projection almost never hits, or almost never misses."""
    rarest = min(_log_masses(closed)) if is_hard else 0
    if np.abs(closed.intervals).min() > _FARTHEST_END or rarest < math.log(RAREST):
        raise InputError(f"a projection falls inside the set, or outside it, with a chance below {RAREST:g}", "set")


def _within_horizon(closed: ClosedSet) -> ClosedSet:
    """The set without those of its ends that are too far out to matter."""
    if closed.period:
        return closed
    ends = np.array(closed.intervals)
    nearest = np.abs(ends).min()
    horizon = nearest + 2 * _HORIZON
    ends = ends[(ends[:, 1] > -horizon) & (ends[:, 0] < horizon)]
    return ClosedSet.union(map(tuple, np.where(np.abs(ends) > horizon, np.copysign(np.inf, ends), ends).tolist()))


class SetPotential(PiecewiseQuadratic):
    """u = −β·loss, where the loss is d, d²/2 or 1 at distance d > 0 from the set. β = ∞ is the hard wall."""

    def __init__(self, closed: ClosedSet, penalty: str = "linear", beta: float = math.inf) -> None:
        closed = _within_horizon(closed)
        self.closed, self.beta, self.penalty = closed, beta, penalty
        pieces: list[_Piece] = [(lower, upper, 0, 0, 0, 0) for lower, upper in closed.intervals]
        if not self.hard:
            pieces += [piece for gap in closed.gaps for piece in self._gap_pieces(*gap)]
        symmetry = Symmetry(even=closed.is_even and not closed.period, period=closed.period)
        super().__init__(
            np.array(sorted(pieces)), symmetry, len(closed.intervals) == 1 and (self.hard or penalty != "count")
        )
        self._ends = np.array(closed.intervals)
        self._gaps = np.array(closed.gaps)
        if closed.gaps and not closed.period:
            (lowest, _), (_, highest) = closed.intervals[0], closed.intervals[-1]
            self.walls = Ends(lowest, highest) if self.hard else Ends()
            self.plateaus = Ends(closed.gaps[0][0], closed.gaps[-1][1])
        self.rarity = max(-math.expm1(log_probability(closed)), RAREST)

    @property
    def hard(self) -> bool:
        return math.isinf(self.beta)

    def _gap_pieces(self, lower: float, upper: float) -> list[_Piece]:
        if self.penalty == "count":
            return [(lower, upper, 0, -self.beta, 0, 0)]
        slope, curvature = (self.beta, 0) if self.penalty == "linear" else (0, -self.beta)
        middle = (lower + upper) / 2
        halves = [(lower, middle, lower, 0, -slope, curvature), (middle, upper, upper, 0, slope, curvature)]
        return [half for half in halves if half[0] < half[1]]

    @property
    def narrowest_gap(self) -> float:
        return float(np.diff(self._gaps).min())

    def distance(self, x: Array) -> Array:
        gap = self._gaps[np.minimum(self._gaps[:, 1].searchsorted(x), len(self._gaps) - 1)]
        return np.maximum(np.minimum(x - gap[:, 0], gap[:, 1] - x), 0)

    def nearby_pieces(self, x: Array, sigma: float) -> tuple[Indices, Indices]:
        if len(self.lower) <= 4:
            return super().nearby_pieces(x, sigma)
        # u ≤ 0, so no piece much farther than the nearest interval can compete with it.
        window = np.hypot(self.distance(x), _HORIZON * sigma) * _WINDOW
        first = self.upper.searchsorted(x - window)
        return ragged(first, self.lower.searchsorted(x + window, side="right") - first)

    def drift(self, freedom: float, reach: float) -> tuple[float, float]:
        # A walk is carried at most to the far end of a gap that it can enter.
        gaps = [(lower, upper) for lower, upper in self._gaps.tolist() if upper > -reach and lower < reach]
        left = min([0, *(lower - min(upper, 0) for lower, upper in gaps if lower > -math.inf)])
        return left, max([0, *(upper - max(lower, 0) for lower, upper in gaps if upper < math.inf)])

    def smoothed_features(self, variance: float) -> tuple[Array, Array]:
        sigma = math.sqrt(variance)
        lower, upper = self._gaps.T
        walls = self._ends[np.isfinite(self._ends)]
        inward = np.tile([-1, 1], (len(self._ends), 1))[np.isfinite(self._ends)]  # from a wall into its gap
        bounded = np.isfinite(upper - lower)
        middle, half = (lower[bounded] + upper[bounded]) / 2, (upper - lower)[bounded] / 2
        # The potential follows the hard wall's parabola to this depth in a gap, and then turns.
        depth = {"linear": self.beta * variance, "count": math.sqrt(2 * self.beta * variance), "quadratic": math.inf}
        turn = depth[self.penalty]
        if self.penalty == "quadratic":
            half = half / (1 + 1 / (self.beta * variance))
        ridges = (half < turn) | (self.penalty != "count")
        centres = [walls, middle[ridges]]
        widths = [np.full(len(walls), sigma), variance / np.maximum(2 * np.minimum(half, turn), sigma)[ridges]]
        if sigma < turn < math.inf:
            turns = walls + inward * turn
            turns = turns[self.distance(turns) > _UNTURNED * turn]
            centres.append(turns)
            widths.append(np.full(len(turns), variance / turn if self.penalty == "count" else sigma))
        return np.concatenate(centres), np.concatenate(widths)
