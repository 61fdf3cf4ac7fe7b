"""The capacity: the number of random constraints per spin at which solutions vanish."""

import math
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from capcalc.case import Case
from capcalc.constraints.closed_set import ClosedSet
from capcalc.constraints.named import SetLike
from capcalc.errors import InputError
from capcalc.gaussian import tails
from capcalc.gaussian.audit import TAIL_LIMIT, tail_error
from capcalc.options import Fraction
from capcalc.parisi.ladder import Goal, Solution, climb
from capcalc.parisi.path import Path
from capcalc.parisi.problem import Iterate, Problem, single
from capcalc.potentials.penalties import SetPotential, log_probability
from capcalc.quantities.report import build, command
from capcalc.results import Capacity


@command
def ising(
    set: SetLike = "halfspace",
    *,
    margin: float | None = None,
    kappa: float | None = None,
    K: float | None = None,
    delta: float | None = None,
    method: str = "ratio",
    rsb: int | str = "full",
    tol: float = 1e-6,
    show: str | None = None,
) -> Capacity:
    """The capacity for Ising spins: the infimum over overlap paths of (log 2 + A) / (−Φ).

    It is the sharp SAT/UNSAT threshold for a set that holds a half-line, and otherwise an upper bound on it.
    The ladder stops when its estimated error is below `tol`, relatively; if it cannot, ResultError is raised.
    """
    return _capacity(Case("ising", locals()))


@command
def spherical(
    set: SetLike = "halfspace",
    *,
    margin: float | None = None,
    kappa: float | None = None,
    K: float | None = None,
    delta: float | None = None,
    method: str = "ratio",
    rsb: int | str = "full",
    tol: float = 1e-6,
    show: str | None = None,
) -> Capacity:
    """The capacity on the sphere: the largest load at which the solutions' log-volume per spin is finite.

    It is the sharp SAT/UNSAT threshold for a half-space. For a set with no half-line it is an upper bound.
    The ladder stops when its estimated error is below `tol`, relatively; if it cannot, ResultError is raised.
    """
    return _capacity(Case("spherical", locals()))


def annealed_capacity(closed: ClosedSet) -> float:
    return math.log(2) / -log_probability(closed)


def ratio_problem(spins: str, closed: ClosedSet, beta: float = math.inf) -> Problem:
    """The problem whose minimum is the capacity or, for Ising spins at finite β, the least ratio."""
    marks, is_ising = single(SetPotential(closed, beta=beta)), spins == "ising"
    return Problem(
        spins,
        marks,
        None,
        cold=not is_ising,
        offset=math.log(2) * is_ising,
        load=annealed_capacity(closed) / min(beta, 1),
    )


def capacity_guarantee(spins: str, closed: ClosedSet, solution: Solution) -> str:
    if not (solution.optimal and closed.is_tail_accessible):
        return "upper-bound"
    return "threshold" if spins == "ising" or closed.is_half_space else "volume-threshold"


def compare_with_capacity(spins: str, closed: ClosedSet, alpha: float, rsb: int | None) -> Solution:
    """The capacity, only as exactly as is needed to tell on which side of it `alpha` lies."""
    problem = ratio_problem(spins, closed)
    solution = climb(problem, Goal(rsb, 1e-7, stop_below=alpha, stop_above=alpha, name_phase=False))
    if solution.best.value >= alpha and solution.value - solution.error < alpha:
        return climb(problem, Goal(rsb, 1e-9, stop_below=alpha, stop_above=alpha, name_phase=False), solution.warm)
    return solution


@lru_cache(maxsize=16)  # so that a sweep over fractions of one capacity solves for it once
def capacity_alone(spins: str, closed: ClosedSet, tolerance: float) -> float:
    return climb(ratio_problem(spins, closed), Goal(tolerance=tolerance, name_phase=False)).value


def with_load(case: Case) -> Case:
    """Turn an `alpha` that is a fraction of the capacity into a load."""
    if isinstance(case.inputs.get("alpha"), Fraction):
        if not case.has_set or case.spins == "gaussian":
            raise InputError(
                f"alpha {case.alpha} is a fraction of a capacity, and this case has none: give a number", "alpha"
            )
        case.replace(
            alpha=case.alpha * capacity_alone(case.spins, case.closed, case.tol), alpha_fraction=float(case.alpha)
        )
    return case


class _Bracket(NamedTuple):
    low: float
    high: float
    solution: Solution


def _sensitivity(at: Iterate) -> float:
    """How fast the function whose sign is bisected falls with log α."""
    return 1.0 if at.problem.cold else at.problem.offset + at.cost.value


def _bisect(ratio: Problem, goal: Goal, symmetric: Iterate) -> _Bracket:
    """Bisect α on the sign of the least entropy (on the sphere, of the least (A + α f)/A)."""
    floor = 0.6 * goal.tolerance * min(_sensitivity(symmetric), 1 if ratio.cold else ratio.offset)
    sign_goal = goal._replace(floor=floor, stop_below=0, stop_above=0, name_phase=False)
    low, high = 0.0, 1.5 * symmetric.value
    warm: tuple[Path, ...] = ()
    while True:
        while high - low > 0.5 * goal.tolerance * high:
            middle = (low + high) / 2
            solution = climb(replace(ratio, alpha=middle), sign_goal, warm)
            low, high = (middle, high) if solution.value > 0 else (low, middle)
            warm = solution.warm if math.isfinite(solution.error) else warm
        # Warm starts follow one branch, so the lower end is confirmed from scratch.
        final = sign_goal._replace(stop_below=-goal.tolerance, stop_above=math.inf, name_phase=True)
        solution = climb(replace(ratio, alpha=low), final)
        if solution.value > -min(solution.error, goal.tolerance):
            break
        low, high, warm = 0.0, low, solution.warm
    best = ratio.evaluate(solution.best.point, solution.best.resolution)
    # The signs near the root were only as sure as the ladder's error, in units of α.
    doubt = solution.error * best.value / _sensitivity(best)
    low, high = low - doubt, min(high + doubt, best.value + best.noise)
    return _Bracket(
        low,
        high,
        replace(solution, value=min((low + high) / 2, best.value), error=(high - low) / 2 + best.noise, best=best),
    )


def _replica_symmetric(solution: Solution) -> float:
    """On the same fine nodes as the answer, so that it is never seen below it."""
    best = solution.best
    assert solution.symmetric is not None
    return best.problem.evaluate(solution.symmetric.point, best.resolution).value if best.path.steps else best.value


def _capacity(case: Case) -> Capacity:
    # The value is stationary in the path and the contacts are not, so they need a finer one.
    is_jamming_shown = case.show == "fields" and case.spins == "spherical" and case.method == "ratio"
    goal, fields = Goal(case.most_steps, min(case.tol, 1e-8) if is_jamming_shown else case.tol), dict[str, Any]()
    with tails.recording() as used:
        problem = ratio_problem(case.spins, case.closed)
        if case.spins == "ising":
            fields["annealed"] = annealed_capacity(case.closed)
        if case.method == "ratio":
            solution = climb(problem, goal)
            fields["rs"] = _replica_symmetric(solution)
        else:
            symmetric = climb(problem, goal._replace(rsb=0, name_phase=False)).best
            fields["rs"] = symmetric.value
            fields["bracket_low"], fields["bracket_high"], solution = _bisect(problem, goal, symmetric)
    fields["tail_error"] = tail_error(used)
    if not fields["tail_error"] <= TAIL_LIMIT:
        fields["status"] = "check-failed"
        fields["message"] = (
            f"the fast Gaussian tails differ from mpmath by {fields['tail_error']:.1e}: check the scipy installation"
        )
    fields["guarantee"] = capacity_guarantee(case.spins, case.closed, solution)
    return build(Capacity, case, solution, capacity=solution.value, upper_bound=solution.best.value, **fields)
