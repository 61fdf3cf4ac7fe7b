"""Weights whose mean square, or whose mean, is held fixed. They run on the Ising cost, with another single-site term.

The field's recursion starts from log E exp(σx + b s(σ)), with the multiplier b that holds the mean of s at 0.
Minimising over b takes a term of rank one from the Hessian. A finite alphabet has s = σ² − 1, in units of its root
mean square. ±1 weights at the overlap r with a teacher have s = σ − r.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from capcalc.basics.errors import UnreachableError
from capcalc.numerics.arrays import TINY, Array
from capcalc.numerics.roots import crossings
from capcalc.parisi.functional.path import Path
from capcalc.parisi.functional.recursion import Outcome
from capcalc.parisi.priors import ising
from capcalc.parisi.priors.base import Prior
from capcalc.parisi.priors.ising_fields import from_site
from capcalc.potentials.terminal import Terminal, TopColumns
from capcalc.quadrature.resolution import Resolution

_GUESS_NODES = np.linspace(-6, 6, 61)
_GUESS_WEIGHTS = np.exp(-(_GUESS_NODES**2) / 2) / np.exp(-(_GUESS_NODES**2) / 2).sum()
_FARTHEST, _GUESSED = 30.0, 1e-5  # in asinh b
_HELD, _NUDGE, _MOST_SECANTS = 3.0, 1e-5, 40  # noises by which the mean of s may miss; relative; steps
_SWITCH_WIDTH, _DISTINCT = 0.5, 0.1
_ROUNDING = 1e-12


class Site(NamedTuple):
    """One weight in a field x."""

    letters: Array
    statistic: Array  # s, for each letter
    multiplier: float = 0.0
    start: float = 0.0  # the overlap from which the path is counted

    @classmethod
    def of_mean_square(cls, letters: Array) -> "Site":
        return cls(letters, letters**2 - 1)

    @property
    def is_even(self) -> bool:
        return all(
            np.allclose(a, b[::-1], _ROUNDING, _ROUNDING)
            for a, b in ((-self.letters, self.letters), (self.statistic,) * 2)
        )

    def law(self, x: Array) -> tuple[Array, Array]:
        """The log of the mean weight, and each letter's chance."""
        exponents = x[..., None] * self.letters + self.multiplier * self.statistic
        highest = exponents.max(axis=-1, keepdims=True)
        weights = np.exp(exponents - highest)
        return highest[..., 0] + np.log(weights.mean(axis=-1)), weights / weights.sum(axis=-1, keepdims=True)

    def columns(self, x: Array) -> TopColumns:
        value, chances = self.law(x)
        mean = chances @ self.letters
        variance = (chances * (self.letters - mean[..., None]) ** 2).sum(axis=-1)
        return TopColumns(value, mean, variance, (mean * mean - 1) / 2, mean * mean * variance)

    def terminal(self, resolution: Resolution) -> Terminal:
        """Its features are where one letter gives way to the next. Unless b is well below 0 they all merge."""
        span, gaps = np.ptp(self.letters), np.diff(self.letters)
        centres, widths = -self.multiplier * np.diff(self.statistic) / gaps, _SWITCH_WIDTH / gaps
        is_distinct = -self.multiplier * gaps**2 > _DISTINCT
        merged = _SWITCH_WIDTH * (1 / span + math.sqrt(max(-self.multiplier, 0)))
        centres = np.append(centres[is_distinct], self.multiplier * (self.statistic[0] - self.statistic[-1]) / span)
        return Terminal(self.columns, centres, resolution.feature * np.append(widths[is_distinct], merged))

    def shares(self, outcome: Outcome) -> Array:
        shares = outcome.top_law @ self.law(outcome.top.nodes.ravel())[1]
        return (shares + shares[::-1]) / 2 if self.is_even else shares  # an even walk is held on half the line


class _Trial(NamedTuple):
    site: Site
    outcome: Outcome
    excess: float  # the mean of s


def _trial(site: Site, point: Path, resolution: Resolution) -> _Trial:
    outcome = from_site(site.terminal(resolution), float(np.abs(site.letters).max()), site.is_even, point, resolution)
    return _Trial(site, outcome, float(site.shares(outcome) @ site.statistic))


def _guess(site: Site, field: float) -> float:
    """The multiplier of an RS path, roughly."""

    def is_past(place: Array) -> Array:
        chances = site._replace(multiplier=math.sinh(place[0])).law(math.sqrt(field) * _GUESS_NODES)[1]
        return np.array([_GUESS_WEIGHTS @ chances @ site.statistic > 0])

    return math.sinh(crossings(is_past, np.array([-_FARTHEST]), np.array([_FARTHEST]), _GUESSED)[0])  # type: ignore[arg-type]


def held(site: Site, point: Path, resolution: Resolution) -> tuple[Site, Outcome]:
    """The site with its multiplier for this field path, and its recursion with b minimised out."""

    def beside(trial: _Trial, step: float) -> _Trial:
        return _trial(site._replace(multiplier=trial.site.multiplier + step), point, resolution)

    found = _trial(site._replace(multiplier=_guess(site, float(point.variances.sum()))), point, resolution)
    other, work = beside(found, _NUDGE * (1 + abs(found.site.multiplier))), 2 * found.outcome.work
    for _ in range(_MOST_SECANTS):
        distance, reach = other.site.multiplier - found.site.multiplier, (1 + abs(found.site.multiplier)) / 2
        stiffness = max((other.excess - found.excess) / distance, TINY)
        if abs(found.excess) < _HELD * resolution.noise:
            break
        moved = beside(found, float(np.clip(-found.excess / stiffness, -reach, reach)))
        # The slope is always taken over a distance at which it is not rounding.
        other = found if abs(moved.site.multiplier - found.site.multiplier) > _NUDGE * reach else other
        found, work = moved, work + moved.outcome.work
    else:
        raise UnreachableError("no multiplier holds the weights' mean or mean square")
    here, there, top = found.outcome.expansion, other.outcome.expansion, found.outcome.top
    response = np.concatenate(((there.force - here.force) / 2, there.tilt_gradient - here.tilt_gradient)) / distance
    # The overlap of an uneven alphabet does not start from 0, and the tail needs relative accuracy.
    variances = found.outcome.slope_variances.copy()
    variances[0] += (start := here.force[0] + (not point.steps) - site.start - variances[0]) * (
        start > _HELD * resolution.noise
    )
    force = np.append(here.force[:-1], -found.outcome.top_law @ top.curvature.ravel())
    expansion = replace(here, force=force, hessian=here.hessian - np.outer(response, response) / stiffness)
    return found.site, found.outcome._replace(expansion=expansion, slope_variances=variances, work=work)


def _prior_of(site: Site) -> Prior:
    class HeldCost(ising.ThermalCost):
        field_unit, start = max(4 / float(np.diff(site.letters).min()) ** 2, 1), site.start

        @staticmethod
        def _recursion(point: Path, resolution: Resolution) -> Outcome:
            return held(site, point, resolution)[1]

    return replace(ising.PRIOR, name="discrete", log_states=math.log(len(site.letters)), costs=(HeldCost, HeldCost))


def alphabet_prior(letters: Array) -> Prior:
    """For sorted letters, in units of the root mean square at which the weights are held."""
    return ising.PRIOR if np.ptp(letters**2) < _ROUNDING else _prior_of(Site.of_mean_square(letters))


def magnetised_prior(overlap: float) -> Prior:
    signs = np.array([-1.0, 1.0])
    return _prior_of(Site(signs, signs - overlap, start=overlap**2))
