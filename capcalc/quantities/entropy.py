"""The entropy of the solutions of hard constraints."""

import math
from typing import Any

import numpy as np

from capcalc.case import Case
from capcalc.constraints.named import SetLike
from capcalc.parisi.ladder import Goal, Solution, climb
from capcalc.parisi.path import Path
from capcalc.parisi.problem import Problem, single
from capcalc.parisi.spins import COSTS
from capcalc.potentials.penalties import SetPotential, log_probability
from capcalc.quantities.capacity import compare_with_capacity, with_load
from capcalc.quantities.report import build, command, goal_of, guarantee
from capcalc.results import Entropy


@command
def entropy(
    spins: str,
    set: SetLike = "halfspace",
    *,
    alpha: float | str,
    margin: float | None = None,
    kappa: float | None = None,
    K: float | None = None,
    delta: float | None = None,
    rsb: int | str = "full",
    tol: float = 1e-6,
    show: str | None = None,
) -> Entropy:
    """(1/N) log of the number of solutions (Ising), or of their share of the sphere. It is −∞ above the capacity.

    With `rsb=0` it is the replica-symmetric branch, even where that is negative.
    """
    case = with_load(Case("entropy", locals()))
    shift = math.log(2) * (case.spins == "ising")
    solution, fields = hard_limit(case, goal_of(case, shift=shift))
    if solution is None:
        return build(Entropy, case, entropy=-math.inf, **fields)
    return build(
        Entropy, case, solution, entropy=solution.value + shift, upper_bound=solution.best.value + shift, **fields
    )


def hard_limit(case: Case, goal: Goal) -> tuple[Solution | None, dict[str, Any]]:
    """P(α) for the hard wall, or None where it is −∞, and the other fields of a result."""
    closed, alpha = case.closed, case.alpha
    problem = Problem(case.spins, single(SetPotential(closed)), alpha)
    unsatisfiable = {"error": 0.0, "phase": "unsatisfiable", "guarantee": "theorem"}
    diverged = -1e3 * (1 - alpha * log_probability(closed))
    if case.spins == "ising" and goal.rsb == 0:
        # Toward overlap 1 the RS formula can fall to −∞ while its branch still exists.
        middling = COSTS["ising"].near(Path(np.array([0.3, 0.7]), np.ones(1)))
        branches = (climb(problem, goal._replace(stop_below=diverged), warm) for warm in ((), (middling,)))
        solution = next((each for each in branches if math.isfinite(each.error)), None)
        if solution is None:
            return None, unsatisfiable
        if solution.value < -math.log(2):
            return solution, {"phase": "unsatisfiable", "guarantee": "upper-bound"}
    else:
        capacity = compare_with_capacity(case.spins, closed, alpha, goal.rsb)
        doubt = min(capacity.error, 1e-8 * alpha) if math.isfinite(capacity.error) else 0
        # Gardner's volume is already −∞ at the capacity itself, while the Ising entropy reaches 0 there.
        if capacity.value - alpha < (doubt if case.spins == "spherical" else -doubt):
            return None, unsatisfiable
        solution = climb(problem, goal._replace(stop_below=diverged))
        if not math.isfinite(solution.error):
            return None, unsatisfiable
    # With no half-line the hard limit of the soft formula is only an upper bound on the hard entropy.
    return solution, {"guarantee": guarantee(closed.is_tail_accessible, solution.optimal)}
