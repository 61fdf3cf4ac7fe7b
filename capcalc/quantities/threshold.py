"""The inverse question: for which parameter of a named set is the capacity a given load?"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

import numpy as np

from capcalc.channels.sets import SetChannel
from capcalc.commands.declaration import ABSOLUTE_SHARE
from capcalc.commands.of_sets import Threshold
from capcalc.commands.results import Results
from capcalc.constraints.closed_set import ClosedSet
from capcalc.constraints.named import FAMILIES
from capcalc.numerics.arrays import TINY
from capcalc.parisi.objective import Objective
from capcalc.parisi.outer.roots import root_between
from capcalc.parisi.search.goal import Goal, Solution
from capcalc.quantities.constraint import Solvable
from capcalc.quantities.question import NAMING_TOLERANCE, Settings

_ROUGH = 1e-3
_SURE = (_ROUGH, 1e-6, 1e-9)  # tolerances at which a sign is tried
_CAPACITY_TOLERANCES = (2e-10, 1e-4)
_GRID = (0.25, 12)  # where a capacity that is not monotone may first turn, and the points from there on
_AT_TURN, _LOCATED = 1e-7, 1e-5
_DIFFERENCE, _LEAST_SIZE = 1e-4, 0.01
_MOST_NEWTON_STEPS = 12
_NEAR = 0.01  # a step on rough capacities after which exact ones are worth their cost
_SLOPE_DOUBT, _BEND, _STEP_SHARE = 1e-3, 5.0, 0.3


def _size(parameter: float) -> float:
    return min(max(abs(parameter), _LEAST_SIZE), 1)


@dataclass(frozen=True)
class ThresholdQuestion:
    constraint: Callable[[ClosedSet], Solvable]
    set: str
    alpha: float
    settings: Settings

    def solve(self) -> Results[Threshold]:
        search = _Search(self)
        rows = search.roots() or [search.no_root()]
        return Results(replace(row, part=index + 1, parts=len(rows)) for index, row in enumerate(rows))


class _Search:
    def __init__(self, question: ThresholdQuestion) -> None:
        self.question, self.family, self.alpha = question, FAMILIES[question.set], question.alpha
        self.solve = cache(self._solve)

    def constraint(self, parameter: float) -> Solvable:
        return self.question.constraint(self.family.build(float(parameter)))

    def _solve(self, parameter: float, tolerance: float, name_phase: bool = False) -> Solution:
        goal = Goal(self.question.settings.most_steps, tolerance, name_phase=name_phase)
        return self.constraint(parameter).capacity(goal._replace(naming_factor=NAMING_TOLERANCE / tolerance))

    def excess(self, parameter: float, tolerance: float = _ROUGH) -> float:
        """log(capacity / alpha)."""
        return math.log(self.solve(parameter, tolerance).value / self.alpha)

    def sure_excess(self, parameter: float) -> float:
        """The excess with the right sign, or 0 if its error leaves the sign open."""
        for tolerance in _SURE:
            solution = self.solve(parameter, tolerance)
            if abs(solution.value - self.alpha) > 2 * solution.error:
                return self.excess(parameter, tolerance)
        return 0

    def slope(self, parameter: float, tolerance: float, name_phase: bool = False) -> float:
        """Of the excess. The path is optimal, so it can be held fixed."""
        step, best = _DIFFERENCE * _size(parameter), self.solve(parameter, tolerance, name_phase).best
        walls = (SetChannel(self.family.build(parameter + side * step)) for side in (-1, 1))
        below, above = (Objective(replace(best.objective.model, channel=wall)).value_at(best) for wall in walls)
        return math.log(above / below) / (2 * step)

    def turns(self, points: list[float]) -> list[float]:
        """Two roots can hide between grid points, on either side of a peak or a trough."""
        found, values = [], [self.excess(point) for point in points]
        for index in range(1, len(points) - 1):
            before, at, after = values[index - 1 : index + 2]
            side = math.copysign(1, at)
            if side * at < min(side * before, side * after) and abs(at) < abs(before - at) + abs(after - at):
                found += [
                    root_between(lambda point: self.slope(point, _AT_TURN), low, high, _LOCATED)
                    for low, high in pairwise(points[index - 1 : index + 2])
                    if self.slope(low, _AT_TURN) * self.slope(high, _AT_TURN) < 0
                ]
        return found

    def roots(self) -> list[Threshold]:
        lowest, highest, *_ = self.family.range

        @cache
        def symmetric_excess(parameter: float) -> float:
            return math.log(self.constraint(parameter).capacity(Goal(0, _ROUGH, name_phase=False)).value / self.alpha)

        # The RS root is cheap and near. Only if the true one seems to lie at an end does the ladder look at the ends.
        if self.family.is_nested and symmetric_excess(lowest) * symmetric_excess(highest) < 0:
            found = self.root(root_between(symmetric_excess, lowest, highest, _LOCATED), lowest, highest)
            if lowest < found.parameter < highest and found.error < _ROUGH:
                return [found]
        return [self.root(self._rough_root(low, high), low, high) for low, high in self.brackets()]

    def _rough_root(self, low: float, high: float) -> float:
        def rough(parameter: float) -> float:
            return self.sure_excess(parameter) if parameter in (low, high) else self.excess(parameter)

        return low if low == high else root_between(rough, low, high, _LOCATED * min(abs(low), 1))

    def brackets(self) -> list[tuple[float, float]]:
        """Intervals that hold one root each. A root at a point of the grid has an interval of no length."""
        lowest, highest, *_ = self.family.range
        points = [lowest, 1, highest]
        if not self.family.is_nested:
            points = [lowest, *np.geomspace(_GRID[0], highest, _GRID[1])[:-1].tolist(), highest]
            points = sorted(points + self.turns(points))
        signs = [self.sure_excess(point) for point in points]
        found = [
            ends for ends, (before, after) in zip(pairwise(points), pairwise(signs), strict=True) if before * after < 0
        ]
        touching = [index for index, sign in enumerate(signs) if sign == 0 and (index == 0 or signs[index - 1] != 0)]
        return sorted(found + [(points[index], points[index]) for index in touching])

    def _newton(self, parameter: float, tolerance: float, name_phase: bool) -> tuple[Solution, float, float]:
        """The capacity, the slope of the excess, and the step to the root."""
        solution, slope = self.solve(parameter, tolerance, name_phase), self.slope(parameter, tolerance, name_phase)
        return solution, slope, -math.log(solution.value / self.alpha) / slope if slope else math.inf

    def root(self, parameter: float, low: float, high: float) -> Threshold:
        settings = self.question.settings
        for _ in range(_MOST_NEWTON_STEPS):
            _, slope, step = self._newton(parameter, _ROUGH, False)
            parameter, before = min(max(parameter + step, low), high), parameter
            if abs(parameter - before) < _NEAR * _size(parameter):
                break
        for _ in range(_MOST_NEWTON_STEPS):  # with the capacity only as exact as the root needs it
            allowed = settings.tol * max(abs(parameter), ABSOLUTE_SHARE)
            solution, slope, step = self._newton(
                parameter, float(np.clip(allowed * abs(slope) / 2, *_CAPACITY_TOLERANCES)), True
            )
            doubt = solution.error / solution.value / abs(slope) if slope else math.inf
            # The slope is that of a path that is not quite the limit, and it changes along the step.
            miss = abs(step) * (_SLOPE_DOUBT + _BEND * abs(step) / _size(parameter)) / min(abs(slope) + TINY, 1)
            moved = min(max(parameter + step, low), high)
            if miss <= max(_STEP_SHARE * allowed, doubt / 2) or abs(step) <= doubt or moved == parameter:
                break
            parameter = moved
        # An upper bound on a rising capacity reaches the load too soon.
        guarantee = self.constraint(moved).guarantee(solution.optimal)
        error = doubt + min(miss, abs(step)) + abs(parameter + step - moved)
        return Threshold(
            parameter=float(moved),
            parameter_name=self.family.parameter,
            guarantee="lower-bound" if guarantee == "upper-bound" and slope > 0 else guarantee,
            **settings.fields(solution, error=min(error, self.family.range.highest - self.family.range.lowest)),
        )

    def no_root(self) -> Threshold:
        name, (lowest, highest, *_) = self.family.parameter, self.family.range
        side = "below" if self.sure_excess(highest) < 0 else "above"
        message = f"the capacity stays {side} {self.alpha:g} for {name} from {lowest:g} to {highest:g}"
        return Threshold(parameter_name=name, status="no-root", message=message)
