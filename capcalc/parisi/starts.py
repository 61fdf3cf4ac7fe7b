"""Where the descents begin. The problem is not convex, so there are several places."""

import math

import numpy as np

from capcalc.errors import ComputationError, UnreachableError
from capcalc.parisi.minimiser import attempt
from capcalc.parisi.path import Path
from capcalc.parisi.problem import Iterate, Problem
from capcalc.parisi.spins import COSTS
from capcalc.quadrature.resolution import Resolution

_RS_TAILS = (1.0, 0.85, 0.55, 0.2, 0.03, 0.002)
_ONE_STEP_TAILS = (0.5, 0.1, 0.01, 0.001)


def _natural_tail(problem: Problem) -> float:
    """The c, or 1 − q, at which the pull of the potential balances the cost."""
    if problem.marks[0].potential.hard:
        return 1.0
    mean_square = 0.0
    for mark in problem.marks:
        y, value = mark.potential.survey
        weights = np.exp(-np.minimum(y * y / 4, 700)) * np.gradient(y) / math.sqrt(4 * math.pi)
        mean_square += mark.probability * float(weights @ (value - weights @ value) ** 2)
    return 1 / math.sqrt((problem.alpha or 1) * mean_square + problem.field_squared + 1e-24)


def _replica_symmetric_point(problem: Problem, tail: float) -> Path:
    length = 1 - problem.start_time
    path = Path(np.array([length]), np.empty(0), tail) if problem.cold else Path(np.array([1 - tail, tail]), np.ones(1))
    return COSTS[problem.spins].near(path)


def replica_symmetric_starts(problem: Problem, resolution: Resolution) -> list[Iterate]:
    """The local minima over a coarse grid of RS paths. A concave potential, or any at zero temperature, has one."""
    natural = _natural_tail(problem)
    if problem.cold:
        tails = [natural * math.sqrt(1 - problem.start_time)]
    else:
        tails = [min(0.5, natural)] if problem.concave else sorted({*_RS_TAILS, min(natural, 1.0)}, reverse=True)
    found, cause = list[Iterate](), None
    # A potential that grows as x² is finite only near overlap 1, so the search goes on toward it.
    for tail in tails + [tails[-1] / 6**power for power in range(1, 8)]:
        if found and tail < tails[-1]:
            break
        try:
            found.append(problem.evaluate(_replica_symmetric_point(problem, tail), resolution))
        except UnreachableError as error:
            cause = error
    if not found:
        raise ComputationError(f"no overlap path can be evaluated: {cause}")
    values = [math.inf, *(each.value for each in found), math.inf]
    return [each for index, each in enumerate(found) if values[index] > each.value <= values[index + 2]]


def one_step_starts(symmetric: Iterate) -> list[Iterate]:
    """One-step paths far from the RS one, for the minima that no small weight leads to."""
    problem, rs = symmetric.problem, symmetric.path
    length, paths = 1 - problem.start_time, []
    for tail in _ONE_STEP_TAILS:
        if not problem.cold:
            lower = min(rs.times[0], 1 - 3 * tail) * 0.5 if tail < 0.3 else 0
            paths.append(Path(np.array([lower, 1 - lower - tail, tail]), np.array([0.5, 0.5])))
        elif problem.spins == "spherical":
            # Most of the freedom c + ∫μ is given to the new step: once from overlap 0, and once from near 1.
            c = rs.tail * (1 if problem.scale_free else 0.5)
            paths.append(Path(length * np.array([1 - tail, tail]), np.array([c / (tail * length)]), c))
            if tail > 0.005:
                c = rs.tail * (1 if problem.scale_free else tail)
                paths.append(Path(length * np.array([0, 1.0]), np.array([c / (tail * length)]), c))
        elif tail > 0.005:
            field = symmetric.point.lengths[0]
            paths.append(
                Path(field * np.array([0.5 * tail, 1]), np.array([-2 * math.log(tail) / math.sqrt(field)]), 1.0)
            )
    points = paths if problem.cold else [COSTS[problem.spins].near(path) for path in paths]
    return [found for point in points if (found := attempt(symmetric, point))]
