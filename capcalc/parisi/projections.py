"""The law of the projections h, and at jamming that of the forces, from the law of the walk at the top."""

import math
from collections.abc import Callable

import numpy as np

from capcalc.channels.base import Mark
from capcalc.numerics.arrays import Array, differences
from capcalc.numerics.roots import crossings
from capcalc.parisi.functional.recursion import Outcome
from capcalc.parisi.objective import Iterate
from capcalc.potentials.base import Potential
from capcalc.quadrature.kernel import Kernel
from capcalc.quadrature.panels import ORDER, WEIGHTS, Panels, graded_edges, interpolate, nodes_of, with_joints
from capcalc.quadrature.resolution import FINE, STANDARD

_POINTS = 400
_RANGE = 8  # standard deviations
_RESOLUTION = STANDARD._replace(widest=0.35, most_pairs=FINE.most_pairs).on_panels.without_hessian
_LEAST_SCALE = 1e-9
_SEARCHED, _TAILS = np.linspace(-60, 60, 2401), (1e-7, 1 - 1e-7)  # where the law is looked for, and what is cut off
_NEAR_WALLS, _NEAR_MANY_WALLS = np.geomspace(1e-5, 0.1, 25), np.array([1e-9])
_NEIGHBOURS = np.array([-2.2, 3.2])  # in panel widths from its left end
_BANDWIDTH, _BULK_BANDWIDTH, _BULK = 0.2, 0.27, 0.1  # as shares of a panel; and the width of panels far from any wall
_PAST = 1e-12  # to the right of a wall or a point mass
_LOCATED, _REACHED, _LEAST_STRETCH = 1e-15, 1e-8, 1e-9
_AT_WALLS, _EXCLUDED, _UNLIKELY = 1e-4, -1e9, 1e-15


class _Density:
    """A law given by weights on the Gauss nodes of panels that resolve it, after a last step of this variance."""

    def __init__(self, edges: Array, weights: Array, variance: float) -> None:
        width = differences(edges)
        self.edges, self._values = edges, weights.reshape(-1, ORDER) / (width[:, None] * WEIGHTS)
        # A step much narrower than a panel leaves the weights ragged, though they still average smooth functions well.
        nodes = nodes_of(edges[:-1], width)
        for panel in (width > 4 * math.sqrt(variance)).nonzero()[0]:
            near = slice(*nodes.ravel().searchsorted(edges[panel] + width[panel] * _NEIGHBOURS))
            bandwidth = (_BULK_BANDWIDTH if width[panel] > _BULK else _BANDWIDTH) * width[panel]
            u = ((nodes[panel, :, None] - nodes.ravel()[near]) / bandwidth) ** 2
            sixth_order_kernel = np.exp(-u / 2) * (15 - 10 * u + u * u) / (8 * math.sqrt(2 * math.pi))
            self._values[panel] = sixth_order_kernel @ weights.ravel()[near] / bandwidth
        masses = width * (self._values @ WEIGHTS)
        self._values *= weights.sum() / masses.sum()
        self._below = np.append(0, masses.cumsum()) * (weights.sum() / masses.sum())

    def __call__(self, x: Array) -> Array:
        inside = np.clip(x, self.edges[0], self.edges[-1])
        return np.maximum(interpolate(self.edges, self._values, inside), 0) * (inside == x)

    def cdf(self, x: Array) -> Array:
        x = np.clip(x, self.edges[0], self.edges[-1])
        panel = np.clip(self.edges.searchsorted(x) - 1, 0, len(self._values) - 1)
        width = x - self.edges[panel]
        values = interpolate(self.edges, self._values, nodes_of(self.edges[panel], width).ravel())
        return self._below[panel] + width * (values.reshape(-1, ORDER) @ WEIGHTS)


_Law = Callable[[Array], tuple[Array, Array]]  # the density and the distribution function


class Projections:
    """On one step path. Point masses, such as the contacts at a wall, are jumps of the cdf and have no density."""

    def __init__(self, at: Iterate) -> None:
        objective, path, scale = at.objective, at.channel_path, abs(at.channel.value) + _LEAST_SCALE
        law_of = objective.model.temperature.pick(_thermal_law, _ground_law) if path.tail else _frozen_law
        outcomes = [objective.recursion(mark, path, _RESOLUTION, scale, folded=False) for mark in objective.marks]
        self._laws = [
            (mark.probability, law_of(mark, outcome, at))
            for mark, outcome in zip(objective.marks, outcomes, strict=True)
        ]
        self._first, self._outcome, self._variance = objective.marks[0].potential, outcomes[0], path.variances[-1]
        ends = [mark.potential.upper[:-1] for mark in objective.marks]
        self.walls: Array = np.unique(np.concatenate(ends + [self._first.joints] * self._first.hard))

    def __call__(self, h: Array) -> Array:
        """The density and the cdf."""
        return np.sum([probability * np.array(law(h)) for probability, law in self._laws], axis=0)

    def grid(self) -> Array:
        """Even steps, with more toward each wall, where the density is singular at jamming."""
        lower, upper = _SEARCHED.take(self(_SEARCHED)[1].searchsorted(_TAILS) - np.array([1, 0]), mode="clip")
        walls = self.walls[(lower < self.walls) & (self.walls < upper)]
        even = np.round(np.linspace(lower, upper, _POINTS + 1), 12)
        offsets = _NEAR_WALLS if len(walls) <= 4 else _NEAR_MANY_WALLS
        beside = np.add.outer(walls, np.concatenate((-offsets, offsets))).ravel()
        return np.unique(np.concatenate((even, walls, beside)))

    @property
    def total_depth(self) -> float:
        """At jamming a walk that ends outside the set is a contact, and its force is its depth there."""
        return float(self._outcome.top_law @ np.abs(self._outcome.panels().slope).ravel())

    def depths(self, depth: Array) -> Array:
        """The density of that depth, and the share of all patterns that lie deeper."""
        walk = _Density(self._outcome.panels().edges, self._outcome.top_law, self._variance)
        found = np.zeros((2, len(depth)))
        lower, upper = np.append(-np.inf, self._first.upper), np.append(self._first.lower, np.inf)
        for start, end in zip(lower[lower < upper], upper[lower < upper], strict=True):
            half = (end - start) / 2
            for edge, inward in ((start, 1), (end, -1)):
                if math.isfinite(edge):
                    x = edge + inward * np.append(np.clip(depth, _PAST, half), half)
                    below = walk.cdf(x)
                    found += walk(x[:-1]) * (depth < half), inward * (below[-1] - below[:-1])
        return found


def _frozen_law(mark: Mark, outcome: Outcome, at: Iterate) -> _Law:
    walk = _Density(outcome.panels().edges, outcome.top_law, at.channel_path.variances[-1])
    return lambda h: (walk(h), walk.cdf(h))


def _thermal_law(mark: Mark, outcome: Outcome, at: Iterate) -> _Law:
    potential = mark.potential.covering(mark.potential.drift(at.channel_path.freedom, _RANGE))
    after = _Density(*_after_last_kernel(potential, outcome, at.channel_path.tail), at.channel_path.tail)
    return lambda h: (after(h + _PAST) * np.isfinite(potential(h + _PAST)), after.cdf(h))


def _ground_law(mark: Mark, outcome: Outcome, at: Iterate) -> _Law:
    """h = x + c U′(x) rises with x, so h ≤ level exactly when x is below a crossing."""
    edges, c = outcome.panels().edges, at.channel_path.tail
    walk, terminal = (
        _Density(edges, outcome.top_law, at.channel_path.variances[-1]),
        at.objective.walk(mark, at.channel_path, FINE).terminal,
    )

    def law(h: Array) -> tuple[Array, Array]:
        ends = np.full(len(h), edges[0]), np.full(len(h), edges[-1])
        x = crossings(lambda x: x + c * terminal.columns(x).slope > h + _PAST, *ends, _LOCATED)
        columns = terminal.columns(x + _PAST / 100)
        stretch = 1 + c * columns.curvature
        is_reached = (np.abs(x + c * columns.slope - h) < _REACHED) & (stretch > _LEAST_STRETCH)
        return np.where(is_reached, walk(x) / np.maximum(stretch, _LEAST_STRETCH), 0), walk.cdf(x)

    return law


def gibbs_rule(at: Iterate) -> tuple[Array, Array]:
    """Points and weights that give the mean of a smooth function of h, at a finite temperature and with no marks."""
    mark, path = at.objective.marks[0], at.channel_path
    outcome = at.objective.recursion(mark, path, at.resolution.on_panels.without_hessian, at.scale, folded=False)
    if not path.tail:
        return outcome.panels().nodes.ravel(), outcome.top_law
    edges, weights = _after_last_kernel(mark.potential, outcome, path.tail)
    return nodes_of(edges[:-1], differences(edges)).ravel(), weights


def _after_last_kernel(potential: Potential, outcome: Outcome, variance: float) -> tuple[Array, Array]:
    """Push the walk through exp(u(h)) N(h − x), on panels that are graded toward every feature of u. Return them
    and the weights on their nodes."""
    top, law, sigma, joints = outcome.panels(), outcome.top_law, math.sqrt(variance), potential.joints
    centres, widths = potential.features
    centred = top.nodes + variance * top.slope  # where the last step leads
    below, above = (
        np.linspace(0, far + _RANGE * sigma, min(math.ceil(far / sigma) + _RANGE, _POINTS) + 1)[1:]
        for far in (max(top.edges[0] - centred.min(), 0), max(centred.max() - top.edges[-1], 0))
    )
    edges = np.concatenate((top.edges[0] - below[::-1], top.edges, top.edges[-1] + above))
    graded = graded_edges(
        edges[0], edges[-1], np.append(centres, joints), np.append(widths, 0 * joints + _AT_WALLS * sigma)
    )
    edges = with_joints(edges, np.append(graded, joints))
    y = nodes_of(edges[:-1], differences(edges))
    piece = potential.piece_at(y.ravel())
    value, slope, curvature = (each.reshape(y.shape) for each in potential.on_piece(y.ravel(), piece))
    value = np.where(np.isfinite(potential(y.ravel())).reshape(y.shape), value, _EXCLUDED)
    likely = (np.abs(law) > _UNLIKELY).nonzero()[0]
    kernel = Kernel(Panels.of(edges, value, slope, curvature, joints), top.nodes.ravel()[likely], variance, 1, FINE)
    return edges, kernel.gather(kernel.push(law[likely]), np.arange(y.size).reshape(y.shape), y.size)
