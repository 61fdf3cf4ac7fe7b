"""A random channel is an integral over its marks. This picks the order of the rule for it, and measures its error."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from capcalc.parisi.ladder import Goal, Solution, climb
from capcalc.parisi.problem import Problem

ORDERS = (4, 6, 9, 13, 19, 27, 38, 54)


def climb_averaged(problem_of: Callable[[int], Problem], goal: Goal) -> tuple[Solution, int]:
    """Solve with the lowest order of rule that suffices. Return the solution, and the order that checked it."""
    problem_of = cache(problem_of)
    place, budget = 0, problem_of(ORDERS[0]).budget
    # The RS path tells cheaply how fine the rule must be; the full path then confirms it.
    for stage in (
        goal._replace(rsb=0, name_phase=False),
        goal._replace(tolerance=0.7 * goal.tolerance, floor=0.7 * goal.floor),
    ):
        while True:
            solution = climb(replace(problem_of(ORDERS[place]), budget=budget), stage)
            allowed, solved = 0.15 * goal.allowed(solution.value), place
            values = [solution.best.value]
            while place + 1 < len(ORDERS):
                values.append(problem_of(ORDERS[place + 1]).value_at(solution.best))
                if abs(values[-1] - values[-2]) <= allowed:
                    break
                place += 1
            # The value is stationary in the path, so a small correction needs no new descent.
            if (
                (stage.rsb == 0
                and not stage.name_phase)
                or abs(values[-1] - values[0]) <= 100 * allowed
                or place == solved
            ):
                break
            place = min(place, len(ORDERS) - 2)
            if place == solved:
                break
        place = min(place, len(ORDERS) - 2)
    correction = values[-1] - values[0]
    error = solution.error + abs(values[-1] - values[-2]) + 0.01 * abs(correction)
    return replace(solution, value=solution.value + correction, error=error), ORDERS[place + 1]
