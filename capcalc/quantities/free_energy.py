"""The free energy of any potential."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from capcalc.basics.errors import InputError
from capcalc.channels.base import GivenChannel
from capcalc.channels.formula import FormulaChannel
from capcalc.commands.of_potentials import FreeEnergy
from capcalc.formulas.expression import Expression, Formula
from capcalc.parisi.model import Model, Sum
from capcalc.parisi.objective import Objective
from capcalc.parisi.outer.averaging import climb_averaged
from capcalc.parisi.priors.base import Prior
from capcalc.parisi.temperature import FINITE
from capcalc.quantities.constraint import Load
from capcalc.quantities.gaussian_spins import GaussianQuestion
from capcalc.quantities.gibbs_mean import mean_potential
from capcalc.quantities.given import constraint_of
from capcalc.quantities.question import Settings, Statement, Verifiable, guarantee
from capcalc.quantities.spins import prior_of


@dataclass(frozen=True)
class FreeEnergyQuestion(Verifiable):
    prior: Prior
    channel: GivenChannel
    load: Load
    field: float
    settings: Settings

    @property
    def model(self) -> Model:
        return Model(self.prior, self.channel, FINITE, Sum(load=self.load.alpha, field=self.field))

    def statement(self, record: Mapping[str, Any]) -> Statement:
        return Statement(self.model)

    def is_proved(self) -> bool:
        channel = self.channel
        if not self.field and self.model.prior.covers_integrable_potentials and channel.is_integrable():
            return True
        return channel.is_lipschitz() or (not self.field and channel.is_half_space_quadratic())

    def solve(self) -> FreeEnergy:
        load = self.load
        solution = load.including_error(climb_averaged(Objective(self.model), load.tightened(self.settings.goal())))
        return FreeEnergy(
            free_energy=solution.value,
            upper_bound=solution.bound,
            mean_potential=mean_potential(self.channel, solution.best),
            guarantee=guarantee(self.is_proved(), solution.optimal),
            **self.settings.fields(solution, **load.fields),
        )


def free_energy_question(
    spins: str,
    activation: Formula | None,
    channel: GivenChannel,
    strength: float,
    alpha: float | str,
    field: float,
    mass: float | None,
    settings: Settings,
) -> FreeEnergyQuestion | GaussianQuestion:
    """For the potential strength × channel. Gaussian spins are no prior of the engine's, but a maximum over spheres."""
    if (spins == "gaussian") != (mass is not None):
        raise InputError("gaussian spins need a mass, as in --mass 0.5, and the other spins take none", "mass")
    if mass is not None and activation is not None:
        raise InputError("an activation needs ising or spherical spins, whose norm is fixed", "activation")
    prior = prior_of(spins, activation) if mass is None else None
    load = Load.of(alpha, constraint_of(prior, channel) if prior else None, settings.tol)
    channel = channel.scaled(strength) if strength != 1 else channel
    if not strength:
        channel = FormulaChannel(Expression("0", "potential", ["x"]))
    if prior:
        return FreeEnergyQuestion(prior, channel, load, field, settings)
    assert mass is not None
    return GaussianQuestion(channel, load.alpha, field, mass, settings)
