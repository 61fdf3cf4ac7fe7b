"""A random channel is an integral over its marks. This picks the order of the rule for it, and measures its error."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from capcalc.parisi.ladder import Goal, Solution, climb
from capcalc.parisi.problem import Problem

ORDERS = (4, 6, 9, 13, 19, 27, 38, 54, 76, 108)


def climb_averaged(problem_of: Callable[[int], Problem], goal: Goal) -> tuple[Solution, int]:
    """Solve with the lowest order of rule that suffices. Return the solution, and the order that checked it."""
    problem_of = cache(problem_of)
    budget = problem_of(ORDERS[0]).budget

    def solve(place: int, stage: Goal) -> tuple[Solution, list[float]]:
        """The solution by one rule, and its path's value by that rule and by finer ones, until two agree."""
        solution = climb(replace(problem_of(ORDERS[place]), budget=budget), stage)
        values = [solution.best.value]
        for order in ORDERS[place + 1 :]:
            values.append(problem_of(order).value_at(solution.best))
            if abs(values[-1] - values[-2]) <= 0.15 * goal.allowed(solution.value):
                break
        return solution, values

    # The RS path tells cheaply how fine the rule must be; the full path then confirms it.
    place = len(solve(0, goal._replace(rsb=0, name_phase=False))[1]) - 2
    while True:
        solution, values = solve(place, goal.tightened(0.7))
        place += len(values) - 2
        correction = values[-1] - values[0]
        # The value is stationary in the path, so a small correction needs no new descent.
        if len(values) == 2 or abs(correction) <= 15 * goal.allowed(solution.value):
            error = solution.error + abs(values[-1] - values[-2]) + 0.01 * abs(correction)
            return replace(solution, value=solution.value + correction, error=error), ORDERS[place + 1]
