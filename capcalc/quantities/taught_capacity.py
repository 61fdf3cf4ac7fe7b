"""The capacity when a teacher gives labels y = ±1, and y (h + b) must lie in the set.

It is the greatest, over the overlap r with the teacher and the intercept b, of the least ratio. The parameters of the
search are atanh r and, in units of √(1 − r²), how far b lies from its RS optimum.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtr

from capcalc.basics.errors import ComputationError, InputError
from capcalc.channels.base import ListedChannel, Mark
from capcalc.channels.teacher import Teacher
from capcalc.commands.of_sets import Capacity
from capcalc.constraints.closed_set import ClosedSet
from capcalc.formulas.expression import Formula
from capcalc.numerics.arrays import Array
from capcalc.parisi.objective import Budget, Objective
from capcalc.parisi.outer.maximiser import Maximiser, highest_of
from capcalc.parisi.outer.roots import root_between
from capcalc.parisi.search import steering
from capcalc.potentials.penalties import SetPotential
from capcalc.quadrature.rules import normal_density
from capcalc.quantities.constraint import Constraint
from capcalc.quantities.question import Settings, Statement, Verifiable

_STEEPEST, _SPACING, _APART, _FIRST_STEP = 9.0, 0.6, 0.65, 0.2  # in atanh r
_DEPTHS = np.linspace(0, _STEEPEST, round(_STEEPEST / _SPACING) + 1)[1:]
_ROOM = 1e-9
_FROZEN_DEPTH = 5.0  # past it fewer than one spin in 20,000 differs from the teacher's
_FARTHEST_BIAS, _LOCATED, _ON_THE_WALL = 40.0, 1e-13, 1e-12
_SAMPLE_ERROR = 3e-10  # relative: what the rule for the teacher's Gaussians may miss


@dataclass(frozen=True)
class TaughtCapacityQuestion(Verifiable):
    constraint: Constraint
    formula: Formula
    has_intercept: bool
    settings: Settings

    def statement(self, record: Mapping[str, Any]) -> Statement:
        raise InputError("verify cannot check a capacity with a teacher", "teacher")

    @cached_property
    def teacher(self) -> Teacher:
        teacher, closed = Teacher(self.formula, "tanh(y)*x"), self.constraint.closed
        if teacher.first_rule or not set(teacher.atoms) <= {-1, 1}:
            raise InputError("the teacher's labels must be 1 or -1, as those of sign(g+0.5*noise) are", "teacher")
        if len(teacher.directions) > 1 or closed.period or not self.constraint.prior.correlation.is_linear:
            raise InputError(
                "a capacity takes a teacher of one direction, with no square wave or activation", "teacher"
            )
        if self.has_intercept and not (closed.is_half_space and closed.intervals[0][1] == math.inf):
            raise InputError("an intercept needs a half-space h ≥ margin", "intercept")
        if self.settings.show == "fields":
            raise InputError("the law of the projections is not shown for a teacher", "show")
        return teacher

    def _allowed(self, label: float, bias: float) -> ClosedSet:
        """For h."""
        ends = (sorted(label * end - bias for end in pair) for pair in self.constraint.closed.intervals)
        return ClosedSet.union((lower, upper) for lower, upper in ends)

    def _perfect_student(self) -> tuple[float, float] | None:
        """r = ±1 and an intercept with which every pattern is met, if there are any."""
        # A discrete teacher with no room to spare is one isolated solution, and the capacity is where the others end.
        margin, room = self.constraint.closed.intervals[0][0], _ROOM * self.constraint.prior.is_discrete
        for side in (1, -1):
            spans = [
                (y, sorted((side * (ends[0] - room), side * (ends[1] + room)))) for y, ends in self.teacher.supports()
            ]
            least = max((margin - lower for y, (lower, _) in spans if y > 0), default=-_FARTHEST_BIAS)
            bias = least if self.has_intercept else 0
            if all(
                any(
                    low - _ON_THE_WALL <= lower and upper <= high + _ON_THE_WALL
                    for low, high in self._allowed(y, bias).intervals
                )
                for y, (lower, upper) in spans
            ):
                return side, bias
        return None

    def _shortfalls(self, overlap: float, margin: float, bias: float) -> list[tuple[float, Array, Array]]:
        """For each label: weights, and how far y (r g + b) lies below a margin, in units of √(1 − r²)."""
        deviation, found = math.sqrt(1 - overlap**2), list[tuple[float, Array, Array]]()
        for y, probability, start in self.teacher.starts(0, overlap):
            x, weights = start.rule(np.array([y * margin - bias]), np.array([deviation]))
            found.append((y, probability * weights, (margin - y * (x + bias)) / deviation))
        return found

    def _student(self, parameters: Array) -> tuple[float, float]:
        """r and b."""
        overlap, margin = math.tanh(parameters[0]), self.constraint.closed.intervals[0][0]

        def pull(bias: float) -> float:
            parts = self._shortfalls(overlap, margin, bias)
            return sum(y * weights @ (z * ndtr(z) + normal_density(z)) for y, weights, z in parts)

        if not self.has_intercept:
            return overlap, 0
        best = root_between(pull, -_FARTHEST_BIAS, _FARTHEST_BIAS, _LOCATED)
        return overlap, best + parameters[1] / math.cosh(parameters[0])

    def _objective(self, parameters: Array, budget: Budget) -> Objective:
        overlap, bias = self._student(parameters)
        starts = self.teacher.starts(0, overlap)
        marks = tuple(Mark(chance, SetPotential(self._allowed(y, bias)), start) for y, chance, start in starts)
        model = replace(self.constraint.ratio(), prior=self.constraint.prior.aligned(overlap))
        return Objective(replace(model, channel=ListedChannel(marks)), (), budget)

    def _student_fields(self, overlap: float, bias: float) -> dict[str, Any]:
        return {"r": overlap, "bias": bias if self.has_intercept else math.nan, "guarantee": "prediction"}

    def solve(self) -> Capacity:
        is_discrete = self.constraint.prior.is_discrete
        if perfect := self._perfect_student():
            if self.teacher.has_noise:
                raise ComputationError(
                    "the teacher breaks no constraint that can be seen: the capacity is huge or infinite"
                )
            reason = "the teacher itself meets every constraint"
            return Capacity(capacity=math.inf, error=0.0, message=reason, **self._student_fields(*perfect))
        budget, goal = Budget(steering.TEACHER_WORK), self.settings.relative_goal.tightened(steering.LADDER_SHARE)
        maximiser = Maximiser(lambda parameters: self._objective(parameters, budget), goal, inside=_inside)
        depths = _DEPTHS[_DEPTHS < _FROZEN_DEPTH] if is_discrete else _DEPTHS
        grid = (np.array([depth] + [0] * self.has_intercept, float) for depth in (0, *depths, *-depths))
        points = highest_of(maximiser.peaks(grid, _APART), lambda point: maximiser.ascend(point, _FIRST_STEP))
        best = max(points, key=lambda each: each.value)
        if abs(best.parameters[0]) > depths[-1] - _SPACING:
            raise ComputationError("the best student is too close to the teacher to be told from it")
        overlap, bias = self._student(best.parameters)
        error = max(each.value + each.error for each in points) - best.value + _SAMPLE_ERROR * best.value
        return Capacity(
            capacity=best.value,
            test_error=float(sum(weights @ ndtr(z) for _, weights, z in self._shortfalls(overlap, 0, bias))),
            **self.settings.fields(best.solution, error=error, **self._student_fields(overlap, bias)),
        )


def _inside(parameters: Array) -> Array:
    return np.clip(parameters, -_STEEPEST, _STEEPEST)
