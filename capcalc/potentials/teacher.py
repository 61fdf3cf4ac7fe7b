"""The joint law of a teacher's Gaussians G and its label y, as a quadrature that is split where the label jumps."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from capcalc.arrays import Array, Indices, differences, totals
from capcalc.errors import InputError
from capcalc.potentials.expression import Expression, Formula, Values, signature
from capcalc.quadrature.panels import ORDER, lagrange, nodes_of
from capcalc.quadrature.rules import composite, distinct, gauss_rule, switch_points

_REACH = 7.5
_MOST_CLASSES = 24
_SPLIT_FROM = 13
_MOST_POINTS = 100_000
_NAMES = ("g", "g1", "g2", "noise")
_GENERIC = np.array([-1.234, 0.377, 0.911])  # values of the other variables at which to look for a switch

Switching = Callable[[Values], tuple[Array, Array]]  # a function's values, and its signature


class Samples(NamedTuple):
    """Weighted points in the space of the Gaussians. Those in a row differ only in the last variable."""

    points: dict[str, Array]
    weights: Array
    values: Array


def gaussian_samples(function: Switching, names: list[str], fineness: int) -> Samples:
    """A rule for the mean over independent standard normals, with `fineness` nodes on each panel."""
    search = np.linspace(-_REACH, _REACH, 61)
    base = np.linspace(-_REACH, _REACH, 9)

    def cuts_along(name: str, others: dict[str, Array], lines: int) -> tuple[Indices, Array]:
        def along(line: Indices, x: Array) -> Array:
            return function({**{other: values[line] for other, values in others.items()}, name: x})[1]

        return switch_points(along, search, lines)

    points: dict[str, Array] = {}
    weights = np.ones(1)
    for name in names[:-1]:
        # An outer variable is split only where the switch is there whatever the others are.
        line, cuts = cuts_along(
            name, {other: np.roll(_GENERIC, index) for index, other in enumerate(names) if other != name}, 3
        )
        found, counts = np.unique(np.round(cuts, 9), return_counts=True)
        near_origin = cuts_along(name, {other: np.zeros(1) for other in names if other != name}, 1)[1][:4]
        graded = np.add.outer(near_origin, [-0.6, -0.2, 0, 0.2, 0.6]).ravel() if len(names) == 2 else near_origin
        nodes, own = composite(
            distinct(np.clip(np.concatenate((base, found[counts > 1], graded)), -_REACH, _REACH), 1e-9), fineness
        )
        points = {other: values.repeat(len(nodes)) for other, values in points.items()} | {
            name: np.tile(nodes, len(weights))
        }
        weights = np.outer(weights, own * _density(nodes)).ravel()
        likely = weights > 1e-16
        points, weights = {other: values[likely] for other, values in points.items()}, weights[likely]
    line, cuts = cuts_along(names[-1], points, len(weights))
    rank = np.arange(len(line)) - line.searchsorted(line)
    extra = np.full((len(weights), rank.max(initial=-1) + 1), _REACH)
    extra[line, rank] = cuts
    nodes, own = composite(np.sort(np.concatenate((np.tile(base, (len(weights), 1)), extra), axis=1), axis=1), fineness)
    points = {other: values[:, None] for other, values in points.items()} | {names[-1]: nodes}
    return Samples(points, weights[:, None] * own * _density(nodes), function(points)[0])


def _density(x: Array) -> Array:
    return np.exp(-x * x / 2) / math.sqrt(2 * math.pi)


def _label_rule(values: Array, weights: Array, order: int) -> tuple[Array, Array, Array]:
    """As `gauss_rule`. A score in y·x turns sharply at y = 0, so a long rule is split there."""
    sides = [side for side in (values < 0, values >= 0) if weights[side].sum() > 1e-12]
    if order < _SPLIT_FROM or len(sides) < 2:
        return gauss_rule(values, weights, order)
    shares = np.array([np.ptp(values[side]) for side in sides]) / np.ptp(values)
    orders = np.ceil(order * np.maximum(shares, 0.3)).astype(int).tolist()
    rules = [gauss_rule(values, weights * side, own) for side, own in zip(sides, orders, strict=True)]
    nodes, masses, basis = map(np.concatenate, zip(*rules, strict=True))
    return nodes, masses, basis


class Label(NamedTuple):
    """A value of the label, and weights on points G that stand for the law of G given it."""

    value: float
    probability: float
    points: Array
    weights: Array


class Teacher:
    def __init__(self, formula: Formula) -> None:
        self._expression = Expression(formula, "teacher", _NAMES, positional=("g", "noise"))
        uses = self._expression.uses
        if "g" in uses and uses & {"g1", "g2"}:
            raise InputError("the teacher uses g together with g1 or g2: write g1 and g2 for two dimensions", "teacher")
        self.directions = [name for name in _NAMES[:3] if name in uses] or ["g"]
        self.names = self.directions + ["noise"] * ("noise" in uses)
        draws = dict(
            zip(self.names, 1.5 * np.random.default_rng(0).standard_normal((len(self.names), 4000)), strict=True)
        )
        self.is_discrete = len(np.unique(self._expression(draws))) <= _MOST_CLASSES
        self._is_opaque = callable(formula)

    def label(self, values: Values) -> tuple[Array, Array]:
        found, switches = self._expression.with_switches(values, sharp=True)
        return found, found if self._is_opaque and self.is_discrete else signature(switches, found.shape)

    def labels(self, order: int) -> list[Label]:
        """A discrete label's own values; or for a continuous one, a rule of about this order."""
        samples = gaussian_samples(self.label, self.names, (6 + order // 2) if len(self.names) > 1 else 8 + order)
        likely = samples.weights > 1e-18
        if not np.isfinite(samples.values[likely]).all():
            raise InputError("the teacher's label is undefined or infinite for some values of its Gaussians", "teacher")
        values, weights = np.where(likely, samples.values, samples.values[likely][0]), samples.weights * likely
        points = np.stack([np.broadcast_to(samples.points[name], values.shape) for name in self.directions], axis=2)
        if self.is_discrete:
            nodes = np.unique(values)
            shares: Any = (values == node for node in nodes)
        elif len(self.names) == 1:
            return self._along_one_gaussian(points.ravel(), weights.ravel(), order)
        else:  # the channel is interpolated in the label, which gives each node a signed law of G
            nodes, _, basis = _label_rule(values.ravel(), weights.ravel(), order)
            shares = basis.reshape(-1, *values.shape)
        found = []
        for node, share in zip(nodes, shares, strict=True):
            own, where = (share * weights).ravel(), points.reshape(-1, len(self.directions))
            if self.names[-1] == "noise":
                own, where = (share * weights).sum(axis=1), points[:, 0]
            if own.sum() > 1e-14:
                found.append(Label(float(node), float(own.sum()), where[own != 0], own[own != 0] / own.sum()))
        return found

    @property
    def can_condition(self) -> bool:
        """Whether the label is strictly monotone in the noise, so that G has a density given it."""
        if self.is_discrete or self.names[-1] != "noise":
            return False
        values = dict.fromkeys(self.directions, np.random.default_rng(0).standard_normal((200, 1)))
        steps = np.diff(self._expression(values | {"noise": np.linspace(-4, 4, 400)}))
        return bool((steps > 0).all() or (steps < 0).all())

    def conditioned_labels(self, order: int) -> list[Label]:
        """A Gauss rule for the label, with the true law of G given each node. It suits a score that is sharp in y."""
        samples = gaussian_samples(self.label, self.names, 8 + order // 2 + 24 * (len(self.directions) == 1))
        likely = samples.weights > 1e-18
        nodes, masses, _ = _label_rule(samples.values[likely], samples.weights[likely], order)
        points, outer = {name: samples.points[name] for name in self.directions}, samples.weights.sum(axis=1)
        if len(points) == 1 and (width := self._width_given_label()) < 0.1:
            g = np.linspace(-_REACH, _REACH, min(math.ceil(3 * order / width), _MOST_POINTS))
            points, outer = {self.directions[0]: g[:, None]}, _density(g)

        def label_at(noise: Array) -> Array:
            return self._expression(points | {"noise": noise})

        noise, step = np.zeros((len(outer), len(nodes))), 6.0
        rising = np.sign(label_at(noise + 1) - label_at(noise))
        for _ in range(44):
            noise, step = noise - step * rising * np.sign(label_at(noise) - nodes), step / 2
        slope = np.abs(label_at(noise + 1e-5) - label_at(noise - 1e-5))
        weights = outer[:, None] * _density(noise) * (np.abs(noise) < 11) / (slope + 1e-300)
        where = np.column_stack(list(points.values()))
        return [
            Label(float(node), float(mass), where[own > 1e-15 * own.max()], own[own > 1e-15 * own.max()] / own.sum())
            for node, mass, own in zip(nodes, masses, weights.T, strict=True)
            if mass > 1e-14 and own.sum() > 0
        ]

    def _width_given_label(self) -> float:
        """Roughly how far one teacher's Gaussian must move to change the label as much as the noise does."""
        name, g = self.directions[0], np.linspace(-3, 3, 61)
        clean, noisy = (self._expression({name: g, "noise": noise + 0 * g}) for noise in (0, 1))
        return float(np.abs(noisy - clean).mean() / (10 * np.abs(differences(clean)).max() + 1e-300))

    def _along_one_gaussian(self, points: Array, weights: Array, order: int) -> list[Label]:
        """With no noise the label fixes G, so the rule is one for G itself, split at the label's kinks."""
        name = self.names[0]
        stretch = np.append(0, differences(self.label({name: points})[1]) != 0).cumsum()
        rules = [
            gauss_rule(points[stretch == each], weights[stretch == each], order)
            for each in np.unique(stretch[weights > 0])
        ]
        nodes, masses = (np.concatenate([rule[part] for rule in rules]) for part in (0, 1))
        values = self.label({name: nodes})[0]
        return [
            Label(float(y), float(mass), np.array([[g]]), np.ones(1))
            for g, mass, y in zip(nodes, masses, values, strict=True)
            if mass > 1e-14
        ]


def projected(label: Label, overlap: Array, width: float) -> tuple[Array, Array]:
    """The law of overlap · G on sorted points. Many points are moved onto panels no wider than `width`."""
    x = label.points @ overlap
    panels = math.ceil(np.ptp(x) / width) or 1
    if len(x) <= ORDER * panels:
        order = x.argsort()
        return x[order], label.weights[order]
    width = max(float(np.ptp(x)) / panels, 1e-9)
    place = (x - x.min()) / width
    panel = np.minimum(place.astype(np.intp), panels - 1)
    entries = lagrange(place - panel) * label.weights[:, None]
    weights = totals((panel[:, None] * ORDER + np.arange(ORDER)).ravel(), entries.ravel(), panels * ORDER)
    return nodes_of(x.min() + width * np.arange(panels), np.full(panels, width)).ravel(), weights
