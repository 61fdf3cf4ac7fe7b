"""The capacity for weights from a finite alphabet: the greatest, over their mean square ρ, of the least ratio.

The parameter of that search is the logit of ρ between the least and the greatest square of a letter.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from capcalc.basics.errors import ComputationError
from capcalc.commands.of_alphabets import DiscreteCapacity
from capcalc.constraints.closed_set import ClosedSet
from capcalc.numerics.arrays import Array
from capcalc.parisi.functional.correlation import Correlation
from capcalc.parisi.objective import Budget, Iterate, Objective
from capcalc.parisi.outer.maximiser import Maximiser, highest_of
from capcalc.parisi.priors.alphabet import Site, alphabet_prior, held
from capcalc.parisi.priors.ising import ThermalCost
from capcalc.parisi.search import steering
from capcalc.parisi.search.ladder import climb
from capcalc.quantities.constraint import Constraint
from capcalc.quantities.question import Settings

_SPACING, _APART, _FIRST_STEP = 0.6, 0.65, 0.2
_BEYOND = 3.0  # how far the grid reaches past the mean squares that the letters' own scales suggest
_ONE_SQUARE = 1e-12
_ROUNDING = 1e-6  # relative to the greatest response of the overlaps to the fields


@dataclass(frozen=True)
class DiscreteQuestion:
    alphabet: tuple[float, ...]
    closed: ClosedSet
    correlation: Correlation
    settings: Settings

    @cached_property
    def _squares(self) -> Array:
        return np.unique(np.square(self.alphabet))

    def _mean_square(self, parameters: Array) -> float:
        return float(self._squares[0] + np.ptp(self._squares) * expit(parameters[0]))

    def _letters(self, parameters: Array) -> Array:
        return np.array(self.alphabet) / self._mean_square(parameters) ** (1 / 2)

    def _objective(self, parameters: Array, budget: Budget) -> Objective:
        prior = replace(alphabet_prior(self._letters(parameters)), correlation=self.correlation)
        return Objective(Constraint(prior, self.closed).ratio(), budget=budget)

    def _grid(self) -> list[Array]:
        """From the mean square of evenly used letters, outward: down to where only the two least squares are used."""
        shares = (np.square(self.alphabet) - self._squares[0]) / np.ptp(self._squares)
        even, lowest = logit(shares.mean()), logit(shares[shares > 0].min() / 2)
        below, above = np.arange(even, min(even, lowest) - _BEYOND, -_SPACING), np.arange(even, _BEYOND, _SPACING)
        return [np.array([each]) for each in (*below, *above[1:])]

    def solve(self) -> DiscreteCapacity:
        budget, goal = Budget(steering.TEACHER_WORK), self.settings.relative_goal
        parameters: Array
        if np.ptp(self._squares) <= _ONE_SQUARE * self._squares[-1]:  # ±σ, which is the Ising case
            parameters, shares = np.zeros(1), np.full(2, 1 / 2)
            solution = climb(self._objective(parameters, budget), goal)
            value, error = solution.value, solution.error
        else:
            maximiser = Maximiser(lambda each: self._objective(each, budget), goal.tightened(steering.LADDER_SHARE))
            points = highest_of(maximiser.peaks(self._grid(), _APART), lambda each: maximiser.ascend(each, _FIRST_STEP))
            parameters, value, *_ = best = max(points, key=lambda each: each.value)
            solution, error = best.solution, max(each.value + each.error for each in points) - value
            _require_concave(solution.best)
            site, outcome = held(
                Site.of_mean_square(self._letters(parameters)), solution.point, solution.best.resolution
            )
            shares = site.shares(outcome)
        return DiscreteCapacity(
            capacity=value,
            self_overlap=self._mean_square(parameters),
            shares=tuple(shares.tolist()),
            guarantee="prediction",
            **self.settings.fields(solution, error=error),
        )


def _require_concave(at: Iterate) -> None:
    """Only for ±1 is it known that the fields at which the cost is stationary are those at which it is greatest."""
    assert isinstance(at.cost, ThermalCost)
    levels = at.path.steps + 1
    responses = np.linalg.eigvals(at.cost.responses[0][:levels, :levels]).real
    if responses.min() < -_ROUNDING * responses.max():
        raise ComputationError("the cost of this alphabet is not concave in its fields at the path found")
