"""Weights whose mean square, or whose mean, is held fixed. They run on the Ising cost, with another single-site term.

The field's recursion starts from log E exp(σx + b s(σ)), with the multiplier b that holds the mean of s at 0.
Minimising over b takes a term of rank one from the Hessian. A finite alphabet has s = σ² − 1, in units of its root
mean square. ±1 weights at the overlap r with a teacher have s = σ − r.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from capcalc.basics.errors import UnreachableError
from capcalc.basics.overlap_path import OverlapPath
from capcalc.numerics.arrays import TINY, Array, Mask
from capcalc.numerics.roots import rising_roots
from capcalc.parisi.functional.expansion import Expansion
from capcalc.parisi.functional.path import Path, ThermalPath
from capcalc.parisi.functional.recursion import Outcome
from capcalc.parisi.priors import ising
from capcalc.parisi.priors.base import Prior
from capcalc.parisi.priors.ising_fields import from_site
from capcalc.parisi.temperature import FINITE
from capcalc.potentials.terminal import Terminal, TopColumns
from capcalc.quadrature.panels import CURVATURE
from capcalc.quadrature.resolution import FINE, Resolution
from capcalc.quadrature.rules import normal_density

_GUESS_REACH, _GUESS_NODES, _MOST_NODES, _FEW_LETTERS, _GUESSED = 7.0, 11, 300, 3, 1e-4
_NUDGE, _MOST_SECANTS = 3e-6, 40  # the first in standard deviations of b
_LINEAR, _LEAST_SHARE = 3e-11, 1e-4  # what interpolating in b may miss
_HELD = 3.0  # noises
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

    @property
    def holds_square(self) -> bool:
        return bool(np.array_equal(self.statistic, self.letters**2 - 1))

    def rough_multiplier(self, field: float) -> float:
        """In a strong field, the mean weight of a fine alphabet is x/2|b|."""
        return -math.sqrt(field) / 2 if self.holds_square else 0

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
        widths = np.append(widths[is_distinct], merged)
        return Terminal(self.columns, centres, resolution.feature * widths, smoothness=2 * widths.min())

    def shares(self, outcome: Outcome) -> Array:
        shares = outcome.top_law @ self.law(outcome.top.nodes.ravel())[1]
        return (shares + shares[::-1]) / 2 if self.is_even else shares  # an even walk is held on half the line


class _Trial(NamedTuple):
    site: Site
    outcome: Outcome
    excess: float  # the mean of s

    @property
    def tail(self) -> float:
        return float(self.outcome.top_law @ self.outcome.top.columns[..., CURVATURE].ravel())


def _trial(site: Site, point: Path, resolution: Resolution) -> _Trial:
    outcome = from_site(site.terminal(resolution), float(np.abs(site.letters).max()), site.is_even, point, resolution)
    return _Trial(site, outcome, float(site.shares(outcome) @ site.statistic))


def _guess(site: Site, point: Path) -> tuple[float, float]:
    """The multiplier, and the slope of the mean of s in it. They are exact if all the weight is on one level.

    A layer of height 1 only adds to the coefficient of σ², and one of height 0 is a plain average.
    """
    field, taken = float((1 - point.tilts) @ point.variances), float(point.tilts @ point.variances) / 2
    sharpness = math.sqrt(field) * min(float(np.ptp(site.letters)), _FEW_LETTERS * float(np.diff(site.letters).max()))
    z = np.linspace(-_GUESS_REACH, _GUESS_REACH, 2 * math.ceil(min(_GUESS_NODES * max(sharpness, 1), _MOST_NODES)) + 1)
    weights, stiffness = normal_density(z) * (z[1] - z[0]), [1.0]

    def newton(multiplier: Array, turn: int) -> tuple[Array, Array, Mask]:
        chances = site._replace(multiplier=float(multiplier[0])).law(math.sqrt(field) * z)[1]
        means = chances @ site.statistic
        stiffness[0] = max(float(weights @ (chances @ site.statistic**2 - means**2)), TINY)
        excess, reach = weights @ means, 1 + np.abs(multiplier)
        step = np.clip(-excess / stiffness[0], -reach, reach)
        return np.array([excess]), multiplier + step, np.abs(step) < _GUESSED * reach

    start = np.array([site.rough_multiplier(field)])
    found = float(rising_roots(newton, start, np.array([-np.inf]), np.array([np.inf]))[0][0])
    return found - taken * site.holds_square, stiffness[0]


def held(site: Site, point: Path, resolution: Resolution) -> tuple[Site, Outcome]:
    """The site with its multiplier for this field path, and its recursion with b minimised out."""

    def beside(trial: _Trial, stiffness: float) -> _Trial:
        """A step of Newton's, but never so short that the slope over it is rounding."""
        reach, step = (1 + abs(trial.site.multiplier)) / 2, -trial.excess / stiffness
        step = math.copysign(min(max(abs(step), _NUDGE / math.sqrt(stiffness)), reach), step)
        return _trial(site._replace(multiplier=trial.site.multiplier + step), point, resolution)

    multiplier, stiffness = _guess(site, point)
    found = _trial(site._replace(multiplier=multiplier), point, resolution)
    work = found.outcome.work
    for _ in range(_MOST_SECANTS):
        other = beside(found, stiffness)
        distance, work = other.site.multiplier - found.site.multiplier, work + other.outcome.work
        stiffness = max((other.excess - found.excess) / distance, TINY)
        found, other = sorted((found, other), key=lambda each: abs(each.excess))
        # Between the two, everything is linear in b.
        share = found.excess / (found.excess - other.excess + TINY)
        if max(abs(share), _LEAST_SHARE) * distance**2 * stiffness < _LINEAR:
            break
    else:
        raise UnreachableError("no multiplier holds the weights' mean or mean square")
    distance = other.site.multiplier - found.site.multiplier
    near, far = (each.outcome.expansion for each in (found, other))
    response = np.concatenate(((far.force - near.force) / 2, far.tilt_gradient - near.tilt_gradient)) / distance
    here = near.plus(far.plus(near, -1), share)
    variances = found.outcome.slope_variances + share * (other.outcome.slope_variances - found.outcome.slope_variances)
    tail = found.tail + share * (other.tail - found.tail)
    # The overlap of an uneven alphabet does not start from 0, and the tail needs relative accuracy.
    start = here.force[0] + (not point.steps) - site.start - variances[0]
    variances[0] += start * (start > _HELD * resolution.noise)
    expansion = Expansion(
        near.value + found.excess * share * distance / 2,
        np.append(here.force[:-1], -tail),
        here.force_rate,
        here.tilt_gradient,
        here.hessian - np.outer(response, response) / stiffness,
    )
    return site._replace(multiplier=found.site.multiplier + share * distance), found.outcome._replace(
        expansion=expansion, slope_variances=variances, work=work
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class _HeldPrior(Prior):
    site: Site

    def cooled(self, point: Path, factor: float) -> Path:
        raise UnreachableError("these spins have no zero-temperature formula")

    def site_at(self, path: OverlapPath) -> Site:
        lengths = np.append(np.diff(path.a or (), prepend=0), 1)
        return held(self.site, ThermalPath(lengths, np.diff(path.gamma or (), prepend=0)), FINE)[0]


def _prior_of(site: Site) -> Prior:
    class HeldCost(ising.ThermalCost):
        field_unit, start = max(4 / float(np.diff(site.letters).min()) ** 2, 1), site.start

        @staticmethod
        def _recursion(point: Path, resolution: Resolution) -> Outcome:
            return held(site, point, resolution)[1]

    return _HeldPrior("discrete", math.log(len(site.letters)), (HeldCost, HeldCost), FINITE, site=site)


def alphabet_prior(letters: Array) -> Prior:
    """For sorted letters, in units of the root mean square at which the weights are held."""
    return ising.PRIOR if np.ptp(letters**2) < _ROUNDING else _prior_of(Site.of_mean_square(letters))


def magnetised_prior(overlap: float) -> Prior:
    signs = np.array([-1.0, 1.0])
    return _prior_of(Site(signs, signs - overlap, start=overlap**2))
