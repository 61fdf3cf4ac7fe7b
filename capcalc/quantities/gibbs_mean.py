"""Means of a potential over the projections: the Gibbs mean, and a ceiling that holds for every configuration."""

import math
from collections.abc import Iterable

import numpy as np

from capcalc.channels.base import GivenChannel, Mark
from capcalc.numerics.arrays import Array
from capcalc.parisi.objective import Iterate
from capcalc.potentials.base import FARTHEST

_NUDGE = 1e-4
_BEYOND = np.geomspace(FARTHEST, 1e40, 1000)
_MULTIPLIERS = np.append(0, np.geomspace(1e-30, 1e12, 400))


def mean_potential(channel: GivenChannel, at: Iterate) -> float:
    """The derivative of Φ in the potential's own strength."""
    objective = at.objective
    below, above = (objective.phi(channel.scaled(1 + side * _NUDGE).marks(objective.rule), at) for side in (-1, 1))
    return (above - below) / (2 * _NUDGE)


class MeanCeiling:
    """The projections' mean square is at most ρ (1 + 1/√α)². That bounds the mean of u, through any multiplier."""

    def __init__(self, marks: Iterable[Mark], alpha: float) -> None:
        self._spread = (1 + 1 / math.sqrt(alpha)) ** 2
        self._peaks: Array = np.zeros(len(_MULTIPLIERS))
        for probability, potential, _ in marks:
            y = np.concatenate((potential.survey[0], potential.joints, _BEYOND, -_BEYOND))
            order = np.abs(y).argsort()
            y, value = y[order], potential.anywhere(y[order])
            rises = np.append(True, value[1:] > np.maximum.accumulate(value)[:-1])  # no other point can be a peak
            self._peaks += probability * (value[rises] - _MULTIPLIERS[:, None] * y[rises] ** 2).max(axis=1)

    def __call__(self, rho: float = 1) -> float:
        return float((self._peaks + _MULTIPLIERS * rho * self._spread).min())
