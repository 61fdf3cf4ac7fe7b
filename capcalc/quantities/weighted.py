"""The free energy with a nonlinear weight on the means of observables: the supremum of weight(y) − I(y).

Each tilt λ makes one mean y typical, and gives the tangent there of the convex rate I. The rate is dear and smooth,
while the weight is cheap and may be neither smooth nor concave. So the weight is always searched against a model of
the rate: globally against the tangents of a survey, and locally against a parabola.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from capcalc.arrays import Array
from capcalc.errors import ComputationError, InputError
from capcalc.parisi.outer import Point
from capcalc.potentials.expression import Expression
from capcalc.quantities.report import goal_of
from capcalc.quantities.tilts import Tilts
from capcalc.results import Rate

_STRONGEST = 1e6
_GRIDS = {1: (4.5, 13), 2: (3.0, 5)}  # by the number of tilts: the half-width of the survey in asinh λ, and its points
_CLOUD = 60_000  # means at which the weight is sampled
_MOST_EXTRA = 25  # tangents added to the survey
_MOST_STEPS = 30


class _Tangent(NamedTuple):
    """I(m) ≥ λ·m + point.value, with equality at `mean`. Tilts and means are in whitened coordinates."""

    point: Point
    mean: Array

    def rate(self, means: Array) -> Array:
        return means @ self.point.parameters + self.point.value


class _Peak(NamedTuple):
    value: float
    error: float  # apart from the ladder's
    mean: Array
    tangent: _Tangent


class WeightedSearch:
    def __init__(self, tilts: Tilts) -> None:
        self.tilts, self.case = tilts, tilts.case
        self.names = [f"y{index + 1}" for index in range(len(tilts.expressions))]
        self.weight = Expression(self.case.weight, "weight", ["y", "y1"] if len(self.names) == 1 else self.names)
        self.goal = goal_of(self.case, self.case.alpha)
        self.pressure = tilts.landscape(0 * tilts.typical, self.goal)
        self.size, self.unwhiten = tilts.basis.shape[1], np.linalg.pinv(tilts.basis)

    def result(self) -> Rate:
        peaks = [self._exact(self._ascend(*start)) for start in self._starts()]
        # Of two mirror images the positive one is reported.
        best = max(peaks, key=lambda peak: peak.value + 0.1 * self.goal.allowed(peak.value) * np.sign(peak.mean.sum()))
        point, alpha = best.tangent.point, self.case.alpha
        error = best.error + point.error + max(peak.value for peak in peaks) - best.value
        y = tuple(self._observed(best.mean).tolist())
        return self.tilts.result(point, "upper-bound", free_energy=alpha * best.value, error=alpha * error, y=y)

    def _observed(self, means: Array) -> Array:
        return self.tilts.typical + (means - self.tilts.typical @ self.tilts.basis) @ self.unwhiten

    def _weigh(self, means: Array) -> Array:
        y = self._observed(means).T
        return self.weight({"y": y[0], **dict(zip(self.names, y, strict=True))})

    def _tangent(self, point: Point) -> _Tangent:
        tangent = _Tangent(point, -self.pressure.gradient(point).reshape(self.size))
        if not self._weigh(tangent.mean) < math.inf:
            where = ", ".join(f"{each:.4g}" for each in self._observed(tangent.mean))
            raise InputError(f"the weight is undefined at y = {where}, which the mean can reach", "weight")
        return tangent

    def _held(self, near: _Tangent, tilt: Array) -> _Tangent:
        """The tangent at another tilt, with the number of steps held so that the rate is smooth."""
        best = near.point.solution.best
        return self._tangent(self.pressure.at(tilt, (best.point,), rsb=best.path.steps))

    def _cloud(self, survey: list[_Tangent]) -> tuple[Array, Array]:
        """Random means between neighbours of the survey, and roughly their tilts."""
        places, random = np.arcsinh([each.point.parameters for each in survey]), np.random.default_rng(0)
        ranks = np.linalg.norm(places[:, None] - places, axis=2).argsort(axis=1)[:, 1 : 3**self.size + 1]
        centre = random.integers(len(survey), size=(_CLOUD, 1))
        corners = np.hstack((centre, ranks[centre, random.integers(ranks.shape[1], size=(_CLOUD, self.size))]))
        shares = random.dirichlet(np.full(self.size + 1, 0.6), _CLOUD)[:, :, None]
        means = np.array([each.mean for each in survey])
        return (shares * means[corners]).sum(axis=1), np.sinh((shares * places[corners]).sum(axis=1))

    def _starts(self) -> list[tuple[_Tangent, Array]]:
        """For each peak that may be the highest, a tangent near it and a mean on it."""
        half, count = _GRIDS.get(self.size, (1.5, 3))
        places = itertools.product(np.linspace(-half, half, count), repeat=self.size)
        survey = [self._tangent(self.pressure.rough(np.sinh(place))) for place in places]
        if not self.size:
            return [(survey[0], survey[0].mean)]
        # The tangents lie below the rate, so a peak is overrated until one is added near it.
        for extra in range(_MOST_EXTRA + 1):
            means, tilts = self._cloud(survey)
            rates = np.array([each.rate(means) for each in survey])
            hopes = np.nan_to_num(self._weigh(means), nan=-np.inf) - rates.max(axis=0)
            best, nearest = hopes.argmax(), survey[rates[:, hopes.argmax()].argmax()]
            doubt = abs((tilts[best] - nearest.point.parameters) @ (means[best] - nearest.mean))
            if doubt < 1e-3 * (abs(nearest.rate(means[best])) + 0.1) or extra == _MOST_EXTRA:
                break
            survey.append(self._tangent(self.pressure.rough(tilts[best])))
        margin = 2 * doubt + nearest.point.error + 3e-3 * (abs(nearest.rate(means[best])) + 0.1)
        starts, left = list[tuple[_Tangent, Array]](), hopes >= hopes[best] - margin
        while left.any() and len(starts) < 3:
            best = np.where(left, hopes, -np.inf).argmax()
            starts.append((survey[rates[:, best].argmax()], means[best]))
            # Another peak is one with a valley between it and this one.
            others = left.nonzero()[0]
            middles = (means[others] + means[best]) / 2
            between = self._weigh(middles) - np.max([each.rate(middles) for each in survey], axis=0)
            left[others] = between < hopes[others] - margin
        return starts

    def _susceptibility(self, tangent: _Tangent) -> Array:
        """A square root of d mean / d tilt. That vanishes in a frozen phase, so it is given a floor."""
        tilt = tangent.point.parameters
        step = 0.02 * (1 + float(np.linalg.norm(tilt)))
        slopes = np.array([self._held(tangent, tilt + move).mean - tangent.mean for move in step * np.eye(self.size)])
        sizes, axes = np.linalg.eigh((slopes + slopes.T) / (2 * step))
        return axes * np.sqrt(np.maximum(sizes, 1e-9 / step**2))

    def _ascend(self, tangent: _Tangent, mean: Array) -> _Peak:
        """Move the tilt until the best mean under the parabola is the tangent's own."""
        from scipy.optimize import minimize  # slow to import, and `rate --at` does without it

        if not self.size:
            return _Peak(float(self._weigh(mean) - tangent.rate(mean)), 0.0, mean, tangent)
        for _ in range(_MOST_STEPS):
            root = self._susceptibility(tangent)

            def loss(z: Array, tangent: _Tangent = tangent, root: Array = root) -> float:
                moved = tangent.mean + root @ z
                return float(np.nan_to_num(tangent.rate(moved) + z @ z / 2 - self._weigh(moved), nan=np.inf))

            start = min(np.linalg.solve(root, mean - tangent.mean), np.zeros(self.size), key=loss)
            simplex = start + 1e-3 * np.eye(self.size + 1, self.size, -1)
            options = {"initial_simplex": simplex, "xatol": 1e-11, "fatol": math.inf, "maxfev": 1500 * self.size}
            found = minimize(loss, start, method="Nelder-Mead", options=options)
            mean, tilt = tangent.mean + root @ found.x, tangent.point.parameters
            peak = _Peak(-float(found.fun), float(found.x @ found.x), mean, tangent)
            if peak.error < 0.1 * self.goal.allowed(peak.value):
                break
            change = np.linalg.solve(root.T, found.x)
            change *= min(1, (0.5 + 2 * float(np.linalg.norm(tilt))) / float(np.linalg.norm(change)))
            if np.linalg.norm(tilt + change) > _STRONGEST:
                raise ComputationError(
                    "the weight pulls the mean to the very edge of its reach, where the rate diverges"
                )
            # Away from where it was chosen, the number of steps may no longer be enough.
            is_far = np.linalg.norm(change) > 0.2 * (1 + np.linalg.norm(tilt))
            tangent = (
                self._tangent(self.pressure.rough(tilt + change)) if is_far else self._held(tangent, tilt + change)
            )
        return peak

    def _exact(self, peak: _Peak) -> _Peak:
        """Climb the whole ladder at a peak's tilt, and follow the peak if that moves it."""
        for _ in range(3):
            tilt = peak.tangent.point.parameters
            # The tolerance is relative to the whole value, not to the rate's part in it.
            floor = 0.5 * self.goal.allowed(peak.value)
            point = self.pressure.at(tilt, name_phase=True, floor=floor, tolerance=min(self.goal.tolerance, 1e-9))
            peak = self._ascend(self._tangent(point), peak.mean)
            if peak.tangent.point is point:
                return peak
        extrapolation = (point.solution.best.value - point.solution.value) / self.case.alpha
        return peak._replace(error=peak.error + point.error + extrapolation)
