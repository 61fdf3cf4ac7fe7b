"""A prior and a set: the models that they make, and loads that are fractions of their capacity."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from capcalc.basics.errors import InputError
from capcalc.channels.sets import SetChannel
from capcalc.commands.options import Fraction
from capcalc.commands.results import Frozen
from capcalc.constraints.closed_set import ClosedSet
from capcalc.numerics.arrays import TINY
from capcalc.parisi.model import Model, Ratio, Sum
from capcalc.parisi.objective import Objective
from capcalc.parisi.priors import prior_named
from capcalc.parisi.priors.base import Prior
from capcalc.parisi.search.goal import Goal, Solution
from capcalc.parisi.search.ladder import climb
from capcalc.parisi.temperature import FINITE
from capcalc.potentials.penalties import log_probability

# A value changes with the load as about 1/(distance from the capacity), and an energy twice as fast.
_CAPACITY_SHARE, _TIGHTEST = 0.3, 2e-10
LADDER_SHARE = 0.7  # of the tolerance, where the load has an error too


class Solvable(ABC):
    """Hard constraints on some kind of spins."""

    closed: ClosedSet

    @property
    @abstractmethod
    def spins(self) -> str: ...

    @abstractmethod
    def capacity(self, goal: Goal) -> Solution: ...

    @property
    def why_infinite(self) -> str | None:
        """If the capacity is."""
        return None

    def guarantee(self, is_optimal: bool) -> str:
        """Of a capacity."""
        return "prediction"


@dataclass(frozen=True)
class Constraint(Solvable):
    prior: Prior
    closed: ClosedSet

    @classmethod
    def of(cls, spins: str, closed: ClosedSet) -> "Constraint":
        return cls(prior_named(spins), closed)

    @property
    def spins(self) -> str:
        return self.prior.name

    @property
    def why_infinite(self) -> str | None:
        if self.prior.is_discrete or math.isfinite(self.prior.correlation.top_slope):
            return None
        return "the activation jumps, so the capacity grows without bound with the number of hidden units"

    def capacity(self, goal: Goal) -> Solution:
        return climb(Objective(self.ratio()), goal)

    @cached_property
    def wall(self) -> SetChannel:
        return SetChannel(self.closed)

    def _channel(self, beta: float) -> SetChannel:
        return self.wall if math.isinf(beta) else SetChannel(self.closed, beta=beta)

    def annealed(self, log_states: float) -> float:
        """The load at which the mean number of solutions vanishes."""
        return log_states / -log_probability(self.closed)

    def ratio(self, beta: float = math.inf) -> Model:
        """Its minimum is the capacity or, for discrete spins at finite β, the least ratio."""
        ratio = Ratio(load=self.annealed(math.log(2)) / min(beta, 1), offset=self.prior.log_states)
        return Model(self.prior, self._channel(beta), self.prior.capacity_temperature, ratio)

    def free_energy(self, alpha: float, beta: float = math.inf) -> Model:
        return Model(self.prior, self._channel(beta), FINITE, Sum(load=alpha))

    def guarantee(self, is_optimal: bool) -> str:
        if not (is_optimal and self.closed.is_tail_accessible):
            return "upper-bound"
        return "threshold" if self.prior.is_discrete or self.closed.is_half_space else "volume-threshold"


@lru_cache(maxsize=16)  # so that a sweep over fractions of one capacity solves for it once
def capacity_alone(constraint: Solvable, tolerance: float) -> tuple[float, float]:
    """And its error."""
    if constraint.why_infinite:
        return math.inf, 0
    solution = constraint.capacity(Goal(tolerance=tolerance, name_phase=False))
    return solution.value, solution.error


class Load(NamedTuple):
    alpha: float
    error: float = 0
    fraction: float | None = None

    @classmethod
    def of(cls, alpha: float | str, constraint: Solvable | None, tol: float) -> "Load":
        if not isinstance(alpha, Fraction):
            return cls(float(alpha))
        if constraint is None:
            raise InputError(
                f"alpha {alpha} is a fraction of a capacity, and this case has none: give a number", "alpha"
            )
        # A power of 2, so that neighbouring rows share the capacity.
        share = _CAPACITY_SHARE * min(abs(1 - alpha) / alpha / (1 + (alpha > 1)), 1)
        capacity, error = capacity_alone(constraint, max(tol * 2 ** math.floor(math.log2(share + TINY)), _TIGHTEST))
        if math.isinf(capacity):
            raise InputError(
                f"alpha {alpha} is a fraction of a capacity, and this one is infinite: give a number", "alpha"
            )
        return cls(alpha * capacity, alpha * error, float(alpha))

    def tightened(self, goal: Goal) -> Goal:
        return goal.tightened(LADDER_SHARE) if self.error else goal

    def including_error(self, solution: Solution) -> Solution:
        """The minimum changes with the load at the rate Φ."""
        return solution.corrected(0, self.error * abs(solution.best.channel.value))

    @property
    def fields(self) -> dict[str, Any]:
        return (
            {} if self.fraction is None else {"inputs": Frozen({"alpha": self.alpha, "alpha_fraction": self.fraction})}
        )
