"""Where the descents begin. The problem is not convex, so there are several places."""

import math

from capcalc.basics.errors import ComputationError, UnreachableError
from capcalc.parisi.objective import Iterate, Objective
from capcalc.parisi.search import steering
from capcalc.quadrature.resolution import Resolution


def _natural_tail(objective: Objective) -> float:
    """The c, or 1 − q, at which the pull of the potential balances the cost."""
    if objective.marks[0].potential.hard:
        return 1
    combination = objective.model.combination
    variance = sum(mark.probability * mark.potential.variance for mark in objective.marks)
    return 1 / math.sqrt(combination.load * variance + combination.field**2 + steering.LEAST_PULL)


def replica_symmetric_starts(objective: Objective, resolution: Resolution) -> list[Iterate]:
    """The local minima over a coarse grid of RS paths. A concave potential, or any at zero temperature, has one."""
    temperature, length = objective.model.temperature, 1 - objective.start_time
    tails = temperature.symmetric_tails(_natural_tail(objective), length, objective.is_concave)
    found, cause = list[Iterate](), None
    # A potential that grows as x² is finite only near overlap 1, so the search goes on toward it.
    for tail in tails + [tails[-1] / steering.TAIL_SHRINKAGE**power for power in range(1, steering.MOST_SHRINKINGS)]:
        if found and tail < tails[-1]:
            break
        point = objective.fitted(objective.cost_type.near(temperature.symmetric_path(tail, length)))
        try:
            found.append(objective.evaluate(point, resolution))
        except UnreachableError as error:
            cause = error
    if not found:
        raise ComputationError(f"no overlap path can be evaluated: {cause}")
    values = [math.inf, *(each.value for each in found), math.inf]
    return [each for index, each in enumerate(found) if values[index] > each.value <= values[index + 2]]


def one_step_starts(symmetric: Iterate) -> list[Iterate | None]:
    """One-step paths far from the RS one, for the minima that no small weight leads to."""
    points = symmetric.cost.one_step_starts(symmetric.objective.is_scale_free)
    return [symmetric.moved_to(symmetric.objective.fitted(point)) for point in points]
