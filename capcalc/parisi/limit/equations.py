"""The equations of a path, and Newton's method on them.

The value fixes a path to only half its digits, and not at all near overlap 1. These equations keep their relative
accuracy there. The net force is 0 at the lowest overlap, the replicon is 0 all along a continuum, and across a gap
the force comes back to where it was, with the mean 0.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from capcalc.basics.errors import UnreachableError
from capcalc.numerics.arrays import Array, length
from capcalc.parisi.limit.shape import Shape
from capcalc.parisi.objective import Iterate, Objective
from capcalc.quadrature.resolution import FINE, STANDARD

RESOLUTION = STANDARD._replace(span=FINE.span).without_hessian  # U″ needs finer cells than U does
_NUDGE, _LONGEST, _LEAST_DAMPING = 3e-3, 0.7, 0.2  # steps in the unknowns, which are logarithms
_MOST_STEPS, _MOST_JACOBIANS = 40, 4
_INSTRUCTIVE = 5.0  # a failed step still corrects the Jacobian, unless it makes things this much worse
_PRECISION, _NOISY = 8e-7, 4e-6  # the step at which a solution is found, and below which a failure is only rounding
_UNSOLVED = "the equations of the limiting path could not be solved"
_USABLE = 2e-3  # a step up to this long may remain, and is counted in the errors
_SINGULAR = 1e-10


@dataclass(frozen=True)
class Sample:
    """A shape, evaluated on one of its step paths."""

    shape: Shape
    fineness: int
    at: Iterate
    load_factor: float = 1  # of α, where c scales out and α is an unknown in its place
    doubt: float = 0.0  # the length of the Newton step that remains

    @property
    def value(self) -> float:
        return self.load_factor * self.at.value

    @property
    def replicon(self) -> Array:
        return self.load_factor * (1 + self.at.replicon) - 1

    @property
    def nodes(self) -> list[range]:
        return self.shape.levels(self.fineness)

    @cached_property
    def residuals(self) -> Array:
        """Each is the logarithm of a ratio of the channel's side to the cost's, so that α drops out of differences."""
        shape, cost, rest, path = self.shape, self.at.cost, self.at.rest, self.at.path
        forces, found = np.array((rest.force, -cost.force)), list[Array]()
        layers = np.array((rest.tilt_gradient, -cost.gradient[path.steps + 1 :]))
        for index, levels in enumerate(self.nodes):
            first, last = levels[0], levels[-1]
            found += [forces[:, first] - (forces[:, first - 1] if first else 0)] * shape.is_placed(index)
            found += [*np.column_stack((rest.force_rate, -cost.force_rate))[levels]] if len(levels) > 1 else []
            if shape.is_followed(index):
                found.append(2 * layers[:, last] / path.lengths[last + 1] - forces[:, last])
        found += [forces[:, -1] - (forces[:, -2] if path.steps else 0)] * (shape.has_scale and not shape.reaches_end)
        channel, spins = np.array(found).T
        if not (channel * spins > 0).all():
            raise UnreachableError(_UNSOLVED)
        return np.log(self.load_factor * channel / spins)


def sample(objective: Objective, shape: Shape, fineness: int) -> Sample:
    point, scale = shape.point(fineness), math.exp(shape.log_scale)
    if not objective.is_scale_free:
        point = objective.cost_type.rescaled(point, scale)
    return Sample(shape, fineness, objective.evaluate(point, RESOLUTION), scale if objective.is_scale_free else 1)


class Solver:
    """The Jacobian is taken by differences on the coarsest path, and again only if Broyden's updates fail."""

    def __init__(self, objective: Objective, shape: Shape) -> None:
        self._objective, self._first, self._weights = objective, sample(objective, shape, 1), shape.weights
        self._inverse = self._inverse_jacobian(self._first)  # its rows are weighted
        self.samples = dict[int, Sample]()  # by fineness

    def _inverse_jacobian(self, current: Sample) -> Array:
        shape, fineness, here = current.shape, current.fineness, current.residuals
        nudged = (shape.at(shape.unknowns + step) for step in _NUDGE * np.eye(len(here)))
        jacobian = np.array([sample(self._objective, each, fineness).residuals - here for each in nudged]).T / _NUDGE
        if not (sizes := np.abs(jacobian).max(axis=1)).min() > 0:
            raise UnreachableError(_UNSOLVED)
        return np.asarray(self._weights[:, None] * np.linalg.pinv(jacobian / sizes[:, None], _SINGULAR) / sizes)

    def _tried(self, current: Sample, step: Array) -> Sample | None:
        """The sample after a step, if that shortens the next step."""
        try:
            trial = sample(self._objective, current.shape.at(current.shape.unknowns + step), current.fineness)
            before, after = self._inverse @ current.residuals, self._inverse @ trial.residuals
        except UnreachableError:
            return None
        is_better = length(after) < length(before)
        if is_better or _NOISY < length(after) < _INSTRUCTIVE * length(before):
            step, change = self._weights * step, after - before
            self._inverse = self._inverse + np.outer(step - change, step @ self._inverse) / (step @ change)
        return trial if is_better else None

    def _start(self, fineness: int) -> Sample:
        known = {self._first.fineness: self._first} | self.samples
        if fineness in known:
            return known[fineness]
        *older, old = known.values()
        shape = old.shape
        if older:
            share = (fineness**-2 - old.fineness**-2) / (old.fineness**-2 - older[-1].fineness ** -2)
            shape = shape.at(shape.unknowns + share * (shape.unknowns - older[-1].shape.unknowns))
        return sample(self._objective, shape, fineness)

    def solve(self, fineness: int, precision: float = _PRECISION) -> Sample:
        current, damping, jacobians = self._start(fineness), 1.0, 1
        for _ in range(_MOST_STEPS):
            step = -self._inverse @ current.residuals
            if not (longest := float(np.abs(step).max())) > precision:
                break
            step /= self._weights
            if trial := self._tried(current, step * damping * min(1, _LONGEST / np.abs(step).max())):
                current, damping = trial, min(2 * damping, 1)
            elif (longest < _NOISY and damping < 1) or jacobians == _MOST_JACOBIANS:
                break
            elif (damping := damping / 2) < _LEAST_DAMPING:
                self._inverse = self._inverse_jacobian(current)
                damping, jacobians = 1, jacobians + 1
        if not longest < _USABLE:
            raise UnreachableError(_UNSOLVED)
        self.samples[fineness] = replace(current, doubt=longest)
        return self.samples[fineness]
