"""Gaussian spins, which live on the best sphere. The parameter is log ρ, from its value with no potential."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from capcalc.basics.errors import ComputationError, InputError
from capcalc.basics.spelling import number
from capcalc.channels.base import GivenChannel, ListedChannel, Mark, Rule
from capcalc.commands.of_potentials import FreeEnergy
from capcalc.numerics.arrays import Array
from capcalc.parisi.model import Model, Sum
from capcalc.parisi.objective import Budget, Objective
from capcalc.parisi.outer.averaging import averaged, with_rule_for
from capcalc.parisi.outer.maximiser import Maximiser, Point, highest_of
from capcalc.parisi.priors import prior_named
from capcalc.parisi.search import steering
from capcalc.parisi.search.goal import Goal
from capcalc.parisi.search.ladder import climb
from capcalc.parisi.temperature import FINITE, ZERO
from capcalc.potentials.quadratic import PiecewiseQuadratic
from capcalc.quadrature.panels import Symmetry
from capcalc.quantities.gibbs_mean import MeanCeiling, mean_potential
from capcalc.quantities.question import Settings, Statement, Verifiable, guarantee

_SPACING, _APART = 0.7, 0.75
_RADII = _SPACING * np.array(sorted(range(-45, 86), key=abs))
_SAMPLING_SLACK = 0.1  # the ceiling comes from samples of the potential
_PAST_BALANCE = 14.0  # how far the search goes, beyond where the squares and the mass could balance other terms
_SPHERE = "spherical"


@dataclass(frozen=True)
class GaussianQuestion(Verifiable):
    channel: GivenChannel
    alpha: float
    field: float
    mass: float
    settings: Settings

    def on_sphere(self, rho: float) -> Statement:
        stretch = math.sqrt(rho)
        model = Model(
            prior_named(_SPHERE),
            self.channel.scaled(1, stretch),
            FINITE,
            Sum(load=self.alpha, field=self.field * stretch),
        )
        return Statement(model, shift=self._volume(rho))

    def _volume(self, rho: float) -> float:
        return math.log(2 * math.pi * math.e * rho) / 2 - self.mass * rho

    def statement(self, record: Mapping[str, Any]) -> Statement:
        if (rho := number(record.get("rho"), "rho")) <= 0:
            raise InputError("a result for Gaussian spins needs a positive rho", "rho")
        return self.on_sphere(rho)

    def _rho(self, parameters: Array) -> float:
        return math.exp(parameters[0]) / (2 * self.mass)

    def _maximiser(self, rule: Rule | None, budget: Budget, goal: Goal) -> Maximiser:
        return Maximiser(
            lambda parameters: Objective(self.on_sphere(self._rho(parameters)).model, rule, budget),
            goal,
            lambda parameters: self._volume(self._rho(parameters)),
        )

    def _farthest(self, marks: tuple[Mark, ...]) -> float:
        """At large ρ only the potential's squares count, and their ground state must lose to the mass."""
        if max(max(mark.potential.square_coefficients) for mark in marks) <= 0:
            return math.inf
        squares = tuple(mark._replace(potential=_squares(*mark.potential.square_coefficients)) for mark in marks)
        pull = climb(
            Objective(Model(prior_named(_SPHERE), ListedChannel(squares), ZERO, Sum(load=self.alpha))),
            Goal(name_phase=False),
        )
        if pull.value + pull.error >= self.mass:
            raise InputError(
                "Z diverges: the potential grows faster than the mass confines the spins; "
                f"raise the mass above {pull.value:.6g}",
                "mass",
            )
        others = self.field**2 + self.alpha * sum(mark.probability * mark.potential.variance for mark in marks)
        return _PAST_BALANCE + math.log1p(others / self.mass) - 2 * math.log1p(-pull.value / self.mass)

    def _best(self, goal: Goal) -> Point:
        budget, marks = Budget(steering.OUTER_WORK), self.channel.marks(self.channel.first_rule)
        mean_ceiling, radii = MeanCeiling(marks, self.alpha), _RADII[self._farthest(marks) > _RADII]

        def ceiling(parameters: Array) -> float:
            rho = self._rho(parameters)
            return (
                self._volume(rho) + self.alpha * mean_ceiling(rho) + abs(self.field) * math.sqrt(rho) + _SAMPLING_SLACK
            )

        def refine(peak: Point) -> Point:
            if not radii.min() < peak.parameters[0] < radii.max():
                raise ComputationError(
                    f"the best rho lies beyond {self._rho(peak.parameters):.1e}, which is out of range"
                )
            own = goal._replace(shift=self._volume(self._rho(peak.parameters)))
            rule = with_rule_for(peak.solution.best, own).rule
            maximiser = self._maximiser(rule, budget, goal.tightened(steering.LADDER_SHARE) if rule else goal)
            best = maximiser.ascend(maximiser.rough(peak.parameters) if rule else peak, _SPACING / 2)
            found = averaged(best.solution, own)
            return Point(
                best.parameters,
                best.value + found.value - best.solution.value,
                best.error + found.error - best.solution.error,
                found,
            )

        peaks = self._maximiser(None, budget, goal).peaks(radii[:, None], _APART, ceiling)
        return max(highest_of(peaks, refine), key=lambda point: point.value)

    def solve(self) -> FreeEnergy:
        best = self._best(self.settings.goal())
        rho, solution = self._rho(best.parameters), replace(best.solution, error=best.error)
        is_proved = len(solution.best.objective.marks) == 1 and self.channel.is_lipschitz()
        return FreeEnergy(
            free_energy=best.value,
            upper_bound=self._volume(rho) + solution.bound,
            mean_potential=mean_potential(self.channel.scaled(1, math.sqrt(rho)), solution.best),
            rho=rho,
            guarantee=guarantee(is_proved, solution.optimal),
            **self.settings.fields(solution),
        )


def _squares(left: float, right: float) -> PiecewiseQuadratic:
    """These multiples of x², on the two sides of 0. A side that falls faster than any is a steep one."""
    left, right = (max(each, -steering.STEEP_SIDE * max(left, right)) for each in (left, right))
    pieces = np.array([(-math.inf, 0, 0, 0, 0, 2 * left), (0, math.inf, 0, 0, 0, 2 * right)])
    return PiecewiseQuadratic(pieces, Symmetry(even=left == right), max(left, right) <= 0)
