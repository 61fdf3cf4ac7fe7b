"""The one maximiser over parameters outside the path: a radius, an overlap with a teacher, or a tilt.

It maximises offset(p) + factor × (the minimum over paths of objective(p)). Since the path is optimal, the gradient in
p needs the path held fixed, and no new descent.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from capcalc.basics.errors import ComputationError, ExhaustedError
from capcalc.numerics.arrays import TINY, Array, length
from capcalc.parisi.error import margins
from capcalc.parisi.functional.path import Path
from capcalc.parisi.objective import Objective
from capcalc.parisi.search import steering
from capcalc.parisi.search.goal import Goal, Satisfied, Solution
from capcalc.parisi.search.ladder import climb
from capcalc.quadrature.resolution import STANDARD

_MIRRORED = 1e-7


class Point(NamedTuple):
    parameters: Array
    value: float
    error: float
    inner: Solution | Satisfied

    @property
    def solution(self) -> Solution:
        assert isinstance(self.inner, Solution)
        return self.inner

    @property
    def as_solution(self) -> Solution:
        """Of the whole search."""
        return replace(self.solution, value=self.value, error=self.error)

    @property
    def is_satisfied(self) -> bool:
        """Then no point is higher."""
        return isinstance(self.inner, Satisfied)


class Peak(NamedTuple):
    point: Point
    hope: float  # how high the objective may be between this point of a grid and its neighbours


@dataclass(frozen=True)
class Maximiser:
    """The parameters should be scaled so that 1 is a long step."""

    objective: Callable[[Array], Objective]
    goal: Goal  # for the whole objective
    offset: Callable[[Array], float] = lambda _: 0
    factor: float = 1
    solve: Callable[[Objective, Goal, Path | None], Solution | Satisfied] = climb
    inside: Callable[[Array], Array] = lambda parameters: parameters  # the nearest allowed parameters

    def at(self, parameters: Array, goal: Goal, start: Path | None = None) -> Point:
        offset, size = self.offset(parameters), abs(self.factor)
        inner = self.solve(
            self.objective(parameters), goal._replace(shift=offset / self.factor, floor=goal.floor / size), start
        )
        return Point(parameters, offset + self.factor * inner.value, size * inner.error, inner)

    def rough(self, parameters: Array) -> Point:
        return self.at(parameters, self.goal.rough)

    def held(self, parameters: Array, near: Point) -> Point:
        """With as many steps as a nearby point, so that the objective is smooth."""
        start = near.solution.point
        return self.at(parameters, self.goal.value_only._replace(rsb=start.steps), start)

    def gradient(self, point: Point) -> Array:
        def at_path(parameters: Array) -> float:
            return self.offset(parameters) + self.factor * self.objective(parameters).value_at(point.solution.best)

        # The first axis points outward, since a family may have to be built anew for each direction.
        axes = np.linalg.qr(np.column_stack((point.parameters, np.eye(len(point.parameters)))))[0]
        size = steering.DIFFERENCE * max(length(point.parameters) / steering.FAR_OUT, 1)
        rises = [at_path(point.parameters + step) - at_path(point.parameters - step) for step in size * axes.T]
        return axes @ rises / (2 * size)

    def _bound(self, parameters: Array, near: Point | None, low_enough: float) -> Point:
        """The RS value, or any path's if that is low enough."""
        start = None if near is None or near.is_satisfied else near.solution.point
        offset, objective = self.offset(parameters), self.objective(parameters)
        at = objective.attempt(objective.fitted(start), STANDARD.without_hessian) if start else None
        if at and offset + self.factor * at.value < low_enough:
            return Point(parameters, offset + self.factor * at.value, math.inf, Solution.bounded_by(at))
        return self.at(
            parameters, self.goal.rough.symmetric._replace(stop_below=(low_enough - offset) / self.factor), start
        )

    def peaks(
        self, grid: Iterable[Array], apart: float, ceiling: Callable[[Array], float] = lambda _: math.inf
    ) -> list[Peak]:
        """The points of a grid that beat their neighbours within `apart`, and may lead to the global maximum.

        The RS value bounds each point from above, so the ladder is climbed only where that is high enough.
        """
        first, *others = grid
        best, bounds = self.rough(first), list[Point]()
        for parameters in (first, *others):
            if ceiling(parameters) >= best.value - best.error and not best.is_satisfied:
                near = next((each for each in bounds[-1:] if _are_near(each.parameters, parameters, apart)), None)
                highest = max(each.value for each in (best, *bounds))
                bounds.append(self._bound(parameters, near, highest - steering.OUT_OF_THE_RACE * abs(highest)))
        known = [Peak(best, best.value + best.error + _rise(bounds[0], bounds, apart) if bounds else best.value)]
        for bound in sorted(bounds[1:], key=lambda each: -each.value):
            rise = _rise(bound, bounds, apart)
            if bound.value + rise >= best.value - best.error and not best.is_satisfied:
                point = self.rough(bound.parameters)
                known.append(Peak(point, point.value + point.error + rise))
                best = max(best, point, key=lambda each: (each.is_satisfied, each.value))
        if best.is_satisfied:
            return [Peak(best, best.value)]
        points = [peak.point for peak in known]
        tops = [
            peak
            for peak in known
            if peak.point.value >= max(each.value for each in _neighbours(peak.point, points, apart))
        ]
        return sorted(
            (peak for peak in tops if not any(_mirrors(peak.point, each) for each in points)),
            key=lambda peak: -peak.point.value,
        )

    def ascend(self, start: Point, radius: float, limit: Callable[[Point], bool] = lambda _: False) -> Point:
        """Quasi-Newton ascent from a rough point to the tolerance, unless a point meets `limit` first."""
        ascent = _Ascent(self, len(start.parameters), lambda point: point.is_satisfied or limit(point))
        for is_exact in (False, True, True, True):
            if ascent.limit(start):
                return start
            point, shortfall = ascent.from_(start, radius)
            if ascent.limit(point):
                return point
            gain = point.value - self.at_own_path(start).value + shortfall
            if is_exact and gain < steering.OUTER_SETTLED * self.goal.allowed(start.value):
                drift = length(point.parameters - start.parameters) + ascent.distance_left
                error = start.error + margins.OUTER_GAIN_DOUBT * abs(gain)
                return Point(start.parameters, start.value + gain, error, replace(start.solution, drift=drift))
            start = self.at(point.parameters, self.goal.tightened(steering.INNER_SHARE))
        return start._replace(error=start.error + margins.OUTER_GAIN_DOUBT * abs(gain))

    def highest(self, grid: Iterable[Array], lowest: float = -math.inf) -> Point:
        """The global maximum, with an error that covers the rival peaks. Points at the `lowest` value lead nowhere."""
        if not len((grid := list(grid))[0]):
            return self.at(grid[0], self.goal)
        peaks = [peak for peak in self.peaks(grid, steering.NEIGHBOURS) if peak.point.value > lowest]
        points = highest_of(peaks, lambda point: self.ascend(point, steering.FIRST_OUTER_STEP))
        best = max(points, key=lambda each: each.value)
        return best._replace(error=max(each.value + each.error for each in points) - best.value)

    def at_own_path(self, point: Point) -> Point:
        """Without extrapolation."""
        return point._replace(value=self.offset(point.parameters) + self.factor * point.solution.bound)


def highest_of(peaks: Iterable[Peak], refine: Callable[[Point], Point], known: float = -math.inf) -> list[Point]:
    """Refine every peak that may beat the best so far, or a value that is `known` to be reached."""
    found: list[Point] = []
    for point, hope in peaks:
        if hope >= max([known, *(each.value - each.error for each in found)]):
            found.append(refine(point))
    return found


def _are_near(first: Array, second: Array, apart: float) -> bool:
    return length(first - second) <= apart


def _neighbours(point: Point, points: list[Point], apart: float) -> list[Point]:
    return [each for each in points if _are_near(each.parameters, point.parameters, apart)]


def _rise(point: Point, points: list[Point], apart: float) -> float:
    """Twice what a parabola through its neighbours could rise above it. With a single neighbour, the step to that."""
    falls = [point.value - each.value for each in _neighbours(point, points, apart) if each is not point]
    return abs(falls[0]) if len(falls) == 1 else max(sum(falls), 0) / max(2 * len(falls), 1)


def _mirrors(peak: Point, other: Point) -> bool:
    """Whether `peak` is the negative one of two mirror images, of which only the positive one is reported."""
    is_opposite = peak.parameters[0] < 0 and np.allclose(peak.parameters, -other.parameters)
    return is_opposite and math.isclose(peak.value, other.value, rel_tol=_MIRRORED)


class _Ascent:
    """Steps inside a trust region, with the number of levels held. It keeps what it learns of the curvature."""

    def __init__(self, maximiser: Maximiser, size: int, limit: Callable[[Point], bool]) -> None:
        from scipy.optimize import BFGS  # slow to import, and most commands do without it

        self._maximiser, self.limit = maximiser, limit
        self._curvature = BFGS("damp_update")
        self._curvature.initialize(size, "inv_hess")
        self._has_curvature = False
        self.distance_left = 0.0  # from the last point to the model's maximum

    def _step(self, point: Point, gradient: Array, radius: float) -> tuple[Array, float]:
        """And the gain that it promises."""
        step = self._curvature.dot(gradient) if self._has_curvature else gradient * radius / (length(gradient) + TINY)
        is_whole = self._has_curvature and length(step) < radius
        step = (
            self._maximiser.inside(point.parameters + step * min(1, radius / (length(step) + TINY))) - point.parameters
        )
        return step, max(float(gradient @ step), 0) / (1 + is_whole)

    def _learn(self, step: Array, change: Array) -> None:
        if step @ change > 0 or (self._has_curvature and change.any()):
            self._curvature.update(step, change)
            self._has_curvature = True

    def from_(self, start: Point, radius: float) -> tuple[Point, float]:
        """The best point, and how much higher the model puts the maximum."""
        maximiser = self._maximiser
        point, travelled = maximiser.at_own_path(start), 0.0
        gradient = maximiser.gradient(point)
        for _ in range(steering.MOST_OUTER_STEPS):
            noise = abs(maximiser.factor) * point.solution.best.noise
            step, shortfall = self._step(point, gradient, radius)
            if shortfall < max(steering.OUTER_PRECISION * maximiser.goal.allowed(point.value), noise):
                break
            try:
                trial, travelled = maximiser.held(point.parameters + step, point), travelled + length(step)
                if travelled > 1 or trial.is_satisfied:
                    # Far from where it was chosen, the number of steps may no longer be enough.
                    deeper, travelled = maximiser.rough(trial.parameters), 0
                    if (
                        deeper.is_satisfied
                        or trial.is_satisfied
                        or deeper.solution.point.steps > point.solution.point.steps
                    ):
                        best = max(deeper, maximiser.rough(point.parameters), key=lambda each: each.value)
                        return (best, 0) if self.limit(best) else self.from_(best, length(step) / 2)
                if trial.value < point.value - steering.CLIFF * (shortfall + noise):
                    radius = length(step) / 4  # the curvature out there says nothing of that here
                    continue
                new_gradient = maximiser.gradient(trial)
            except ExhaustedError:
                raise
            except ComputationError:
                if (radius := length(step) / 4) < steering.SHORTEST_STEP:
                    raise
                continue
            self._learn(step, gradient - new_gradient)
            if trial.value < point.value - steering.OUTER_NOISES * noise:
                radius = length(step) / 2
                continue
            point, gradient, radius = trial, new_gradient, max(radius, 2 * length(step))
            if self.limit(point):
                break
        if self._has_curvature and not self.limit(point):
            # Steps that failed have shrunk the radius, and with it the promise. The whole step's promise stands.
            step, shortfall = self._step(point, gradient, math.inf)
        self.distance_left = length(step)
        return point, shortfall
