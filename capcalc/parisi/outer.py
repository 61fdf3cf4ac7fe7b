"""The one search over a parameter outside the path: a radius, an overlap with a teacher, or a tilt.

It maximises offset(p) + factor × (the ladder's minimum for problem(p)). Since the path is optimal, the gradient in p
needs the path held fixed, and no new descent.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from capcalc.arrays import Array
from capcalc.errors import ComputationError, ExhaustedError
from capcalc.parisi.ladder import Goal, Solution, climb
from capcalc.parisi.path import Path
from capcalc.parisi.problem import Problem

_DIFFERENCE = 1e-4
_MOST_STEPS = 100
MOST_WORK = 8e8  # for all the climbs of one search


class Point(NamedTuple):
    parameters: Array
    value: float
    error: float
    solution: Solution


@dataclass
class Landscape:
    """The parameters should be scaled so that 1 is a long step."""

    problem: Callable[[Array], Problem]
    offset: Callable[[Array], float]
    factor: float
    goal: Goal  # for the whole objective

    def at(self, parameters: Array, warm: Sequence[Path] = (), **changes: Any) -> Point:
        offset = self.offset(parameters)
        goal = self.goal._replace(**{"name_phase": False, **changes})
        solution = climb(
            self.problem(parameters),
            goal._replace(shift=offset / self.factor, floor=goal.floor / abs(self.factor)),
            warm,
        )
        return Point(parameters, offset + self.factor * solution.value, abs(self.factor) * solution.error, solution)

    def rough(self, parameters: Array, warm: Sequence[Path] = ()) -> Point:
        return self.at(parameters, warm, tolerance=max(self.goal.tolerance, 1e-3), floor=max(self.goal.floor, 1e-5))

    def gradient(self, point: Point) -> Array:
        best, slopes = point.solution.best, []
        for step in _DIFFERENCE * np.eye(len(point.parameters)):
            below, above = (
                self.offset(moved) + self.factor * self.problem(moved).value_at(best)
                for moved in (point.parameters - step, point.parameters + step)
            )
            slopes.append((above - below) / (2 * _DIFFERENCE))
        return np.array(slopes)

    def peaks(
        self, grid: Iterable[Array], apart: float, ceiling: Callable[[Array], float] = lambda _: math.inf
    ) -> list[Point]:
        """The points of a grid that beat all their neighbours within `apart`, and may lead to the global maximum.

        The RS value bounds each point from above, so the ladder is climbed only where that is high enough.
        """
        bounds: list[Point] = []
        known: list[Point] = []
        best = -math.inf
        for parameters in grid:
            if ceiling(parameters) > best:
                bounds.append(self.at(parameters, bounds[-1].solution.warm if bounds else (), rsb=0, tolerance=1e-3))
                if not known:
                    known.append(self.rough(parameters))
                    best = known[0].value
        for bound in sorted(bounds, key=lambda each: -each.value):
            # Between grid points the objective can rise by about as much as it falls from one to the next.
            near = [each.value for each in bounds if _distance(each, bound) <= apart]
            is_peak = bound.value >= max(near)
            if bound.value + is_peak * 0.25 * (bound.value - min(near)) >= best and bound is not bounds[0]:
                known.append(self.rough(bound.parameters))
                best = max(best, known[-1].value)
        found = [
            each
            for each in known
            if all(each.value >= other.value for other in known if _distance(each, other) <= apart)
        ]
        return sorted(found, key=lambda each: -each.value)[:3]

    def ascend(
        self,
        start: Point,
        radius: float,
        limit: Callable[[Point], bool] = lambda _: False,
        inside: Callable[[Array], Array] = lambda p: p,
    ) -> Point:
        """Quasi-Newton ascent from a rough point to the tolerance, unless a point meets `limit` first.

        The number of steps is held while the parameters move, so that the objective is smooth.
        """
        inverse: Array | None = None
        for exact in (False, True, True):
            point, inverse, shortfall = self._ascend_smoothly(start, radius, inverse, limit, inside)
            if limit(point):
                return point
            gain = point.value - self._at_path(start) + shortfall
            if exact and gain < 0.1 * self.goal.allowed(start.value):
                return start._replace(value=start.value + gain, error=start.error + 1.5 * abs(gain))
            start = self.at(point.parameters, **self.goal.tightened(0.8)._replace(name_phase=True)._asdict())
        return start._replace(error=start.error + 3 * shortfall + self._unfinished(start, inverse))

    def _at_path(self, point: Point) -> float:
        """The objective at the point's path, without extrapolation."""
        return self.offset(point.parameters) + self.factor * point.solution.best.value

    def _unfinished(self, point: Point, inverse: Array | None) -> float:
        gradient = self.gradient(point)
        return math.inf if inverse is None else float(gradient @ inverse @ gradient)

    def _ascend_smoothly(
        self,
        start: Point,
        radius: float,
        inverse: Array | None,
        limit: Callable[[Point], bool],
        inside: Callable[[Array], Array],
    ) -> tuple[Point, Array | None, float]:
        steps = start.solution.best.path.steps
        point = start._replace(value=self._at_path(start))
        gradient, travelled = self.gradient(point), 0.0
        for _ in range(_MOST_STEPS):
            noise = abs(self.factor) * point.solution.best.noise
            step = gradient * radius / (np.linalg.norm(gradient) + 1e-300) if inverse is None else inverse @ gradient
            step *= min(1, radius / (np.linalg.norm(step) + 1e-300))
            step = inside(point.parameters + step) - point.parameters
            shortfall = float(gradient @ step) * (1 if inverse is None or np.linalg.norm(step) > 0.99 * radius else 0.5)
            if shortfall < max(0.01 * self.goal.allowed(point.value), noise) or limit(point):
                break
            try:
                trial = self.at(point.parameters + step, (point.solution.best.point,), rsb=steps)
                travelled += float(np.linalg.norm(step))
                if travelled > 1 and (deeper := self.rough(trial.parameters)).solution.best.path.steps > steps:
                    # Far from where it was chosen, the number of steps may no longer be enough.
                    start = max(deeper, self.rough(point.parameters), key=lambda each: each.value)
                    steps, radius, travelled = start.solution.best.path.steps, float(np.linalg.norm(step)) / 2, 0.0
                    point = start._replace(value=self._at_path(start))
                    gradient = self.gradient(point)
                    continue
                travelled %= 1
                new_gradient = self.gradient(trial)
            except ExhaustedError:
                raise
            except ComputationError:
                radius = float(np.linalg.norm(step)) / 4
                continue
            if (curvature := float((gradient - new_gradient) @ step)) > 0:  # the BFGS update
                change = gradient - new_gradient
                inverse = np.eye(len(step)) * curvature / (change @ change) if inverse is None else inverse
                keep = np.eye(len(step)) - np.outer(step, change) / curvature
                inverse = keep @ inverse @ keep.T + np.outer(step, step) / curvature
            elif inverse is not None:
                inverse = 4 * inverse
            if trial.value >= point.value - 10 * noise:
                point, gradient, radius = trial, new_gradient, max(radius, 2 * float(np.linalg.norm(step)))
            else:
                radius = float(np.linalg.norm(step)) / 2
        return point, inverse, max(shortfall, 0)


def _distance(first: Point, second: Point) -> float:
    return float(np.linalg.norm(first.parameters - second.parameters))
