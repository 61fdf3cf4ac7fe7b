"""The entropy of the solutions of hard constraints."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from capcalc.basics.errors import ComputationError
from capcalc.commands.declaration import Question
from capcalc.commands.of_sets import Entropy
from capcalc.parisi.objective import Objective
from capcalc.parisi.search.goal import Goal, Solution
from capcalc.parisi.search.ladder import climb
from capcalc.parisi.search.satisfiability import compare_with_capacity
from capcalc.potentials.penalties import log_probability
from capcalc.quantities.constraint import Constraint, Load, Solvable
from capcalc.quantities.question import Settings, Statement, Verifiable

_DIVERGED = 1e3  # times the annealed value: a path this low is on its way to −∞
_MIDDLING_TAIL = 0.7
_SURE = 10.0  # errors by which a fraction must differ from the capacity to need no second look
_AT_CAPACITY = 1e-8  # the most that a load may differ from the capacity, relatively, and not be told apart from it


@dataclass(frozen=True)
class EntropyQuestion(Verifiable):
    constraint: Constraint
    alpha: float | str
    settings: Settings

    @property
    def load(self) -> Load:
        return Load.of(self.alpha, self.constraint, self.settings.tol)

    def statement(self, record: Mapping[str, Any]) -> Statement:
        return Statement(self.constraint.free_energy(self.load.alpha), shift=self.constraint.prior.log_states)

    def solve(self) -> Entropy:
        shift, load = self.constraint.prior.log_states, self.load
        solution, fields = hard_limit(self.constraint, load, self.settings.goal(shift=shift))
        if solution is None:
            return Entropy(entropy=-math.inf, **fields, **load.fields)
        fields = self.settings.fields(solution, **fields, **load.fields)
        return Entropy(entropy=solution.value + shift, upper_bound=solution.bound + shift, **fields)


def entropy_question(constraint: Solvable, alpha: float | str, settings: Settings) -> Question[Entropy]:
    if isinstance(constraint, Constraint):
        return EntropyQuestion(constraint, alpha, settings)
    from capcalc.quantities.family import Family, FamilyEntropyQuestion

    assert isinstance(constraint, Family)
    return FamilyEntropyQuestion(constraint, alpha, settings)


class HardLimit(NamedTuple):
    solution: Solution | None  # None where P(α) is −∞
    fields: dict[str, Any]


def _no_solutions(guarantee: str) -> HardLimit:
    return HardLimit(None, {"error": 0.0, "phase": "unsatisfiable", "guarantee": guarantee})


def _side_of_capacity(constraint: Constraint, load: Load, rsb: int | None) -> int:
    """−1 below the capacity of so many steps, 1 above it, and 0 if the load cannot be told from it."""
    alpha, fraction = load.alpha, math.nan if load.fraction is None else load.fraction
    is_clear = fraction == 1 or abs(fraction - 1) > _SURE * load.error / alpha + _AT_CAPACITY
    if is_clear and (rsb is None or fraction < 1):  # fewer steps only raise the capacity
        return (fraction > 1) - (fraction < 1)
    capacity = compare_with_capacity(Objective(constraint.ratio()), alpha, rsb)
    doubt = min(capacity.error + load.error, _AT_CAPACITY * alpha) if math.isfinite(capacity.error) else load.error
    return 0 if abs(capacity.value - alpha) <= doubt else 1 if capacity.value < alpha else -1


def hard_limit(constraint: Constraint, load: Load, goal: Goal) -> HardLimit:
    """P(α) for the hard wall."""
    prior, alpha, objective = constraint.prior, load.alpha, Objective(constraint.free_energy(load.alpha))
    goal = load.tightened(goal)._replace(stop_below=-_DIVERGED * (1 - alpha * log_probability(constraint.closed)))
    is_branch = prior.is_discrete and goal.rsb == 0
    side = _side_of_capacity(constraint, load, goal.rsb)
    # The theorems leave out the capacity itself. There Gardner's volume is −∞, while the Ising entropy reaches 0.
    is_at_capacity, is_above = side == 0, side > 0 or (side == 0 and not prior.is_discrete)
    if is_above and not is_branch:
        return _no_solutions("prediction" if is_at_capacity else "theorem")
    solution = climb(objective, goal)
    if is_branch and math.isinf(solution.error):  # toward overlap 1 it can fall to −∞ while its branch still exists
        middling = objective.model.temperature.symmetric_path(_MIDDLING_TAIL, 1)
        solution = climb(objective, goal, objective.cost_type.near(middling))
    if math.isinf(solution.error):
        if is_above:
            return _no_solutions("theorem")
        raise ComputationError("the load is below the capacity, but so close that the search found no least entropy")
    if is_above:
        return HardLimit(load.including_error(solution), {"phase": "unsatisfiable", "guarantee": "upper-bound"})
    # With no half-line the hard limit of the soft formula is only an upper bound on the hard entropy.
    is_exact = solution.optimal and constraint.closed.is_tail_accessible
    guarantee = "prediction" if is_at_capacity else "theorem" if is_exact else "upper-bound"
    return HardLimit(load.including_error(solution), {"guarantee": guarantee})
