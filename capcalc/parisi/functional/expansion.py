"""A functional of γ(t), to second order around a step path."""

from dataclasses import dataclass

import numpy as np

from capcalc.numerics.arrays import Array
from capcalc.parisi.functional.path import Path


@dataclass(frozen=True)
class Expansion:
    """Derivatives along two kinds of change: a unit of ∫γ at the time of a level, and a unit of γ on a layer.

    No entry carries a level's weight, so levels of weight 0 have exact derivatives too.
    """

    value: float
    force: Array  # twice the derivative at each level: E U′², for the channel
    force_rate: Array  # its derivative in time: E U″²
    tilt_gradient: Array  # the derivative on each layer but the lowest
    hessian: Array  # over the levels, then the layers

    def plus(self, other: "Expansion", times: float) -> "Expansion":
        return Expansion(
            self.value + times * other.value,
            self.force + times * other.force,
            self.force_rate + times * other.force_rate,
            self.tilt_gradient + times * other.tilt_gradient,
            self.hessian + times * other.hessian,
        )

    @classmethod
    def of_area(cls, path: Path, coefficient: float) -> "Expansion":
        """coefficient × ∫γ, or × (c + ∫μ)."""
        n = path.steps
        return cls(
            coefficient * path.freedom,
            np.full(n + 1, 2 * coefficient),
            np.zeros(n + 1),
            coefficient * path.variances[1:],
            np.zeros((2 * n + 1, 2 * n + 1)),
        )

    def gradient(self, path: Path) -> Array:
        """In the raw parameters: the levels' times, c, and the layers' γ."""
        return np.concatenate((path.source_weights * self.force / 2, self.tilt_gradient))

    def raw_hessian(self, path: Path) -> Array:
        n, levels = path.steps, np.arange(len(path.weights))
        scale = np.concatenate((path.source_weights, np.ones(n)))
        raw = self.hessian * np.outer(scale, scale)
        raw[levels, levels] -= path.weights * self.force_rate[levels] / 2
        # A level's weight is the γ above it less the γ below it.
        for level, layer, sign in ((levels[:n], n + 1 + levels[:n], -1), (levels[1:], n + levels[1:], 1)):
            raw[level, layer] += sign * self.force[level] / 2
            raw[layer, level] += sign * self.force[level] / 2
        return raw
