"""Projection pursuit with no labels: the best mean score of one projection of Gaussian data."""

from dataclasses import dataclass

from capcalc.channels.base import Channel, GivenChannel
from capcalc.commands.of_potentials import Pursuit
from capcalc.parisi.model import Model, Sum
from capcalc.parisi.objective import Objective
from capcalc.parisi.priors import prior_named
from capcalc.parisi.search.satisfiability import climb_cold
from capcalc.parisi.temperature import ZERO
from capcalc.quantities.ground_state import cold_fields
from capcalc.quantities.question import Settings, guarantee


def pursuit_model(score: Channel, alpha: float) -> Model:
    """Its minimum is α times the best mean score."""
    return Model(prior_named("spherical"), score, ZERO, Sum(load=alpha))


@dataclass(frozen=True)
class PursuitQuestion:
    score: GivenChannel
    alpha: float
    settings: Settings

    def solve(self) -> Pursuit:
        found = climb_cold(Objective(pursuit_model(self.score, self.alpha)), self.settings.goal(1 / self.alpha))
        is_proved = self.score.is_bounded_and_continuous() or self.score.is_half_space_quadratic()
        return Pursuit(
            maximum=found.value / self.alpha,
            guarantee=guarantee(is_proved, found.optimal),
            **cold_fields(found, self.settings, error=found.error / self.alpha),
        )
