"""Zero temperature near a capacity: whether every pattern can reach its best value, and where to start if not.

Just above the capacity the energy is tiny, and a descent that runs off to c = ∞ finds 0. So the question is put to the
capacity of the set on which each potential is highest, and its path starts the search.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from capcalc.basics.errors import ComputationError
from capcalc.channels.base import ListedChannel, Mark
from capcalc.constraints.closed_set import MOST_INTERVALS, ClosedSet
from capcalc.parisi.functional.path import Path
from capcalc.parisi.model import Model, Ratio
from capcalc.parisi.objective import Objective
from capcalc.parisi.search import steering
from capcalc.parisi.search.goal import Goal, Satisfied, Solution
from capcalc.parisi.search.ladder import climb
from capcalc.potentials.base import Potential
from capcalc.potentials.penalties import SetPotential
from capcalc.potentials.summit import summit
from capcalc.quadrature.resolution import STANDARD

_COARSE, _FINEST = 1e-7, 1e-9  # tolerances at which a load is compared with a capacity
_NEVER_MISSED = 1e-25
_WHOLE_LINE = ((-math.inf, math.inf),)


def compare_with_capacity(ratio: Objective, alpha: float, rsb: int | None) -> Solution:
    """The capacity, only as exactly as is needed to tell on which side of it `alpha` lies."""
    goal = Goal(rsb, _COARSE, stop_below=alpha, stop_above=alpha, name_phase=False)
    solution = climb(ratio, goal)
    if solution.bound >= alpha > solution.value - solution.error:
        return climb(ratio, goal._replace(tolerance=_FINEST))
    return solution


def summit_depth(objective: Objective, goal: Goal) -> float:
    """How far below its supremum a potential still counts as being at it."""
    return steering.SUMMIT_DEPTH * min(goal.floor, steering.DEEPEST_SUMMIT) / objective.model.combination.load


def ceiling_of(marks: Iterable[Mark], depth: float) -> float:
    """The mean of the potentials' suprema."""
    summits = ((mark.probability, _summit(mark.potential, depth)[0]) for mark in marks)
    return sum(probability * height for probability, height in summits)


@lru_cache(maxsize=256)
def _summit(potential: Potential, depth: float) -> tuple[float, SetPotential | None]:
    """The supremum, and the hard wall of the set on which it is nearly reached, unless that is all but everywhere."""
    if isinstance(potential, SetPotential):
        return 0, SetPotential(potential.closed)
    found = summit(potential, depth)
    if found is None or found.intervals == _WHOLE_LINE:
        return found.height if found else math.inf, None
    nearest = sorted(found.intervals, key=lambda ends: max(ends[0], -ends[1]))[:MOST_INTERVALS]
    wall = SetPotential(ClosedSet.union(nearest))
    return found.height, wall if wall.rarity > _NEVER_MISSED else None


def walls_of(marks: Iterable[Mark], depth: float) -> list[Mark]:
    return [mark._replace(potential=wall) for mark in marks if (wall := _summit(mark.potential, depth)[1])]


def summit_ratio(objective: Objective, depth: float) -> Objective | None:
    """The capacity problem of the summits. None if they constrain nothing."""
    model = objective.model
    if not (walls := walls_of(objective.marks, depth)):
        return None
    load = 1 / sum(mark.probability * mark.potential.rarity for mark in walls)
    ratio = Ratio(load=load, offset=model.prior.log_states)
    return Objective(
        Model(model.prior, ListedChannel(tuple(walls)), model.prior.capacity_temperature, ratio), (), objective.budget
    )


def _seed(objective: Objective, ratio: Objective, capacity: Solution, rsb: int | None) -> Path:
    """The capacity's path, refined until its distance from the load is clear, and then cooled as far as is best."""
    model = objective.model
    alpha, tolerance = model.combination.load, 1.0
    while (wanted := max(steering.SEED_ACCURACY * (1 - capacity.bound / alpha), _FINEST)) < tolerance / 2:
        # The first distance is only what the comparison happened to find, and so too small.
        tolerance = max(wanted, tolerance * steering.SEED_ACCURACY**2)
        capacity = min(climb(ratio, Goal(rsb, tolerance, name_phase=False)), capacity, key=lambda each: each.bound)
    factor = 1 / math.sqrt(
        sum(mark.probability * mark.potential.variance for mark in objective.marks) + steering.LEAST_PULL
    )
    best = None
    for power in steering.COOLINGS:
        cooled = objective.attempt(model.prior.cooled(capacity.point, factor * steering.COOLING**power), STANDARD)
        if best and (cooled is None or cooled.value > best.value):
            break
        best = cooled
    if best is None:
        raise ComputationError("the load is above the capacity, but no zero-temperature path could be evaluated there")
    return best.point


def _has_symmetric_energy(objective: Objective, top: float, size: float) -> bool:
    """For Ising spins and rare violations, the RS energy can be 0 at many times the capacity."""
    clear = top - steering.UNSEEN_ENERGY * size
    return climb(objective, Goal(0, stop_below=clear, name_phase=False).rough).bound < clear


def climb_cold(objective: Objective, goal: Goal, start: Path | None = None) -> Solution | Satisfied:
    """As `climb`, for a sum at zero temperature."""
    model, depth = objective.model, summit_depth(objective, goal)
    alpha, top = model.combination.load, model.combination.load * ceiling_of(objective.marks, depth)
    if top == math.inf:
        return climb(objective, goal, start)
    error = alpha * depth * (not isinstance(objective.marks[0].potential, SetPotential))
    if (ratio := summit_ratio(objective, depth)) is None:
        return Satisfied(top, error, True)
    if goal.rsb == 0 and model.prior.is_discrete:  # with no frozen step, the RS formula has a threshold of its own
        solution = climb(objective, goal, start)
        return solution if solution.bound < top else Satisfied(top, error, False)
    rsb, far_below = (
        None if goal.rsb is None else goal.rsb - model.prior.is_discrete,
        alpha / steering.FAR_ABOVE_CAPACITY,
    )
    symmetric = climb(ratio, Goal(0, stop_below=far_below, name_phase=False)).bound
    size = max(math.sqrt(mark.potential.variance) for mark in objective.marks)
    if symmetric < far_below and (not model.prior.is_discrete or _has_symmetric_energy(objective, top, size)):
        return climb(objective, goal, start)
    capacity = compare_with_capacity(ratio, alpha, rsb)
    if capacity.bound >= alpha:
        # Between the limit and the last rung the optimum is below the ceiling, but by less than the capacity's error.
        return Satisfied(top, error + size * max(alpha - capacity.value, 0), goal.rsb is None)
    seed = _seed(objective, ratio, capacity, rsb)
    solution = climb(objective, goal, seed) if alpha < symmetric else climb(objective, goal, start, [seed])
    if solution.bound < top - solution.best.noise:
        return solution
    # No path shows an energy, so all that is known is what the patterns beyond the capacity can cost.
    if (excess := size * (alpha - capacity.bound)) > steering.UNSEEN_ENERGY or solution.bound > top + max(
        error, goal.floor
    ):
        raise ComputationError("the load is above the capacity, but no path was found that shows a positive energy")
    return replace(solution, value=top, error=solution.error + excess)
