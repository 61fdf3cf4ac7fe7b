"""Ground states, from the zero-temperature formulas."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from capcalc.channels.base import GivenChannel
from capcalc.commands.of_potentials import GroundState
from capcalc.parisi.model import Model, Sum
from capcalc.parisi.objective import Objective
from capcalc.parisi.outer.averaging import climb_cold_averaged
from capcalc.parisi.priors.base import Prior
from capcalc.parisi.search.goal import Satisfied, Solution
from capcalc.parisi.temperature import ZERO
from capcalc.quantities.constraint import Load
from capcalc.quantities.given import constraint_of
from capcalc.quantities.question import Settings, Statement, Verifiable, guarantee

SATISFIABLE = "every pattern can reach its best value at once"


def cold_fields(found: Solution | Satisfied, settings: Settings, /, **more: Any) -> dict[str, Any]:
    if isinstance(found, Satisfied):
        return {"error": found.error, "phase": "satisfiable", "message": SATISFIABLE, **more}
    return settings.fields(found, **more)


@dataclass(frozen=True)
class GroundStateQuestion(Verifiable):
    prior: Prior
    reward: GivenChannel  # minus the loss
    alpha: float | str
    settings: Settings

    @cached_property
    def load(self) -> Load:
        return Load.of(self.alpha, constraint_of(self.prior, self.reward), self.settings.tol)

    @property
    def model(self) -> Model:
        return Model(self.prior, self.reward, ZERO, Sum(load=self.load.alpha))

    def statement(self, record: Mapping[str, Any]) -> Statement:
        return Statement(self.model, "lower_bound", sign=-1)

    def is_proved(self, found: Solution | Satisfied) -> bool:
        constraint = constraint_of(self.prior, self.reward)
        # Below the capacity of a set that holds a half-line, solutions are proved to exist.
        if (
            isinstance(found, Satisfied)
            and constraint
            and (not found.optimal or (constraint.closed.is_tail_accessible and self.load.fraction != 1))
        ):
            return True
        is_covered = self.model.prior.covers_bounded_ground_states and self.reward.is_bounded_and_continuous()
        if len(self.reward.marks(self.reward.first_rule)) > 1:  # the theorem with marks asks for more
            return is_covered and self.reward.is_lipschitz()
        return is_covered or self.reward.is_half_space_quadratic()

    def solve(self) -> GroundState:
        found = climb_cold_averaged(Objective(self.model), self.load.tightened(self.settings.goal()))
        if isinstance(found, Solution):
            found = self.load.including_error(found)
        return GroundState(
            energy=-found.value,
            lower_bound=-(found.bound if isinstance(found, Solution) else found.value),
            guarantee=guarantee(self.is_proved(found), found.optimal, "lower-bound"),
            **cold_fields(found, self.settings, **self.load.fields),
        )
