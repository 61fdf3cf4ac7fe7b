"""Projection pursuit with labels: the search over the overlap r with the teacher, in one dimension or two."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from capcalc.channels.base import Mark, Rule
from capcalc.channels.teacher import TaughtChannel, Teacher
from capcalc.commands.of_potentials import Pursuit
from capcalc.numerics.arrays import TINY, Array, length
from capcalc.parisi.objective import Budget, Objective
from capcalc.parisi.outer.alignment import DEPTHS, SAMPLE_ERROR, STEEPEST, inside
from capcalc.parisi.outer.averaging import averaged, is_settled, refined, with_rule_for
from capcalc.parisi.outer.maximiser import Maximiser, Peak, Point, highest_of
from capcalc.parisi.search import steering
from capcalc.parisi.search.goal import Goal, Satisfied, Solution
from capcalc.parisi.search.satisfiability import ceiling_of, climb_cold, summit_depth
from capcalc.quantities.ground_state import SATISFIABLE, cold_fields
from capcalc.quantities.pursuit import pursuit_model
from capcalc.quantities.question import Settings, guarantee

_APART_IN_PLANE = 1.05
_RINGS = ((0.75, 8), (1.6, 16))
_RIM, _RIM_WITH_NOISE, _RAYS = 96, 16, 3  # directions in which the score at |r| = 1 is found, and those then followed
_PROBING_DEPTH = 1.0
_RULE_SHARES = (steering.COARSE_RULE, steering.COARSE_RULE / 4, steering.RULE_SHARE)
_NEAR_CEILING = 1e-3  # beyond this share of the score's spread the first rule tells that the ceiling is not reached
_ALIGNED = {"phase": "RS", "steps": 0, "q_min": 1.0, "q_max": 1.0}


def _along(parameters: Array) -> tuple[float, float]:
    """The angle of a direction of the teacher, and the depth along it."""
    if len(parameters) == 1:
        return 0, float(parameters[0])
    return round(math.atan2(parameters[1], parameters[0]), 10), length(parameters)


def _direction(angle: float) -> Array:
    return np.array([math.cos(angle), math.sin(angle)])


@dataclass(frozen=True)
class _Aligned:
    """The total score of a student that lies in the teacher's own space."""

    direction: Array
    value: float
    error: float


@dataclass(frozen=True)
class SupervisedQuestion:
    teacher: Teacher
    alpha: float
    settings: Settings

    def solve(self) -> Pursuit:
        value, error, overlap, found = _Search(self).best()
        fields = cold_fields(found, self.settings) if found else _ALIGNED
        if isinstance(found, Satisfied):
            fields["message"] = SATISFIABLE + ", for a range of r"
        return Pursuit(
            maximum=value / self.alpha,
            guarantee=guarantee(self.teacher.is_bounded_and_continuous(), found is None or found.optimal),
            **fields | self._components(overlap) | {"error": error / self.alpha},
        )

    def _components(self, overlap: Array) -> dict[str, Any]:
        parts = dict(zip(self.teacher.directions, overlap.tolist(), strict=True))
        return (
            {"r": parts["g"]}
            if "g" in parts
            else {"r": length(overlap), "r1": parts.get("g1", 0.0), "r2": parts.get("g2", 0.0)}
        )


class _Search:
    def __init__(self, question: SupervisedQuestion) -> None:
        self.teacher, self.alpha, self.goal = (
            question.teacher,
            question.alpha,
            question.settings.goal(1 / question.alpha),
        )
        self.budget, self.size = Budget(steering.TEACHER_WORK), len(question.teacher.directions)

    def objective(self, parameters: Array, rule: Rule | None = None) -> Objective:
        angle, depth = _along(parameters)
        return Objective(
            pursuit_model(TaughtChannel(self.teacher, angle, math.tanh(depth)), self.alpha), rule, self.budget
        )

    def maximiser(self, rule: Rule | None, goal: Goal) -> Maximiser:
        return Maximiser(lambda parameters: self.objective(parameters, rule), goal, solve=climb_cold, inside=inside)

    def aligned(self, direction: Array, is_exact: bool = True) -> _Aligned:
        angle, side = _along(direction)
        value, error = self.teacher.aligned_score(angle, round(side), is_exact)
        return _Aligned(direction, self.alpha * value, self.alpha * error)

    def ceiling(self, near: float | None = None) -> tuple[float, float]:
        """The total if every sample had its best score, and its error. It is ∞ if it is far above the value `near`."""
        objective = self.objective(np.zeros(self.size))
        depth = summit_depth(objective, self.goal)

        def share(marks: Sequence[Mark]) -> float:
            return self.alpha * ceiling_of(marks, depth)

        if (value := share(objective.marks)) == math.inf or (
            near is not None and value - near > _NEAR_CEILING * self.spread(objective)
        ):
            return math.inf, 0
        _, change, error = refined(
            objective.model.channel, objective.rule, share, steering.RULE_SHARE * self.goal.allowed(value)
        )
        return value + change, error + self.alpha * depth + SAMPLE_ERROR * abs(value)

    def spread(self, objective: Objective) -> float:
        return self.alpha * sum(mark.probability * math.sqrt(mark.potential.variance) for mark in objective.marks)

    def rim(self) -> list[_Aligned]:
        """The best directions at |r| = 1, the highest first."""
        if self.size == 1:
            found = [self.aligned(np.array([side])) for side in (1, -1)]
            return found[:: -1 if found[1].value - found[0].value > found[0].error + found[1].error else 1]
        count = _RIM_WITH_NOISE if self.teacher.has_noise else _RIM
        found = [self.aligned(_direction(math.tau * index / count), is_exact=False) for index in range(count)]
        tops = [
            each
            for index, each in enumerate(found)
            if each.value >= max(found[index - 1].value, found[index + 1 - count].value)
        ]
        return [self.aligned(each.direction) for each in sorted(tops, key=lambda each: -each.value)[:_RAYS]]

    def peaks(self, rim: list[_Aligned]) -> list[Peak]:
        rays = [
            depth * each.direction
            for each in rim
            for depth in DEPTHS
            if self.size == 1 or depth > _RINGS[-1][0] + steering.GRID_SPACING / 2
        ]
        rings = [
            depth * _direction(math.tau * index / count)
            for depth, count in _RINGS * (self.size - 1)
            for index in range(count)
        ]
        probe = self.maximiser(None, self.goal).at(_PROBING_DEPTH * rim[0].direction, self.goal.rough.symmetric)
        rule = None if probe.is_satisfied else with_rule_for(probe.solution.best, self.goal.rough, 1).rule
        return self.maximiser(rule, self.goal).peaks(
            [np.zeros(self.size), *rings, *rays], steering.NEIGHBOURS if self.size == 1 else _APART_IN_PLANE
        )

    def refine(self, best: Point) -> Point:
        """The rule for the labels is chosen at the best overlap, which then may move."""
        for share in _RULE_SHARES:
            if best.is_satisfied:
                return best
            rule = with_rule_for(best.solution.best, self.goal, share).rule
            maximiser = self.maximiser(rule, self.goal.tightened(steering.LADDER_SHARE))
            best = maximiser.ascend(maximiser.rough(best.parameters) if rule else best, steering.FIRST_OUTER_STEP)
            if best.is_satisfied:
                return best
            if is_settled(best.solution, found := averaged(best.solution, self.goal), self.goal):
                break
        error = best.error + found.error - best.solution.error + SAMPLE_ERROR * abs(best.value)
        # Each cell of labels has samples of its own, so the sum of their probabilities tests them.
        objective = found.best.objective
        lost = abs(math.fsum(mark.probability for mark in objective.marks) - 1)
        error += lost * (abs(best.value) + self.spread(objective))
        if length(best.parameters) > STEEPEST - steering.GRID_SPACING / 100:
            # The value is concave in √(1 − r²) here, so its tangent bounds what lies between this r and 1.
            error += max(float(maximiser.gradient(best) @ best.parameters) / STEEPEST, 0)
        return Point(best.parameters, best.value + found.value - best.solution.value, error, found)

    def best(self) -> tuple[float, float, Array, Solution | Satisfied | None]:
        """The maximum of (1/d) Σ score, its error, the overlap, and what was found there, unless |r| = 1."""
        edge = (rim := self.rim())[0]
        ceiling, ceiling_error = self.ceiling(edge.value)
        if ceiling - edge.value <= steering.OUTER_SETTLED * self.goal.allowed(
            edge.value
        ):  # the teacher scores perfectly
            return edge.value, edge.error + ceiling_error + abs(ceiling - edge.value), edge.direction, None
        points = highest_of(self.peaks(rim), self.refine, edge.value - edge.error)
        best = max(
            points,
            key=lambda each: (each.is_satisfied, each.value + each.error * np.sign(each.parameters[0])),
            default=None,
        )
        if best and best.is_satisfied:
            return *self.ceiling(), _overlap(best.parameters), best.inner
        if best and length(best.parameters) > STEEPEST / 2:
            edge = max(
                edge, self.aligned(best.parameters / length(best.parameters)), key=lambda each: each.value - each.error
            )
        highest = min(max((each.value + each.error for each in points), default=-math.inf), ceiling + ceiling_error)
        if best is None or edge.value >= best.value:
            return edge.value, max(edge.error, highest - edge.value), edge.direction, None
        return best.value, max(best.error, highest - best.value), _overlap(best.parameters), best.inner


def _overlap(parameters: Array) -> Array:
    depth = length(parameters) + TINY
    return parameters * math.tanh(depth) / depth
