"""Functions stored on evenly spaced nodes. Under a Gaussian wider than their spacing, a plain sum is exact."""

import math
from typing import NamedTuple

import numpy as np

from capcalc.numerics.arrays import Array, Mask

_ORDER = 16
_DIFFERENCE = np.array([math.comb(_ORDER, k) * (-1) ** k / 2**_ORDER for k in range(_ORDER + 1)])
_ROUNDING = 1e-14
_FAINTEST = 700.0  # exp(−this) is still a normal float
LEAST_SUM = math.exp(45 - _FAINTEST)  # relative to the greatest term: a smaller sum would show that floor


class Lattice(NamedTuple):
    """The columns are as on panels, by node. An even function is stored on x > 0."""

    nodes: Array
    columns: Array
    is_even: bool
    is_cut: bool = False  # whether it ends where U has fallen too far to count, though a Gaussian may not have

    def gaussians(self, x: Array, variance: float) -> tuple[Array, Array]:
        """exp(−(y − x)²/2s) by point and node: as it acts on the function's even columns, and on its odd ones."""
        unit = 1 / math.sqrt(2 * variance)
        weights = ((np.concatenate((x, -x)) if self.is_even else x) * unit)[:, None] - self.nodes * unit
        weights *= weights
        np.exp(np.negative(np.minimum(weights, _FAINTEST, out=weights), out=weights), out=weights)
        if not self.is_even:
            return weights, weights
        near, mirrored = weights[: len(x)], weights[len(x) :]
        return near + mirrored, near - mirrored

    def masses(self, gaussians: Array, variance: float) -> tuple[Array, Mask | bool]:
        """By which each point's Gaussian is divided, and whether the lattice holds all of that mass."""
        held = gaussians.dot(np.ones(len(self.nodes)))
        if not self.is_cut:
            return held, True
        whole = math.sqrt(2 * math.pi * variance) * (len(self.nodes) - 1) / (self.nodes[-1] - self.nodes[0])
        is_held = held > whole * (1 - _ROUNDING)
        return np.where(is_held, held, whole), is_held

    def roughness(self, column: int) -> tuple[Array, Array]:
        """Inner nodes, and the size near each of the fastest ripple that the lattice can hold."""
        nodes, values, half = self.nodes, self.columns[:, column], _ORDER // 2
        if self.is_even:
            return nodes[:-half], np.abs(np.correlate(np.concatenate((values[half - 1 :: -1], values)), _DIFFERENCE))
        return nodes[half:-half], np.abs(np.correlate(values, _DIFFERENCE))
