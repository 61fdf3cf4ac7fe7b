"""The inverse question: for which parameter of a named set is the capacity a given load?"""

import math
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.optimize import brentq, minimize_scalar

from capcalc.case import Case
from capcalc.constraints.named import FAMILIES
from capcalc.parisi.ladder import Goal, Solution, climb
from capcalc.quantities.capacity import capacity_guarantee, ratio_problem, with_load
from capcalc.quantities.report import build, command
from capcalc.results import Results, Threshold

_ROUGH = 1e-3
_NESTED = ("halfspace", "ufunc", "slab")  # each set holds or is held by the next, so the capacity is monotone


@command
def threshold(
    spins: str, set: str = "halfspace", *, alpha: float, rsb: int | str = "full", tol: float = 1e-6
) -> Results[Threshold]:
    """Every margin, K or δ in the supported range at which the capacity is `alpha`, or one row of status no-root."""
    search = _Search(with_load(Case("threshold", locals())))
    rows = [search.root(*bracket) for bracket in search.brackets()] or [search.no_root()]
    return Results(replace(row, part=index + 1, parts=len(rows)) for index, row in enumerate(rows))


class _Search:
    def __init__(self, case: Case) -> None:
        self.case, self.family = case, FAMILIES[case.set]
        self.solve = cache(self._solve)
        self.seen: list[float] = []

    def _solve(self, parameter: float, tolerance: float, name_phase: bool = False) -> Solution:
        problem = ratio_problem(self.case.spins, self.family.build(parameter))
        solution = climb(problem, Goal(self.case.most_steps, tolerance, name_phase=name_phase))
        self.seen.append(solution.value)
        return solution

    def excess(self, parameter: float, tolerance: float = _ROUGH) -> float:
        """log(capacity / alpha)."""
        return math.log(self.solve(float(parameter), tolerance).value / self.case.alpha)

    def sure_excess(self, parameter: float) -> float:
        """The excess with the right sign, or 0 if its error leaves the sign open."""
        for tolerance in (_ROUGH, 1e-6, 1e-9):
            solution = self.solve(float(parameter), tolerance)
            if abs(solution.value - self.case.alpha) > 2 * solution.error:
                return self.excess(parameter, tolerance)
        return 0.0

    def brackets(self) -> list[tuple[float, float]]:
        """Intervals that hold one root each. A root at a point of the grid has an interval of no length."""
        lowest, highest = self.family.lowest, self.family.highest
        points = [lowest, 1.0, highest]
        if self.case.set not in _NESTED:
            points = [lowest, *np.geomspace(0.25, highest, 12)[:-1].tolist(), highest]
            # Two roots can hide between grid points, on either side of a peak or a trough.
            values = [self.excess(point) for point in points]
            for index in range(1, len(values) - 1):
                before, at, after = values[index - 1 : index + 2]
                side = math.copysign(1, at)
                if side * at < min(side * before, side * after) and abs(at) < abs(before - at) + abs(after - at):
                    span = points[index - 1], points[index + 1]
                    turn = minimize_scalar(
                        lambda p, side=side: side * self.excess(p, 1e-7), bounds=span, options={"xatol": 1e-5}
                    )
                    points.append(float(turn.x))
            points.sort()
        signs = [self.sure_excess(point) for point in points]
        found = [
            (points[index], points[index + 1])
            for index in range(len(points) - 1)
            if signs[index] * signs[index + 1] < 0
        ]
        touching = [index for index, sign in enumerate(signs) if sign == 0 and (index == 0 or signs[index - 1] != 0)]
        return sorted(found + [(points[index], points[index]) for index in touching])

    def slope(self, parameter: float, solution: Solution) -> float:
        """Of the excess. The path is optimal, so it can be held fixed."""
        step, best = 1e-4 * min(max(abs(parameter), 0.01), 1), solution.best
        problems = (ratio_problem(self.case.spins, self.family.build(parameter + side * step)) for side in (-1, 1))
        below, above = (problem.evaluate(best.point, best.resolution).value for problem in problems)
        return math.log(above / below) / (2 * step)

    def root(self, low: float, high: float) -> Threshold:
        case = self.case

        def rough(parameter: float) -> float:
            return self.sure_excess(parameter) if parameter in (low, high) else self.excess(parameter)

        parameter = low if low == high else float(brentq(rough, low, high, xtol=1e-6, rtol=1e-5))
        solution = self.solve(parameter, _ROUGH)
        for _ in range(12):  # Newton's method, with the capacity only as exact as the root needs it
            slope, allowed = self.slope(parameter, solution), case.tol * max(abs(parameter), 1e-3)
            tolerance = min(max(0.5 * allowed * abs(slope), 2e-10), 1e-4)
            solution = self.solve(parameter, tolerance, True)
            step = -math.log(solution.value / case.alpha) / slope if slope else math.inf
            doubt = solution.error / solution.value / abs(slope) if slope else math.inf
            moved = min(max(parameter + step, low), high)
            if abs(step) <= max(allowed, doubt) or moved == parameter:
                break
            parameter = moved
        return build(
            Threshold,
            case,
            solution,
            parameter=moved,
            parameter_name=self.family.parameter,
            error=min(
                doubt + 0.05 * abs(step) + abs(parameter + step - moved), self.family.highest - self.family.lowest
            ),
            guarantee=capacity_guarantee(case.spins, self.family.build(moved), solution),
        )

    def no_root(self) -> Threshold:
        family, case = self.family, self.case
        side = "below" if max(self.seen) < case.alpha else "above"
        span = f"{family.parameter} from {family.lowest:g} to {family.highest:g}"
        message = f"the capacity stays {side} {case.alpha:g} for {span}"
        return build(Threshold, case, parameter_name=family.parameter, status="no-root", message=message)
