"""The free energy with a nonlinear weight on the means of observables: the supremum of weight(y) − I(y).

Each tilt makes one mean typical, and gives the tangent there of the convex rate I. The rate is dear and smooth, while
the weight is cheap and may be neither smooth nor concave. So the weight is maximised, by branch and bound over every
mean that could be reached, against the tangents so far. The next tilt aims at that maximum, until a tangent has it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from capcalc.basics.errors import ComputationError, InputError
from capcalc.commands.of_potentials import Rate
from capcalc.formulas import regularity
from capcalc.formulas.enclosure import enclose
from capcalc.formulas.expression import Expression, Formula
from capcalc.formulas.extremes import highest
from capcalc.formulas.intervals import Interval, point
from capcalc.formulas.tree import ZERO, Node, variable
from capcalc.numerics.arrays import TINY, Array
from capcalc.parisi.outer.maximiser import Point
from capcalc.quantities.gibbs_mean import MeanCeiling
from capcalc.quantities.question import Settings, guarantee
from capcalc.quantities.tilts import STRONGEST, Tilts

_MOST_TANGENTS = 150
_BEAM, _SAMPLES = 3000, 100_000  # boxes that are followed; and those on which a Python function is first sampled
_RANGE_SLACK = 1.001  # the ceiling on a mean comes from samples of its observable
# In units of 1 + the tilt: the step that measures a curvature, how far its parabola is trusted, and the longest move.
_DIFFERENCE, _TRUSTED, _LONGEST = 0.02, 0.1, 2.0
_SOFTER = 1.1  # allows for the error of that curvature
_LEAST_SUSCEPTIBILITY = 1e-9  # it vanishes in a frozen phase
_SETTLED, _SLACK, _LADDER_SHARE = 0.1, 0.01, 0.5  # of the tolerance
_TIGHTEST = 1e-9


class _Tangent(NamedTuple):
    """I(m) ≥ tilt·m + intercept, with equality at `mean`. Near it, I is a parabola with these axes."""

    point: Point
    intercept: float
    mean: Array
    axes: Array
    susceptibilities: Array
    is_exact: bool

    @property
    def tilt(self) -> Array:
        return self.point.parameters

    @property
    def unit(self) -> float:
        return 1 + float(np.linalg.norm(self.tilt))

    def model(self, means: Array) -> tuple[Array, Array]:
        """A bound below on the rate, and its gradient: the parabola, less stiff farther out, and at last straight."""
        along, reach = (means - self.mean) @ self.axes, 2 * _TRUSTED * self.unit / len(self.mean)
        softened = _SOFTER * self.susceptibilities
        pull = np.clip(along / softened, -reach, reach)
        slopes = pull * (1 - np.abs(pull) / (2 * reach))
        bend = softened * pull**2 * (1 / 2 - np.abs(pull) / (6 * reach)) + slopes * (along - softened * pull)
        return means @ self.tilt + self.intercept + bend.sum(axis=-1), self.tilt + slopes @ self.axes.T

    def aim(self, mean: Array) -> Array:
        """The change of tilt that would make a mean typical."""
        return self.axes @ ((mean - self.mean) @ self.axes / self.susceptibilities)


@dataclass(frozen=True)
class WeightedQuestion:
    tilts: Tilts
    weight: Formula
    settings: Settings

    def solve(self) -> Rate:
        return _Search(self).result()


class _Search:
    def __init__(self, question: WeightedQuestion) -> None:
        self.tilts, self.settings = tilts, settings = question.tilts, question.settings
        self.goal = settings.goal(tilts.alpha)
        self.pressure = tilts.maximiser(np.zeros(tilts.size), self.goal)
        self.unwhiten, self.names = np.linalg.pinv(tilts.basis), [f"m{index}" for index in range(tilts.size)]
        means = [
            sum((share * variable(name) for share, name in zip(column, self.names, strict=True)), ZERO) + typical
            for column, typical in zip(self.unwhiten.T.tolist(), tilts.typical.tolist(), strict=True)
        ]
        bound = (
            dict.fromkeys(("y", "y1"), means[0])
            if len(means) == 1
            else {f"y{index}": each for index, each in enumerate(means, 1)}
        )
        self.weight: Node = Expression(question.weight, "weight", list(bound), ["y"] * (len(means) == 1)).tree(**bound)
        self.low, self.high = (
            np.array(
                [
                    side * _RANGE_SLACK * MeanCeiling(tilts.objective(side * axis).marks, tilts.alpha)()
                    for axis in np.eye(tilts.size)
                ]
            )
            for side in (-1, 1)
        )

    def weigh(self, means: Array) -> Array:
        return self.weight(**dict(zip(self.names, np.moveaxis(means, -1, 0), strict=True)))

    def observed(self, mean: Array) -> Array:
        return self.tilts.typical + mean @ self.unwhiten

    def tangent(self, at: Point, is_exact: bool = False) -> _Tangent:
        mean = -self.pressure.gradient(at)
        if not self.weigh(mean) < np.inf:
            where = ", ".join(f"{each:.4g}" for each in self.observed(mean))
            raise InputError(f"the weight is undefined at y = {where}, which the mean can reach", "weight")
        step = _DIFFERENCE * (1 + float(np.linalg.norm(at.parameters)))
        moved = [
            -self.pressure.gradient(self.pressure.held(at.parameters + move, at)) for move in step * np.eye(len(mean))
        ]
        slopes = (np.reshape(moved, (len(mean), len(mean))) - mean) / step
        sizes, axes = np.linalg.eigh((slopes + slopes.T) / 2)
        # Without extrapolation the line lies below the rate, however few the steps.
        intercept = at.value if is_exact else self.pressure.at_own_path(at).value
        return _Tangent(at, intercept, mean, axes, np.maximum(sizes, _LEAST_SUSCEPTIBILITY / step**2), is_exact)

    def exact_tangent(self, tilt: Array, value: float) -> _Tangent:
        # The tolerance is relative to the whole value, not to the rate's part in it.
        goal = self.goal._replace(
            floor=_LADDER_SHARE * self.goal.allowed(value), tolerance=min(self.goal.tolerance, _TIGHTEST)
        )
        return self.tangent(self.pressure.at(tilt, goal), is_exact=True)

    def _weight_bounds(self, low: Array, high: Array, gradient: Array) -> tuple[Array, Array]:
        """The most that weight − gradient·(m − middle) can be on each box, and the weight at its middle."""
        middle, radius = (low + high) / 2, (high - low) / 2
        drift = (np.abs(gradient) * radius).sum(axis=1)
        if self.weight.is_opaque:
            values = np.array(
                [self.weigh(middle + side * radius * axis) for axis in np.eye(len(self.names)) for side in (-1, 1)]
                + [self.weigh(middle)]
            )
            return 2 * np.fmax.reduce(values) - np.fmin.reduce(values) + drift, values[-1]
        bounds = enclose(
            self.weight, {name: Interval(low[:, axis], high[:, axis]) for axis, name in enumerate(self.names)}
        )[self.weight]
        slopes = [bounds.slopes.get(name, point(0)) for name in self.names]
        spread = sum(
            Interval(each.low - gradient[:, axis], each.high - gradient[:, axis]).largest * radius[:, axis]
            for axis, each in enumerate(slopes)
        )
        upper = np.fmin(bounds.value.high + drift, np.where(bounds.may_jump, np.inf, bounds.centre + spread))
        return np.where(np.isnan(bounds.centre) & np.logical_not(bounds.may_jump), -np.inf, upper), bounds.centre

    def maximum(self, tangents: list[_Tangent], slack: float) -> tuple[Array, float]:
        """The best mean against the model of the rate, and by how much it may not be the best."""

        def estimate(low: Array, high: Array) -> tuple[Array, Array]:
            middle = (low + high) / 2
            rates, gradients = map(np.array, zip(*(each.model(middle) for each in tangents), strict=True))
            active = rates.argmax(axis=0), np.arange(len(middle))
            upper, value = self._weight_bounds(low, high, gradients[active])
            # Of two mirror images the positive one is reported.
            return tuple(
                each - rates[active] + 2 * slack * (place.sum(axis=1) > 0)
                for each, place in ((upper, high), (value, middle))
            )

        if not self.names:
            return np.zeros(0), 0
        low, high = _grid(self.low, self.high, _SAMPLES if self.weight.is_opaque else 1)
        found = highest(estimate, low, high, np.zeros(len(low), dtype=np.intp), np.array([slack]), _BEAM)
        return found.places[0], float(found.ceilings[0] - found.values[0]) + 3 * slack

    def next_tilt(self, tangents: list[_Tangent], active: _Tangent, mean: Array) -> Array:
        change = active.aim(mean)
        change *= min(1, _LONGEST * active.unit / float(np.linalg.norm(change)))
        for other in tangents:  # stop halfway to a tilt that is known to overshoot
            apart = other.tilt - active.tilt
            if apart @ (other.mean - mean) > 0 and change @ apart > apart @ apart * (1 - _TRUSTED):
                change *= (apart @ apart) / (change @ apart) / 2
        if np.linalg.norm(active.tilt + change) > STRONGEST:
            raise ComputationError("the weight pulls the mean to the very edge of its reach, where the rate diverges")
        return active.tilt + change

    def result(self) -> Rate:
        tangents, value = [self.tangent(self.pressure.rough(np.zeros(self.tilts.size)))], 0.0
        for _ in range(_MOST_TANGENTS):
            slack = _SLACK * self.goal.allowed(value)
            mean, unexplored = self.maximum(tangents, slack)
            active = max(tangents, key=lambda each: float(each.model(mean)[0])) if self.names else tangents[-1]
            value = float(self.weigh(mean) - (active.model(mean)[0] if self.names else active.intercept))
            doubt, allowed = float(active.aim(mean) @ (mean - active.mean)), self.goal.allowed(value)
            is_settled = doubt < _SETTLED * allowed
            if is_settled and active.is_exact and slack < 2 * _SLACK * allowed:
                return self._result(active, mean, value, doubt + unexplored)
            tilt = active.tilt if is_settled else self.next_tilt(tangents, active, mean)
            is_near = np.linalg.norm(tilt - active.tilt) < _TRUSTED * active.unit
            if is_settled or (is_near and active.is_exact):
                fresh = self.exact_tangent(tilt, value)
            else:
                fresh = self.tangent(self.pressure.held(tilt, active.point) if is_near else self.pressure.rough(tilt))
            # An older parabola that is so near could overrate the rate here, and the new one says all that it did.
            tangents = [each for each in tangents if np.linalg.norm(each.tilt - tilt) > _TRUSTED * fresh.unit] + [fresh]
        raise ComputationError("the search for the best mean under this weight does not settle")

    def _result(self, tangent: _Tangent, mean: Array, value: float, doubt: float) -> Rate:
        tilts, solution = self.tilts, tangent.point.solution
        box = {
            name: Interval(*ends) for name, *ends in zip(self.names, self.low.tolist(), self.high.tolist(), strict=True)
        }
        is_proved = tilts.is_proved() and regularity.is_continuous(self.weight, box)
        error = tilts.alpha * (doubt + tangent.point.error)
        return Rate(
            free_energy=tilts.alpha * value,
            guarantee=guarantee(is_proved, solution.optimal),
            **self.settings.fields(
                solution, error=error, **tilts.fields(tangent.tilt + tangent.aim(mean), self.observed(mean))
            ),
        )


def _grid(low: Array, high: Array, count: int) -> tuple[Array, Array]:
    """About so many equal boxes that fill a box."""
    parts = round(count ** (1 / len(low)))
    corners = np.indices([parts] * len(low)).reshape(len(low), -1).T
    width = (high - low + TINY) / parts
    return low + corners * width, low + (corners + 1) * width
