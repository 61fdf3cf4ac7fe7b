"""A capacity as a theorem: the solver proposes a path, and the trusted core proves the bound at it."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

from capcalc.basics.errors import ComputationError
from capcalc.commands.of_capacities import Proof
from capcalc.parisi.objective import Objective
from capcalc.parisi.search.goal import Solution
from capcalc.parisi.search.ladder import climb
from capcalc.quantities.capacity import replica_symmetric
from capcalc.quantities.certificate import Prover, exact
from capcalc.quantities.constraint import Constraint
from capcalc.quantities.question import Settings

# In tolerances: how far above the capacity the bound may be, and the path's own value. The rest is for the balls and
# the rounding, and for the error of the capacity itself.
_MOST_EXCESS, _PATH_EXCESS = 1.75, 1.1
_TIGHTENINGS = (0.2, 0.05, 0.01)  # no extrapolation can be proved, so the ladder must go further than usual
_SHARPENINGS = (1, 0.1)
_MOST_DIGITS = 15


def _rounded_up(bound: Fraction, highest: float, tol: float) -> float:
    """To as few digits as keep it below `highest`, but no fewer than the tolerance asks."""
    for digits in range(math.ceil(-math.log10(tol)), _MOST_DIGITS + 1):
        unit = Fraction(10) ** (math.floor(math.log10(bound)) + 1 - digits)
        if (found := float((bound // unit + 1) * unit)) <= highest:
            break
    assert exact(found) > bound
    return found


@dataclass(frozen=True)
class ProofQuestion:
    constraint: Constraint
    settings: Settings

    def _proposal(self) -> Solution:
        ratio, goal = Objective(self.constraint.ratio()), self.settings.relative_goal
        for tightening in _TIGHTENINGS:
            solution = climb(ratio, goal.tightened(tightening))
            if solution.bound <= solution.value * (1 + _PATH_EXCESS * goal.tolerance):
                break
        return solution

    def solve(self) -> Proof:
        solution, tol, prior = self._proposal(), self.settings.tol, self.constraint.prior
        prover, highest = Prover(self.constraint, tol), solution.value * (1 + _MOST_EXCESS * tol)
        for sharpening in _SHARPENINGS:
            bound, path = prover(solution.best.public_path, solution.value, sharpening)
            if bound is not None and bound < highest:
                break
        if bound is None:
            raise ComputationError("the enclosure is too wide to prove any bound")
        rounded = _rounded_up(bound, highest, tol)
        result = Proof(
            proved_bound=rounded,
            capacity=solution.value,
            rs=replica_symmetric(solution),
            annealed=self.constraint.annealed(prior.log_states) if prior.is_discrete else math.nan,
            statement=prover.statement(rounded),
            guarantee="upper-bound",
            **self.settings.fields(solution, path=path, q_min=path.q_min, q_max=path.q_max),
        )
        if rounded <= solution.value * (1 + 2 * tol):
            return result
        message = (
            f"the bound is proved, but lies {rounded / solution.value - 1:.1e} above the capacity: try a looser --tol"
        )
        return replace(result, status="tolerance-missed", message=message)
