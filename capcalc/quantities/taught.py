"""A teacher gives labels y = ±1, and y (h + b) must lie in the set.

A shell has one overlap r with the teacher, and one intercept b. Its parameters are atanh r and, in units of
√(1 − r²), how far b lies from its RS optimum.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtr

from capcalc.basics.errors import ComputationError, InputError
from capcalc.basics.spelling import number
from capcalc.channels.base import Channel, ListedChannel, Mark
from capcalc.channels.teacher import Teacher
from capcalc.constraints.closed_set import ClosedSet
from capcalc.formulas.expression import Formula
from capcalc.numerics.arrays import Array
from capcalc.parisi.outer import alignment
from capcalc.parisi.outer.maximiser import Point
from capcalc.parisi.outer.roots import root_between
from capcalc.parisi.priors.base import Prior
from capcalc.parisi.search.steering import GRID_SPACING
from capcalc.potentials.penalties import SetPotential
from capcalc.quadrature.rules import normal_density
from capcalc.quantities.family import Family

_ROOM = 1e-9
_FROZEN_DEPTH = 5.0  # past it fewer than one spin in 20,000 differs from the teacher's
_FARTHEST_BIAS, _LOCATED, _ON_THE_WALL = 40.0, 1e-13, 1e-12


@dataclass(frozen=True)
class Taught(Family):
    closed: ClosedSet
    prior: Prior
    formula: Formula
    has_intercept: bool

    @property
    def spins(self) -> str:
        return self.prior.name

    @cached_property
    def teacher(self) -> Teacher:
        teacher, closed = Teacher(self.formula, "tanh(y)*x"), self.closed
        if teacher.first_rule or not set(teacher.atoms) <= {-1, 1}:
            raise InputError("the teacher's labels must be 1 or -1, as those of sign(g+0.5*noise) are", "teacher")
        if len(teacher.directions) > 1 or closed.period:
            raise InputError("hard constraints take a teacher of one direction, and no square wave", "teacher")
        if self.has_intercept and not (closed.is_half_space and closed.intervals[0][1] == math.inf):
            raise InputError("an intercept needs a half-space h ≥ margin", "intercept")
        return teacher

    def _allowed(self, label: float, bias: float) -> ClosedSet:
        """For h."""
        ends = (sorted(label * end - bias for end in pair) for pair in self.closed.intervals)
        return ClosedSet.union((lower, upper) for lower, upper in ends)

    def _perfect_student(self, room: float) -> tuple[float, float] | None:
        """r = ±1 and an intercept with which every pattern is met, if there are any."""
        margin = self.closed.intervals[0][0]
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
        overlap, margin = math.tanh(parameters[0]), self.closed.intervals[0][0]

        def pull(bias: float) -> float:
            parts = self._shortfalls(overlap, margin, bias)
            return sum(y * weights @ (z * ndtr(z) + normal_density(z)) for y, weights, z in parts)

        if not self.has_intercept:
            return overlap, 0
        best = root_between(pull, -_FARTHEST_BIAS, _FARTHEST_BIAS, _LOCATED)
        return overlap, best + parameters[1] / math.cosh(parameters[0])

    def _shell_of(self, overlap: float, bias: float) -> tuple[Prior, Channel]:
        starts = self.teacher.starts(0, overlap)
        marks = tuple(Mark(chance, SetPotential(self._allowed(y, bias)), start) for y, chance, start in starts)
        return self.prior.aligned(overlap), ListedChannel(marks)

    def shell(self, parameters: Array) -> tuple[Prior, Channel]:
        return self._shell_of(*self._student(parameters))

    def shell_in(self, record: Mapping[str, Any]) -> tuple[Prior, Channel]:
        if not abs(overlap := number(record.get("r"), "r")) < 1:
            raise InputError("with r = ±1 there is no path to check", "r")
        return self._shell_of(overlap, number(record.get("bias"), "bias") if self.has_intercept else 0)

    @property
    def _depths(self) -> Array:
        return alignment.DEPTHS[(_FROZEN_DEPTH if self.prior.is_discrete else math.inf) > alignment.DEPTHS]

    def _at_depth(self, depth: float) -> Array:
        return np.array([depth] + [0] * self.has_intercept, float)

    def grid(self) -> list[Array]:
        return [self._at_depth(depth) for depth in (0, *self._depths, *-self._depths)]

    def inside(self, parameters: Array) -> Array:
        return alignment.inside(parameters)

    def _student_fields(self, overlap: float, bias: float) -> dict[str, Any]:
        if abs(overlap) < 1:
            wrong = sum(weights @ ndtr(z) for _, weights, z in self._shortfalls(overlap, 0, bias))
        else:
            wrong = 0 if self.closed.intervals[0][0] >= 0 else math.nan
        return {"r": float(overlap), "bias": bias if self.has_intercept else math.nan, "test_error": float(wrong)}

    def fields(self, best: Point) -> dict[str, Any]:
        if abs(best.parameters[0]) > self._depths[-1] - GRID_SPACING:
            raise ComputationError("the best student is too close to the teacher to be told from it")
        error = best.error + alignment.SAMPLE_ERROR * abs(best.value)
        return self._student_fields(*self._student(best.parameters)) | {"error": error}

    @cached_property
    def _with_room(self) -> tuple[float, float] | None:
        """A discrete teacher with no room to spare is one isolated solution: the capacity is where the others end."""
        return self._perfect_student(_ROOM * self.prior.is_discrete)

    @property
    def why_infinite(self) -> str | None:
        if self._with_room and self.teacher.has_noise:
            raise ComputationError(
                "the teacher breaks no constraint that can be seen: the capacity is huge or infinite"
            )
        return "the teacher itself meets every constraint" if self._with_room else None

    def fields_if_infinite(self) -> dict[str, Any]:
        assert self._with_room
        return self._student_fields(*self._with_room)

    def shell_with_solutions(self, alpha: float) -> Array:
        assert self._with_room
        if self.has_intercept and len(self.teacher.atoms) == 1:
            raise InputError("every label is the same, so the best intercept is infinite", "teacher")
        return self._at_depth(self._with_room[0] * min(math.log1p(alpha) + 1, self._depths[-1]))

    def entropy_above_capacity(self) -> dict[str, Any]:
        if (alone := self._perfect_student(0)) is None:
            return super().entropy_above_capacity()
        return {"entropy": 0.0, "message": "the teacher is the only solution left", **self._student_fields(*alone)}

    def require_shown(self, show: str | None) -> None:
        if show == "fields":
            raise InputError("the law of the projections is not shown for a teacher", "show")
