"""A functional of γ(t), to second order around a step path."""

from typing import NamedTuple

import numpy as np

from capcalc.numerics.arrays import Array, diagonal
from capcalc.parisi.functional.path import Path


class Expansion(NamedTuple):
    """Derivatives along two kinds of change: a unit of ∫γ at the time of a level, and a unit of γ on a layer.

    No entry carries a level's weight, so levels of weight 0 have exact derivatives too.
    """

    value: float
    force: Array  # twice the derivative at each level: E U′², for the channel
    force_rate: Array  # its derivative in time: E U″²
    tilt_gradient: Array  # the derivative on each layer but the lowest
    hessian: Array  # over the levels, then the layers

    def times(self, factor: float) -> "Expansion":
        return self if factor == 1 else Expansion._make([factor * each for each in self])

    def plus(self, other: "Expansion", times: float) -> "Expansion":
        return Expansion(
            self.value + times * other.value,
            self.force + times * other.force,
            self.force_rate + times * other.force_rate,
            self.tilt_gradient + times * other.tilt_gradient,
            self.hessian + times * other.hessian,
        )

    def with_area(self, path: Path, coefficient: float) -> "Expansion":
        """Plus coefficient × ∫γ, or × (c + ∫μ)."""
        return self._replace(
            value=self.value + coefficient * path.freedom,
            force=self.force + 2 * coefficient,
            tilt_gradient=self.tilt_gradient + coefficient * path.variances[1:],
        )

    def gradient(self, path: Path) -> Array:
        """In the raw parameters: the levels' times, c, and the layers' γ."""
        return np.concatenate((path.source_weights * self.force / 2, self.tilt_gradient))

    def raw_hessian(self, path: Path) -> Array:
        n, levels, half = path.steps, len(path.weights), self.force / 2
        scale = np.concatenate((path.source_weights, np.ones(n)))
        raw = self.hessian * (scale[:, None] * scale)
        diagonal(raw)[:levels] -= path.weights * self.force_rate[:levels] / 2
        if n:  # a level's weight is the γ above it less the γ below it
            cross = np.zeros(raw.shape)
            diagonal(cross, 0, n + 1)[:n], diagonal(cross, 1, n + 1)[: levels - 1] = -half[:n], half[1:levels]
            raw += cross + cross.T
        return raw
