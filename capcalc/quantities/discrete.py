"""Weights from a finite alphabet. A shell has one mean square ρ, and its parameter is the logit of ρ between the
least and the greatest square of a letter."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit, logit

from capcalc.basics.errors import ComputationError, InputError
from capcalc.basics.spelling import number
from capcalc.channels.base import Channel
from capcalc.channels.sets import SetChannel
from capcalc.commands.alphabets import DISCRETE
from capcalc.constraints.closed_set import ClosedSet
from capcalc.numerics.arrays import Array
from capcalc.parisi.functional.correlation import Correlation
from capcalc.parisi.objective import Iterate
from capcalc.parisi.outer.maximiser import Point
from capcalc.parisi.priors.alphabet import Site, alphabet_prior, held
from capcalc.parisi.priors.base import Prior
from capcalc.parisi.priors.ising import ThermalCost
from capcalc.parisi.search.steering import GRID_SPACING
from capcalc.quadrature.resolution import STANDARD
from capcalc.quantities.family import Family

_BEYOND = 3.0  # how far the grid reaches past the mean squares that the letters' own scales suggest
_ONE_SQUARE = 1e-12
_ROUNDING = 1e-6  # relative to the greatest response of the overlaps to the fields


@dataclass(frozen=True)
class Alphabet(Family):
    closed: ClosedSet
    letters: tuple[float, ...]
    correlation: Correlation
    spins = DISCRETE

    @cached_property
    def _wall(self) -> SetChannel:
        return SetChannel(self.closed)

    @cached_property
    def _squares(self) -> Array:
        return np.unique(np.square(self.letters))

    @property
    def _is_ising(self) -> bool:
        """±σ, which has a single shell."""
        return bool(np.ptp(self._squares) <= _ONE_SQUARE * self._squares[-1])

    def _mean_square(self, parameters: Array) -> float:
        return float(self._squares[0] + np.ptp(self._squares) * expit(parameters.sum()))

    def _shell_of(self, mean_square: float) -> tuple[Prior, Channel]:
        prior = alphabet_prior(np.array(self.letters) / np.sqrt(mean_square))
        return replace(prior, correlation=self.correlation), self._wall

    def shell(self, parameters: Array) -> tuple[Prior, Channel]:
        return self._shell_of(self._mean_square(parameters))

    def shell_in(self, record: Mapping[str, Any]) -> tuple[Prior, Channel]:
        mean_square = number(record.get("self_overlap"), "self_overlap")
        if not (self._is_ising or self._squares[0] < mean_square < self._squares[-1]):
            raise InputError(
                "self_overlap must lie between the least and the greatest square of a letter", "self_overlap"
            )
        return self._shell_of(self._squares[0] if self._is_ising else mean_square)

    def grid(self) -> list[Array]:
        """From the mean square of evenly used letters, outward: down to where only the two least squares are used."""
        if self._is_ising:
            return [np.zeros(0)]
        shares = (np.square(self.letters) - self._squares[0]) / np.ptp(self._squares)
        even, lowest = logit(shares.mean()), logit(shares[shares > 0].min() / 2)
        below = np.arange(even, min(even, lowest) - _BEYOND, -GRID_SPACING)
        return [np.array([each]) for each in (*below, *np.arange(even, _BEYOND, GRID_SPACING)[1:])]

    def fields(self, best: Point) -> dict[str, Any]:
        mean_square, at = self._mean_square(best.parameters), best.solution.best
        if self._is_ising:
            return {"self_overlap": mean_square, "shares": (1 / 2, 1 / 2)}
        _require_concave(at.objective.evaluate(at.point, STANDARD))
        site, outcome = held(
            Site.of_mean_square(np.array(self.letters) / np.sqrt(mean_square)), at.point, at.resolution
        )
        return {"self_overlap": mean_square, "shares": tuple(site.shares(outcome).tolist())}


def _require_concave(at: Iterate) -> None:
    """Only for ±1 is it known that the fields at which the cost is stationary are those at which it is greatest."""
    assert isinstance(at.cost, ThermalCost)
    levels = at.path.steps + 1
    responses = np.linalg.eigvals(at.cost.responses[0][:levels, :levels]).real
    if responses.min() < -_ROUNDING * responses.max():
        raise ComputationError("the cost of this alphabet is not concave in its fields at the path found")
