"""The correlation of a wide tree committee machine: ξ(q) = Corr(φ(u), φ(v)), for Gaussians u and v of correlation q.

What is tabulated is ξ′ = E φ′(u) φ′(v), in the angle θ = arccos q. In that variable it is smooth even where φ has
kinks, and so is ξ′ sin θ where φ jumps. Integrating it gives 1 − ξ with relative accuracy.
"""

import math

import numpy as np

from capcalc.basics.errors import ComputationError, InputError
from capcalc.channels.samples import gaussian_samples
from capcalc.formulas import regularity
from capcalc.formulas.calculus import derivative
from capcalc.formulas.expression import Expression, Formula
from capcalc.formulas.intervals import LINE
from capcalc.numerics.arrays import Array, differences
from capcalc.parisi.functional.correlation import CurvedCorrelation
from capcalc.quadrature.panels import DERIVATIVE, NODES, ORDER, WEIGHTS, interpolate, nodes_of, truncation
from capcalc.quadrature.rules import composite, normal_density

_INNER_EDGES = np.array([-10.0, -6, -3, 0, 3, 6, 10])
_AROUND_KINKS = np.array([-9.0, -4, -1.5, 0, 1.5, 4, 9])  # in units of the inner Gaussian's deviation
_BESIDE, _JUMP = 1e-11, 1e-7  # how far from an edge a jump is measured, and the least one, relative to the deviation
_MOST_EDGES, _MOST_PANELS, _LIKELY = 150, 24, 4.0
_RESOLVED, _AGREEMENT, _FLAT, _CONSTANT = 2e-11, 1e-10, 1e-11, 1e-12
_LEAST_ANGLE = 1e-9


def _rule(edges: Array) -> tuple[Array, Array]:
    """For the standard normal, along the last axis."""
    x, lengths = composite(edges, ORDER)
    return x, lengths * normal_density(x)


class _Unit:
    """A hidden unit φ. Its derivative is a function, and a point mass at each jump."""

    def __init__(self, activation: Formula) -> None:
        tree = Expression(activation, "activation", ["x"]).tree()
        if tree.is_opaque:
            raise InputError("the activation must be a formula, since its derivative is needed", "activation")
        self._slope = derivative(tree, "x")
        if not regularity.grows_as_a_power(tree, {"x": LINE}) and not regularity.is_integrable(tree**4, LINE):
            raise InputError("the activation is undefined somewhere, or grows too fast", "activation")
        if regularity.pole_of(self._slope) is not None or regularity.pole_of(tree) is not None:
            raise InputError("the activation has a cusp or a pole: its slope must stay finite", "activation")
        samples = gaussian_samples(tree, ["x"], 2 * ORDER, ORDER)
        values = np.broadcast_to(tree(**samples.points), samples.weights.shape)
        self.variance = float(samples.weights @ (values - samples.weights @ values) ** 2)
        if not math.isfinite(self.variance):
            raise InputError("the activation is undefined somewhere", "activation")
        if self.variance <= _CONSTANT**2 * float(samples.weights @ values**2):
            raise InputError("the activation is constant, so the machine has no output", "activation")
        # The square of a slope is sharper than the function for which these edges were chosen.
        middles = (samples.edges[:-1] + samples.edges[1:]) / 2
        self._edges = np.union1d(samples.edges, middles[np.abs(middles) < _LIKELY])
        if len(self._edges) > _MOST_EDGES:
            raise InputError("the activation has too many features", "activation")
        left, right = self._edges - _BESIDE, self._edges + _BESIDE
        rises, bends = (each(x=right) - each(x=left) + 0 * left for each in (tree, self._slope))
        least = _JUMP * math.sqrt(self.variance)
        is_jump = np.abs(rises) > least + 4 * _BESIDE * np.abs(self._slope(x=right))
        self.jumps, self._heights = self._edges[is_jump], rises[is_jump]
        self._kinks = self._edges[is_jump | (np.abs(bends) > least)]

    def _smoothed_slope(self, centres: Array, deviation: float) -> Array:
        """E φ′(centre + deviation × Z), without the point masses."""
        cuts = np.clip((self._edges - centres[:, None]) / deviation, _INNER_EDGES[0], _INNER_EDGES[-1])
        z, weights = _rule(np.sort(np.hstack((cuts, np.tile(_INNER_EDGES, (len(centres), 1))))))
        is_used = weights > 0
        weights[is_used] *= self._slope(x=(centres[:, None] + deviation * z)[is_used])
        return weights.sum(axis=1)

    def slope_product(self, angle: float) -> float:
        """E φ′(u) φ′(v)."""
        q, deviation = math.cos(angle), math.sin(angle)
        graded = np.add.outer(self._kinks, deviation * _AROUND_KINKS).ravel() / q
        u, weights = _rule(np.union1d(self._edges, graded[np.abs(graded) < self._edges[-1]]))
        masses = self._heights * normal_density(self.jumps)
        between_jumps = normal_density((self.jumps - q * self.jumps[:, None]) / deviation) @ self._heights / deviation
        smooth = (weights * self._slope(x=u)) @ self._smoothed_slope(q * u, deviation)
        return float(smooth + masses @ (2 * self._smoothed_slope(q * self.jumps, deviation) + between_jumps))


class CommitteeCorrelation(CurvedCorrelation):
    accuracy = 10 * _RESOLVED

    def __init__(self, activation: Formula) -> None:
        unit = _Unit(activation)
        self._has_jumps = len(unit.jumps) > 0
        self._edges, self._values = self._tabulated(unit)
        widths = differences(self._edges)
        masses = widths * (self._values * self._density_factor(nodes_of(self._edges[:-1], widths)) @ WEIGHTS)
        # ξ(1) − ξ(0) is the variance, which is known by another route.
        if not abs(masses.sum() / unit.variance - 1) < _AGREEMENT:
            raise ComputationError("the activation's correlation cannot be computed accurately enough")
        self._values /= masses.sum()
        self._below = np.append(0, masses.cumsum()) / masses.sum()
        self._rates = self._values @ DERIVATIVE.T / widths[:, None]
        at_top, at_zero = self.derivatives(np.array([0.0, 1.0]))[0]
        self.top_slope = math.inf if self._has_jumps else float(at_top)
        self.is_flat_at_zero = bool(at_zero < _FLAT)

    def _density_factor(self, angle: Array) -> Array:
        """From the tabulated function to the derivative of 1 − ξ in the angle."""
        return np.ones_like(angle) if self._has_jumps else np.sin(angle)

    def _tabulated(self, unit: _Unit) -> tuple[Array, Array]:
        pending, size = [(0.0, math.pi / 4), (math.pi / 4, math.pi / 2)], unit.variance
        panels: list[tuple[float, Array]] = []
        while pending:
            if len(pending) + len(panels) > _MOST_PANELS:
                raise ComputationError("the activation's features are too fine for its correlation to be tabulated")
            lower, upper = pending.pop(0)
            angles = lower + (upper - lower) * NODES
            values = np.array([unit.slope_product(each) for each in angles.tolist()])
            values *= np.sin(angles) / self._density_factor(angles)
            if truncation(values[None])[0][0] < _RESOLVED * (size := max(size, values.max())):
                panels.append((upper, values))
            else:
                pending[:0] = [(lower, (lower + upper) / 2), ((lower + upper) / 2, upper)]
        return np.array([0, *(upper for upper, _ in panels)]), np.array([values for _, values in panels])

    @staticmethod
    def _angle(distance: Array) -> Array:
        return 2 * np.arcsin(np.sqrt(np.clip(distance, 0, 1) / 2))

    def loss(self, distance: Array) -> Array:
        angle = self._angle(distance)
        panel = np.clip(self._edges.searchsorted(angle) - 1, 0, len(self._values) - 1)
        width = angle - self._edges[panel]
        nodes = nodes_of(self._edges[panel], width)
        values = interpolate(self._edges, self._values, nodes.ravel()).reshape(nodes.shape)
        return self._below[panel] + width * (values * self._density_factor(nodes) @ WEIGHTS)

    def derivatives(self, distance: Array) -> tuple[Array, Array]:
        angle = self._angle(distance)
        value, rate = (interpolate(self._edges, each, angle) for each in (self._values, self._rates))
        sine = np.sin(np.maximum(angle, _LEAST_ANGLE))
        if self._has_jumps:
            value, rate = value / sine, (rate - value * np.cos(angle) / sine) / sine
        return np.maximum(value, 0), np.maximum(-rate / sine, 0)
