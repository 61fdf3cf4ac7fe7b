"""The load at which a path of a given number of steps stops being optimal."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from capcalc.commands.of_sets import Stability
from capcalc.parisi.functional.path import Path
from capcalc.parisi.objective import Iterate, Objective
from capcalc.parisi.outer.roots import root_between
from capcalc.parisi.search.first_order import Scan, first_order_test
from capcalc.parisi.search.goal import Goal
from capcalc.parisi.search.ladder import climb
from capcalc.parisi.search.newton import stationary
from capcalc.parisi.temperature import FINITE
from capcalc.quadrature.resolution import FINEST
from capcalc.quantities.constraint import Constraint, capacity_alone
from capcalc.quantities.question import Settings

_ANNEALED = -1  # in place of a number of steps: the path held at overlap 0, from which an even set starts
_FRACTIONS = (0.1, 0.3, 0.5, 0.7, 0.85, 0.96, 0.998)
_BEFORE_JAMMING, _SURELY_STABLE = 1 - 2e-6, 1e-4
_BEYOND, _WELL_BEYOND = (
    (0.008, 0.016, 0.032, 0.064),
    0.1,
)  # how far past the last line the next kind of path is looked for
_FITTED = np.array([1, 1.4, 1.9, 2.5, 3.2, 4])  # multiples of the first distance at which a new step is resolved
_PHASES = {_ANNEALED: "annealed", 0: "RS", 1: "one-step"}
_EXACT = Goal(tolerance=1e-9, floor=1e-12, name_phase=False)
_TIGHTEST, _ROOT_SHARE, _ROOT_PRECISION = 1e-7, 0.2, 0.05


@dataclass(frozen=True)
class StabilityQuestion:
    constraint: Constraint
    steps: int
    tol: float

    def solve(self) -> Stability:
        capacity, error = capacity_alone(self.constraint, max(self.tol, _TIGHTEST))
        lines, line = _Lines(self.constraint, capacity - error, self.tol), None
        # Each kind of path holds from the line at which the simpler one fails; if it never holds, that is the answer.
        for steps in range(_ANNEALED if self.constraint.closed.is_even else 0, self.steps + 1):
            line = lines.first_failure(steps, line)
            if line is None or (line.steps < steps and steps > 0):
                break
        # The theorems give the minimum, and say nothing of the path that attains it.
        if line is None:
            return Stability(
                transition="none",
                message="it stays optimal up to the capacity",
                capacity=capacity,
                guarantee="prediction",
            )
        return Stability(
            alpha_unstable=line.alpha,
            error=line.error,
            transition=line.transition,
            phase=_PHASES.get(line.steps, "multi-step"),
            capacity=capacity,
            guarantee="prediction",
            **Settings(self.steps, self.tol).path_fields(lines.optimum(line.steps, line.alpha)),
        )


class _Line(NamedTuple):
    alpha: float
    error: float
    transition: str
    steps: int


class _Lines:
    def __init__(self, constraint: Constraint, capacity: float, tol: float) -> None:
        self.constraint, self.capacity, self.tol = constraint, capacity, tol
        self.optimum, self.scan = cache(self._optimum), cache(self._scan)
        self._starts: dict[int, Path] = {}

    def _optimum(self, steps: int, alpha: float) -> Iterate:
        objective = Objective(self.constraint.free_energy(alpha))
        if steps == _ANNEALED:
            return objective.evaluate(objective.cost_type.near(FINITE.symmetric_path(1, 1)), FINEST)
        return stationary(climb(objective, _EXACT._replace(rsb=steps), self._starts.get(steps)).best)

    def _scan(self, steps: int, alpha: float) -> Scan:
        return first_order_test(self.optimum(steps, alpha), exact=True)

    def first_failure(self, steps: int, earlier: _Line | None) -> _Line | None:
        after = earlier.alpha if earlier else 0
        # The Ising entropy is regular at the capacity, so the capacity itself can be tested.
        loads = [
            fraction * self.capacity
            for fraction in (*_FRACTIONS, 1 if self.constraint.prior.is_discrete else _BEFORE_JAMMING)
        ]
        if earlier:
            room = min(after, self.capacity - after)
            loads = [after + each * room for each in _BEYOND] + [
                load for load in loads if load > after + _WELL_BEYOND * room
            ]
        passed = None if earlier else _SURELY_STABLE * self.capacity
        for alpha in loads:
            at = self.optimum(steps, alpha)
            if passed is None and at.path.steps < steps:
                continue  # the new step is still too slight to resolve
            if at.replicon.max() <= 0 and self.scan(steps, alpha).passed:
                passed = alpha
            elif passed is None:
                return earlier and self._just_past(earlier, steps, alpha)
            else:
                return self._locate(steps, passed, alpha)
        return earlier if passed is None else None

    def _just_past(self, birth: _Line, steps: int, failed: float) -> _Line:
        """The line in a window too narrow for the new step to be resolved in it; `birth` if there is no such window.

        Each replicon starts from 0 as a power of the distance from the birth, and the rest of it is extrapolated.
        """
        distances = (failed - birth.alpha) * _FITTED
        if birth.transition != "continuous" or birth.alpha + distances[-1] > self.capacity:
            return birth
        paths = [self.optimum(steps, birth.alpha + each) for each in distances.tolist()]
        if any(each.path.steps != steps for each in paths) or paths[0].replicon.max() <= 0:
            return birth
        scaled = np.array([each.replicon for each in paths]) / _FITTED[:, None] ** min(steps + 1, 2)

        def window(points: int) -> float:
            curves = np.polynomial.polynomial.polyfit(_FITTED[:points], scaled[:points], points - 1)

            def highest(place: float) -> float:
                return float(np.polynomial.polynomial.polyval(place, curves).max())

            return distances[0] * root_between(highest, 0, 1, _TIGHTEST) if highest(0) < 0 else 0

        width, cruder = window(len(_FITTED)), window(len(_FITTED) - 1)
        error = birth.error + 2 * abs(width - cruder)
        return (
            _Line(birth.alpha + width, error, "continuous", steps)
            if width > error
            else birth._replace(error=error + width)
        )

    def _locate(self, steps: int, passed: float, failed: float) -> _Line:
        if steps > 0:  # within the bracket one branch is followed
            self._starts[steps] = self.optimum(steps, passed).point
        if self.optimum(steps, failed).replicon.max() > 0:
            failed, error = self._root(lambda alpha: self.optimum(steps, alpha).replicon.max(), passed, failed)
            if self.scan(steps, failed).lowest_dip >= 0 or not self.scan(steps, failed).failing.any():
                return _Line(failed, error, "continuous", steps)
        if self.scan(steps, failed).lowest_dip >= 0:  # the dip is too near a level to stand apart from it
            return _Line(
                *self._root(lambda alpha: 1 / 2 - self.scan(steps, alpha).passed, passed, failed), "continuous", steps
            )
        depth = -self.scan(steps, failed).lowest_dip
        return _Line(
            *self._root(lambda alpha: -min(self.scan(steps, alpha).lowest_dip, 3 * depth), passed, failed),
            "discontinuous",
            steps,
        )

    def _root(self, violation: Callable[[float], float], low: float, high: float) -> tuple[float, float]:
        """The root, and a distance at which the signs on both sides of it are seen to be right, despite any noise."""
        error = min(_ROOT_SHARE * self.tol, _TIGHTEST) * max(low, high / 3)
        root = root_between(violation, low, high, _ROOT_PRECISION * error)
        while error < high - low and not violation(max(root - error, low)) <= 0 < violation(min(root + error, high)):
            error *= 4
        return root, error
