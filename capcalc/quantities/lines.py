"""The loads at which a path of a given number of steps stops being optimal, or locally stable, or alone."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from capcalc.basics.errors import ComputationError
from capcalc.parisi.functional.path import Path
from capcalc.parisi.model import Model, Sum
from capcalc.parisi.objective import Iterate, Objective
from capcalc.parisi.outer.roots import root_between
from capcalc.parisi.search.first_order import Scan, first_order_test
from capcalc.parisi.search.goal import Goal
from capcalc.parisi.search.ladder import climb
from capcalc.parisi.search.newton import stationary
from capcalc.parisi.search.plateau import Plateau, likeliest_plateau
from capcalc.parisi.temperature import FINITE
from capcalc.quadrature.resolution import FINEST, STANDARD

ANNEALED = -1  # in place of a number of steps: the path held at overlap 0, from which an even set starts
_SURELY_STABLE = 1e-3  # of the first load
_BEYOND = (0.008, 0.016, 0.032, 0.064)  # how far past the last line the next kind of path is looked for
_WELL_BEYOND = 0.1
_FITTED = np.array([1, 1.4, 1.9, 2.5, 3.2, 4])  # multiples of the first distance at which a new step is resolved
_EXACT = Goal(tolerance=1e-9, floor=1e-12, name_phase=False)
TIGHTEST, _ROOT_SHARE, _ROOT_PRECISION = 1e-7, 0.2, 0.05
_BRANCH_END = 1e-4  # 1 − q, below which a branch that is followed past its capacity has run off
_PEAK_PRECISION = 1e-3


class Line(NamedTuple):
    alpha: float
    error: float
    transition: str
    steps: int


def _is_clear(at: Iterate) -> bool:
    """Whether the first-order test passes by so much that the finest nodes are not needed."""
    scan = first_order_test(at.objective.evaluate(at.point, STANDARD), exact=True)
    return bool((scan.clear | scan.real).all() and scan.lowest_dip == math.inf)


class Lines:
    """Of one model as its load rises through `loads`. If `is_local`, only a level that splits counts as a failure."""

    def __init__(self, model: Model, loads: list[float], capacity: float, tol: float, is_local: bool) -> None:
        self.model, self.loads, self.capacity, self.tol, self.is_local = model, loads, capacity, tol, is_local
        self.optimum, self.scan, self.plateau = cache(self._optimum), cache(self._scan), cache(self._plateau)
        is_even = model.channel.marks(())[0].potential.symmetry.even or model.prior.correlation.is_flat_at_zero
        self._simplest = ANNEALED if is_even else 0
        self._starts: dict[int, Path] = {}

    def _optimum(self, steps: int, alpha: float) -> Iterate:
        objective = Objective(replace(self.model, combination=Sum(load=alpha)))
        if steps == ANNEALED:
            return objective.evaluate(objective.cost_type.near(FINITE.symmetric_path(1, 1)), FINEST)
        start = self.optimum(steps, self.capacity).point if alpha > self.capacity else self._starts.get(steps)
        at = stationary(climb(objective, _EXACT._replace(rsb=steps), start).best)
        if not steps and objective.is_concave and alpha <= self.capacity:  # then there is one RS minimum
            self._starts[steps] = at.point
        return at

    def _plateau(self, alpha: float) -> Plateau | None:
        return likeliest_plateau(self.optimum(0, alpha))

    def _excess(self, alpha: float) -> float:
        """It is positive where RS is unstable, or has a second solution beside it."""
        plateau = self.plateau(alpha)
        return max(float(self.optimum(0, alpha).replicon.max()), plateau.excess if plateau else -1)

    def onset(self) -> Line | None:
        """The least load at which that is so."""
        from scipy.optimize import minimize_scalar

        loads = [self.loads[0]]
        while self._excess(loads[0]) > 0:
            loads = [_SURELY_STABLE * loads[0]]
        for alpha in (each for each in self.loads if each > loads[0]):
            loads.append(alpha)
            if len(loads) > 2 and max(map(self._excess, loads[-3::2])) < self._excess(loads[-2]):
                # A narrow window can lie between two loads, where the excess turns back.
                peak = minimize_scalar(lambda each: -self._excess(each), loads[-3:], tol=_PEAK_PRECISION)
                loads[-2:] = [peak.x] if peak.fun < 0 else loads[-2:]
            if self._excess(loads[-1]) > 0:
                root, error = self._root(self._excess, *loads[-2:])
                plateau, replicon = self.plateau(root), self.optimum(0, root).replicon.max()
                is_apart = plateau is not None and plateau.excess > replicon
                return Line(root, error, "discontinuous" if is_apart else "continuous", 0)
        return None

    def last_failure(self, most_steps: int) -> Line | None:
        """Each kind of path holds from the line at which the simpler one fails. If never, that is the answer."""
        line = None
        for steps in range(self._simplest, most_steps + 1):
            line = self._first_failure(steps, line)
            if line is None or (line.steps < steps and steps > 0):
                break
        return line

    def _has_ended(self, steps: int, alpha: float) -> bool:
        try:
            return alpha > self.capacity and self.optimum(steps, alpha).path.tail < _BRANCH_END
        except ComputationError:
            return True

    def _scan(self, steps: int, alpha: float) -> Scan:
        return first_order_test(self.optimum(steps, alpha), exact=True)

    def _first_failure(self, steps: int, earlier: Line | None) -> Line | None:
        after, loads = earlier.alpha if earlier else 0, self.loads
        if earlier:
            room = min(after, loads[-1] - after)
            loads = [after + each * room for each in _BEYOND] + [
                load for load in loads if load > after + _WELL_BEYOND * room
            ]
        passed = None if earlier else _SURELY_STABLE * loads[0]
        for alpha in loads:
            if self._has_ended(steps, alpha):
                break
            at = self.optimum(steps, alpha)
            if passed is None and at.path.steps < steps:
                continue  # the new step is still too slight to resolve
            if at.replicon.max() <= 0 and (self.is_local or _is_clear(at) or self.scan(steps, alpha).passed):
                passed = alpha
            elif passed is None:
                return earlier and self._just_past(earlier, steps, alpha)
            else:
                return self._locate(steps, passed, alpha)
        return earlier if passed is None else None

    def _just_past(self, birth: Line, steps: int, failed: float) -> Line:
        """The line in a window too narrow for the new step to be resolved in it; `birth` if there is no such window.

        Each replicon starts from 0 as a power of the distance from the birth, and the rest of it is extrapolated.
        """
        distances = (failed - birth.alpha) * _FITTED
        if birth.transition != "continuous" or birth.alpha + distances[-1] > self.loads[-1]:
            return birth
        paths = [self.optimum(steps, birth.alpha + each) for each in distances.tolist()]
        if any(each.path.steps != steps for each in paths) or paths[0].replicon.max() <= 0:
            return birth
        scaled = np.array([each.replicon for each in paths]) / _FITTED[:, None] ** min(steps + 1, 2)

        def window(points: int) -> float:
            curves = np.polynomial.polynomial.polyfit(_FITTED[:points], scaled[:points], points - 1)

            def highest(place: float) -> float:
                return float(np.polynomial.polynomial.polyval(place, curves).max())

            return distances[0] * root_between(highest, 0, 1, TIGHTEST) if highest(0) < 0 else 0

        width, cruder = window(len(_FITTED)), window(len(_FITTED) - 1)
        error = birth.error + 2 * abs(width - cruder)
        return (
            Line(birth.alpha + width, error, "continuous", steps)
            if width > error
            else birth._replace(error=error + width)
        )

    def _locate(self, steps: int, passed: float, failed: float) -> Line:
        if steps > 0:  # within the bracket one branch is followed
            self._starts[steps] = self.optimum(steps, passed).point
        if self.optimum(steps, failed).replicon.max() > 0:
            failed, error = self._root(lambda alpha: self.optimum(steps, alpha).replicon.max(), passed, failed)
            if self.is_local or self.scan(steps, failed).lowest_dip >= 0 or not self.scan(steps, failed).failing.any():
                return Line(failed, error, "continuous", steps)
        if self.scan(steps, failed).lowest_dip >= 0:  # the dip is too near a level to stand apart from it
            return Line(
                *self._root(lambda alpha: 1 / 2 - self.scan(steps, alpha).passed, passed, failed), "continuous", steps
            )
        depth = -self.scan(steps, failed).lowest_dip
        return Line(
            *self._root(lambda alpha: -min(self.scan(steps, alpha).lowest_dip, 3 * depth), passed, failed),
            "discontinuous",
            steps,
        )

    def _root(self, violation: Callable[[float], float], low: float, high: float) -> tuple[float, float]:
        """The root, and a distance at which the signs on both sides of it are seen to be right, despite any noise."""
        error = min(_ROOT_SHARE * self.tol, TIGHTEST) * max(low, high / 3)
        root = root_between(violation, low, high, _ROOT_PRECISION * error)
        while error < high - low and not violation(max(root - error, low)) <= 0 < violation(min(root + error, high)):
            error *= 4
        return root, error
