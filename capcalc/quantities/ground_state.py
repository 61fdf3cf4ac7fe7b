"""Ground states, from the zero-temperature formulas."""

import math
from typing import NamedTuple

import numpy as np

from capcalc.case import Case
from capcalc.constraints.closed_set import ClosedSet
from capcalc.constraints.named import SetLike
from capcalc.errors import InputError
from capcalc.parisi.ladder import Goal, Solution, climb
from capcalc.parisi.path import Path
from capcalc.parisi.problem import Problem, single
from capcalc.potentials import regularity
from capcalc.potentials.base import Potential
from capcalc.potentials.expression import Expression, Formula
from capcalc.potentials.formulas import combination
from capcalc.potentials.penalties import SetPotential, log_probability
from capcalc.quantities.capacity import annealed_capacity, compare_with_capacity, with_load
from capcalc.quantities.report import build, command, goal_of, guarantee
from capcalc.results import GroundState

SATISFIABLE = "every pattern can reach its best value at once"
_COLD = 10.0


@command
def ground_state(
    spins: str,
    loss: Formula | None = None,
    *,
    alpha: float | str,
    set: SetLike | None = None,
    margin: float | None = None,
    kappa: float | None = None,
    K: float | None = None,
    delta: float | None = None,
    penalty: str | None = None,
    rsb: int | str = "full",
    tol: float = 1e-6,
    show: str | None = None,
) -> GroundState:
    """lim min (1/N) Σ loss(h_k), for a `loss` or a set's `penalty`. A penalty gives exactly 0 below the capacity."""
    case = with_load(Case("ground-state", locals()))
    if case.has_set:
        reward: Potential = SetPotential(case.closed, case.penalty, 1.0)
    else:
        reward = combination([(-1.0, Expression(case.loss, "loss", ["x"]))], cold=True)
    found = highest_total(case.spins, reward, case.alpha, goal_of(case), case.closed if case.has_set else None)
    half_space_quadratic = case.has_set and case.penalty == "quadratic" and case.closed.is_half_space
    proved = half_space_quadratic or (case.spins == "spherical" and is_bounded_and_continuous(reward))
    if found.solution is None:
        proved = proved or (case.has_set and case.closed.is_tail_accessible and case.most_steps is None)
    bound = found.solution.best.value if found.solution else found.value
    fields = found.fields(proved, "lower-bound")
    return build(
        GroundState, case, found.solution, energy=-found.value, lower_bound=-bound, error=found.error, **fields
    )


def is_bounded_and_continuous(potential: Potential) -> bool:
    return regularity.is_bounded(potential) and regularity.is_continuous(potential)


class Maximum(NamedTuple):
    value: float
    error: float
    solution: Solution | None  # None where every pattern reaches the potential's supremum, and c is infinite
    optimal: bool

    def fields(self, proved: bool, bound: str) -> dict[str, str]:
        found = {"guarantee": guarantee(proved, self.optimal, bound)}
        return found if self.solution else found | {"phase": "satisfiable", "message": SATISFIABLE}


def highest_total(spins: str, reward: Potential, alpha: float, goal: Goal, summit: ClosedSet | None = None) -> Maximum:
    """lim max (1/N) Σ reward(h_k). `summit` is the set on which the reward is 0, its supremum, if that is known."""
    top, depth, seeds = 0.0, 0.0, []
    if summit is None:
        depth = 0.1 * goal.floor / alpha
        top, summit, whole = _summit(reward, depth)
        if whole:
            return Maximum(alpha * top, alpha * depth, None, True)
    if summit is not None:
        capacity = compare_with_capacity(
            spins, summit, alpha, goal.rsb if spins == "spherical" or not goal.rsb else goal.rsb - 1
        )
        frozen_allowed = spins == "spherical" or goal.rsb != 0
        if capacity.best.value >= alpha and frozen_allowed:
            # Between the limit and the last rung the optimum is above 0, but by less than the capacity's error.
            return Maximum(alpha * top, alpha * depth + max(alpha - capacity.value, 0), None, goal.rsb is None)
        seeds = _just_unsatisfiable(capacity.best.point, spins) if frozen_allowed else []
    problem = Problem(spins, single(reward), alpha, cold=True)
    solution = climb(problem, goal, seeds=seeds)
    if solution.best.value >= alpha * top and summit is not None:
        return Maximum(alpha * top, alpha * depth, None, False)  # RS alone is satisfiable beyond the true capacity
    return Maximum(solution.value, solution.error, solution, solution.optimal)


def _summit(reward: Potential, depth: float) -> tuple[float, ClosedSet | None, bool]:
    """The reward's supremum, the set on which it is nearly reached (unless tiny), and whether that is the line."""
    found = regularity.summit(reward, depth)
    if found is None:
        return math.inf, None, False
    top, intervals = found
    top = round(top, 13) + 0.0
    if intervals == [(-math.inf, math.inf)]:
        return top, None, True
    try:
        closed = ClosedSet.union(intervals)
        if -math.expm1(log_probability(closed)) < 1e-25:
            return top, None, True
        return top, closed if annealed_capacity(closed) > 0.011 else None, False
    except InputError:
        return top, None, False


def _just_unsatisfiable(point: Path, spins: str) -> list[Path]:
    """Zero-temperature paths that continue the capacity's own path to loads just above it."""
    if spins == "spherical":
        return [Path(point.lengths, point.weights * _COLD, _COLD)]
    # The whole hard path is cooled, and a frozen level is put on top of it.
    return [Path(np.append(point.variances, 10.0) / _COLD**2, point.weights * _COLD, 1.0)]
