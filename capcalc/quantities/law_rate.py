"""The rate of a whole law μ of the projections: the greatest, over potentials u, of ∫u dμ − P_u/α.

The law under u has the density exp(u) times a function that the last Gaussian step has smoothed. So the best u is
log(dμ/dN) plus a smooth function, which a short series holds. The series grows until it gains no more.
"""

import math
import re
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.polynomial import chebyshev

from capcalc.basics.errors import ComputationError, InputError
from capcalc.basics.spelling import plain, quoted
from capcalc.channels.base import ListedChannel, Mark
from capcalc.channels.laws import Normal, Uniform, parse_mark
from capcalc.channels.target import TargetLaw
from capcalc.commands.declaration import Question
from capcalc.commands.of_potentials import Rate
from capcalc.numerics.arrays import TINY, Array, length
from capcalc.parisi.model import Model, Sum
from capcalc.parisi.objective import Budget, Objective
from capcalc.parisi.outer.maximiser import Maximiser, Point
from capcalc.parisi.priors import prior_named
from capcalc.parisi.priors.base import Prior
from capcalc.parisi.projections import gibbs_rule
from capcalc.parisi.search import steering
from capcalc.parisi.search.satisfiability import compare_with_capacity
from capcalc.parisi.temperature import FINITE, Temperature
from capcalc.potentials.tabulated import potential_of
from capcalc.potentials.tabulation import Function
from capcalc.quantities.constraint import Constraint
from capcalc.quantities.question import Settings, guarantee
from capcalc.quantities.rate import RateQuestion, Reach, out_of_reach
from capcalc.quantities.tilts import Tilts

_FORMS = "write it as normal(mean,sd), uniform(a,b) or density(EXPR)"
_DENSITY, _FAMILY = re.compile(r"density\s*\((.*)\)", re.I | re.S), re.compile(r"(normal|uniform)\s*\(.*", re.I | re.S)
_TERMS = (8, 14, 24, 40)
_BULK = 2.5  # standard deviations: farther out, the terms after x and x² level off
_DEPENDENT = 1e-4
_FIRST_RADIUS, _STIFFEST = 0.5, 10.0
_NARROW, _AT_EDGE, _LEAK = 0.05, 1e-12, 1e-9
_SERIES_SHARE, _ROUNDING = 0.3, 1e-10


def law_question(spins: str, text: str, alpha: float, settings: Settings) -> Question[Rate]:
    if given := _DENSITY.fullmatch(text := plain(text).strip()):
        return LawQuestion(prior_named(spins), TargetLaw(given[1]), alpha, settings)
    try:
        law = parse_mark(f"t={text}") if _FAMILY.fullmatch(text) else None
    except InputError:
        law = None
    if isinstance(law, Normal) and law.spread < _NARROW:  # its tilt would be huge, and its density holds that exactly
        density = f"exp(-((x-({law.centre!r}))/{law.spread!r})^2/2)"
        return LawQuestion(prior_named(spins), TargetLaw(density), alpha, settings)
    if isinstance(law, Normal):
        return _NormalQuestion(spins, law, alpha, settings)
    if isinstance(law, Uniform):
        return LawQuestion(prior_named(spins), TargetLaw("{!r} < x < {!r}".format(*law.support)), alpha, settings)
    raise InputError(f"cannot read the law {quoted(text)}: {_FORMS}, with a positive width", "law")


def _is_too_far(mean: float, spread: float, alpha: float) -> bool:
    """No law in reach is as far as 1/√α from the Gaussian, in Wasserstein's distance. These moments bound that."""
    return alpha * (mean**2 + (spread - 1) ** 2) > 1 - _AT_EDGE


@dataclass(frozen=True)
class _NormalQuestion:
    """Under a parabola the projections are Gaussian on any path, so the two moments are all that need holding."""

    spins: str
    law: Normal
    alpha: float
    settings: Settings

    def solve(self) -> Rate:
        mean, spread = self.law.centre, self.law.spread
        if _is_too_far(mean, spread, self.alpha):
            return out_of_reach(is_proved=True)
        found = RateQuestion(
            Tilts(self.spins, ("x", "x^2"), self.alpha), (mean, mean**2 + spread**2), self.settings
        ).solve()
        is_optimal = self.settings.most_steps is None or math.isinf(found.rate) or found.phase != "RSB"
        return replace(found, y=None, tilt=None, guarantee=guarantee(True, is_optimal, "lower-bound"))


class _Series:
    """Terms of mean 0 that are orthonormal under the law: x, x², and then Chebyshev's polynomials in an arctangent."""

    def __init__(self, law: TargetLaw) -> None:
        x, weights = law.rule
        self._centre, self._ends = float(weights @ x), np.array(law.support.intervals).ravel()[[0, -1]]
        self._spread = math.sqrt(weights @ (x - self._centre) ** 2)
        raw = self._raw(x)
        basis, self._mixture = np.empty((len(x), 0)), np.empty((raw.shape[1], 0))
        for mixture in np.eye(raw.shape[1]):
            for _ in range(2):  # the second pass restores what rounding loses
                mixture = mixture - self._mixture @ (raw @ mixture * weights @ basis)
            if (size := math.sqrt(weights @ (raw @ mixture) ** 2)) > _DEPENDENT * length(mixture):
                self._mixture = np.column_stack((self._mixture, mixture / size))
                basis = raw @ self._mixture
        self._mixture = self._mixture[:, 1:]

    def _raw(self, x: Array) -> Array:
        z, ends = ((each - self._centre) / self._spread for each in (np.clip(x, *self._ends), self._ends))
        low, high = np.arctan(ends / _BULK)
        waves = chebyshev.chebvander((2 * np.arctan(z / _BULK) - low - high) / (high - low), _TERMS[-1])
        return np.concatenate((z[..., None] ** np.arange(3), waves[..., 1:]), axis=-1)

    @property
    def size(self) -> int:
        return int(self._mixture.shape[1])

    def sum(self, coefficients: Array, x: Array) -> Array:
        return self._raw(x) @ (self._mixture[:, : len(coefficients)] @ coefficients)

    def means(self, x: Array, weights: Array) -> Array:
        return weights @ self._raw(x) @ self._mixture


@dataclass(frozen=True, kw_only=True)
class _LawMaximiser(Maximiser):
    series: _Series

    def gradient(self, point: Point) -> Array:
        """Each term's mean under the law, which is 0, less its mean under the potential."""
        return -self.series.means(*gibbs_rule(point.solution.best))[: len(point.parameters)]


@dataclass(frozen=True)
class LawQuestion:
    prior: Prior
    law: TargetLaw
    alpha: float
    settings: Settings

    def _is_plainly_out_of_reach(self) -> bool:
        if _is_too_far(self.law.mean, self.law.spread, self.alpha):
            return True
        self.law.require_light_tails()
        try:
            ratio = Objective(Constraint(self.prior, self.law.support).ratio())
        except InputError:  # it is all but the whole line
            return False
        return compare_with_capacity(ratio, self.alpha, self.settings.most_steps).bound < self.alpha

    def _objective(
        self, series: _Series, budget: Budget, parameters: Array, temperature: Temperature = FINITE, factor: float = 1
    ) -> Objective:
        function = Function(factor * self.law.potential, "law", partial(series.sum, factor * parameters))
        channel = ListedChannel((Mark(1, potential_of(function, False)),))
        return Objective(Model(self.prior, channel, temperature, Sum(load=self.alpha)), budget=budget)

    def solve(self) -> Rate:
        if self._is_plainly_out_of_reach():
            return out_of_reach(is_proved=True)
        series, (x, weights), goal = _Series(self.law), self.law.rule, self.settings.goal()
        entropy = float(weights @ self.law.potential(x=x))
        objective = partial(self._objective, series, Budget(steering.OUTER_WORK))

        def scaled(parameters: Array, factor: float, temperature: Temperature) -> tuple[Objective, float]:
            return objective(parameters, temperature, factor), factor * entropy

        reach, tighter = Reach(self.prior, self.alpha, self.settings, scaled), goal.tightened(steering.LADDER_SHARE)
        maximiser = _LawMaximiser(objective, tighter, lambda _: entropy, -1 / self.alpha, series=series)
        best, gain = maximiser.rough(np.zeros(min(_TERMS[0], series.size))), math.inf
        for terms in _TERMS:
            start = best._replace(
                parameters=np.pad(best.parameters, (0, min(terms, series.size) - len(best.parameters)))
            )
            radius = min(_STIFFEST * length(maximiser.gradient(start)) + TINY, _FIRST_RADIUS)
            best = maximiser.ascend(start, radius, reach.ends_at)
            if reach.ends_at(best):
                return reach.result(is_proved=True)
            gain = abs(best.value - start.value) if terms > _TERMS[0] else math.inf
            if gain < _SERIES_SHARE * goal.allowed(best.value):
                break
        if self.law.mass_outside(*gibbs_rule(best.solution.best)) > _LEAK:  # the walls of the support are not infinite
            raise ComputationError("this law lies too near the edge of what can be reached")
        # The terms are orthonormal, so the slope alone tells what is left, whatever curvature the ascent has learnt.
        gain += length(maximiser.gradient(best)) ** 2
        error = best.error + gain + self.law.doubt + _ROUNDING * (1 + abs(entropy))
        return Rate(
            rate=max(best.value, 0.0),
            guarantee=guarantee(True, best.solution.optimal, "lower-bound"),
            **self.settings.fields(best.solution, error=error),
        )
