"""Labels from a teacher. The score is interpolated in the label, which gives each of its nodes a signed law of g."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from capcalc.basics.errors import InputError
from capcalc.channels.base import Cell, Channel, Mark, Rule
from capcalc.channels.features import (
    UNSEEN,
    feature_edges,
    require_bounded_coefficient,
    squared_size,
    with_turning_kinks,
)
from capcalc.channels.samples import Samples, gaussian_samples
from capcalc.formulas import regularity
from capcalc.formulas.cuts import TooIntricateError
from capcalc.formulas.expression import Expression, Formula
from capcalc.formulas.intervals import LINE, Interval
from capcalc.formulas.tree import Node, apply, variable
from capcalc.numerics.arrays import Array, Mask, differences, totals
from capcalc.potentials.admission import require_potential
from capcalc.potentials.start import Spread
from capcalc.potentials.tabulated import potential_of
from capcalc.potentials.tabulation import Function
from capcalc.quadrature.panels import ORDER, WEIGHTS
from capcalc.quadrature.rules import gauss_rule

_DIRECTIONS = ("g", "g1", "g2")
_G, _ACROSS = variable("g"), variable("across")
_MOST_ATOMS = 200
_NUDGE = 1e-9
_SAME_MASS, _OTHER_ORDER = 1e-8, ORDER + 3
_DIVERGENT = 1e-9  # the share of a mean that may come from the extreme samples
_BULK, _TAIL_RATIO = 12.0, 6.0  # beyond so many spreads from the median, cells grow geometrically
_PAST_SAMPLES = 0.1  # of the distance from the median to the farthest sample
_FAR_OUT = (1e2, 1e6)
_ORDERS = (ORDER, 24)  # of two rules for the score at |r| = 1
_FLAT_ORDER = 10
_ROUNDING = 1e-12


class _Label(NamedTuple):
    value: float
    probability: float
    edges: Array
    density: Array  # of g


class Teacher:
    """A formula for the label y, and a score of y and x. Directions in the plane of g1 and g2 are angles."""

    def __init__(self, teacher: Formula, score: Formula) -> None:
        self._label = Expression(teacher, "teacher", (*_DIRECTIONS, "noise"), positional=("g", "noise"))
        self.score = Expression(score, "score", ["x", "y"])
        uses = self._label.uses
        if "g" in uses and uses & {"g1", "g2"}:
            raise InputError("the teacher uses g together with g1 or g2: write g1 and g2 for two dimensions", "teacher")
        self.directions = [name for name in _DIRECTIONS if name in uses] or ["g"]
        self.has_noise = "noise" in uses
        self._names = ["g", *["across"] * (len(self.directions) - 1), *["noise"] * self.has_noise]
        # Between the jumps of such a label, there is nothing to integrate but the Gaussian.
        self._only_jumps = not self.label(0).is_opaque and bool(regularity.values_taken(self.label(0)))
        kept = 1 if len(self._names) > 2 and not self._only_jumps else 32  # such a rule has a million points
        self._samples, self._labels = lru_cache(maxsize=kept)(self._sampled), lru_cache(maxsize=1024)(self._labelled)
        self.atoms, self.first_rule = self._law_of_label()
        self._require_admissible()

    def label(self, angle: float) -> Node:
        """In g, which lies along the direction, and the Gaussians that are independent of it."""
        if len(self.directions) == 1:
            return self._label.tree(**{self.directions[0]: _G})
        cosine, sine = (round(each(angle), 15) for each in (math.cos, math.sin))
        return self._label.tree(g1=cosine * _G - sine * _ACROSS, g2=sine * _G + cosine * _ACROSS)

    def _rule_for(self, tree: Node, order: int, inner_order: int) -> Samples:
        try:
            return gaussian_samples(tree, self._names, order, inner_order, self._only_jumps)
        except TooIntricateError:
            raise TooIntricateError("teacher") from None

    def _sampled(self, angle: float, ends: tuple[float, ...]) -> tuple[Samples, Array]:
        """A rule that is also cut where the label crosses these values, and the labels at its points."""
        label = self.label(angle)
        inner_order = _FLAT_ORDER if self._only_jumps else ORDER
        samples = self._rule_for(sum((apply("step", label - end) for end in ends), label), ORDER, inner_order)
        return samples, label(**samples.points)

    def _law_of_label(self) -> tuple[tuple[float, ...], Rule]:
        """The values that the label takes with positive probability, and cells for the rest."""
        samples, y = self._samples(0, ())
        if not np.isfinite(y[samples.weights > UNSEEN]).all():
            raise InputError("the teacher's label is undefined or infinite for some values of its Gaussians", "teacher")
        sizes = np.where(np.isfinite(y), samples.weights * squared_size(self.score.tree(), {"y": y}), 0)
        if not sizes[samples.is_extreme].sum() <= _DIVERGENT * sizes.sum() < math.inf:
            raise InputError(
                "the teacher's labels have so heavy a tail that the score has no finite mean square", "teacher"
            )
        is_flat = sizes > UNSEEN
        is_seen = is_flat.copy()
        for name in self._names:
            is_flat &= self.label(0)(**samples.points | {name: samples.points[name] + _NUDGE}) == y
        values = np.unique(y[is_flat])
        if len(values) > _MOST_ATOMS or samples.weights[is_seen & ~np.isin(y, values)].sum() > _ROUNDING:
            values = self._true_atoms(values)
        rest = is_seen & ~np.isin(y, values)
        if sizes[rest].sum() < _ROUNDING * sizes.sum():
            return tuple(values.tolist()), ()
        return tuple(values.tolist()), self._cells(y[rest], samples.weights[rest])

    def _true_atoms(self, values: Array) -> Array:
        """Rounding also makes a label flat where it saturates, but on a stretch that ends inside a panel.

        Each rule gives such a value another mass, so it could be counted both as an atom and in a cell.
        """
        if not len(values):
            return values
        samples, y = self._samples(0, ())
        other = self._rule_for(self.label(0), _OTHER_ORDER, _OTHER_ORDER)
        masses = _masses_of(values, y, samples.weights)
        again = _masses_of(values, self.label(0)(**other.points), other.weights)
        return values[(np.abs(again - masses) < _SAME_MASS * masses) & (masses > _ROUNDING)][:_MOST_ATOMS]

    def _cells(self, y: Array, weights: Array) -> Rule:
        lower, median, upper = np.quantile(y, [1 / 6, 1 / 2, 5 / 6], weights=weights, method="inverted_cdf")
        reach = regularity.range_of(self.label(0), dict.fromkeys(self._names, LINE))
        is_bounded = math.isfinite(reach.high - reach.low)
        spread = float(max((upper - lower) / 2, is_bounded * np.ptp(y) / _BULK) or np.ptp(y) or 1)
        distances = _BULK * spread * _TAIL_RATIO ** np.arange(math.log(np.ptp(y) / spread + 1, _TAIL_RATIO))
        edges = np.concatenate((median - distances, median + distances))
        edges = np.union1d(edges[(y.min() < edges) & (edges < y.max())], [y.min(), y.max()])
        # The samples stop just short of the label's range, and a feature may lie in between.
        beyond = np.maximum(spread, _PAST_SAMPLES * np.abs(edges[[0, -1]] - median))
        edges[[0, -1]] = max(edges[0] - beyond[0], reach.low), min(edges[-1] + beyond[1], reach.high)
        edges = feature_edges(with_turning_kinks(self.score.tree()), "y", edges, spread, {}, "score")
        masses = totals(np.clip(edges.searchsorted(y) - 1, 0, len(edges) - 2), weights, len(edges) - 1)
        return tuple(Cell.first(0, *ends, mass) for ends, mass in zip(pairwise(edges.tolist()), masses, strict=True))

    def _require_admissible(self) -> None:
        for y in (
            *self.atoms,
            *(label.value for cell in self.first_rule for label in self._labels(0, cell._replace(order=1))),
        ):
            require_potential(self.score.tree(y=y), "score")
        if self.first_rule:
            draws = dict(
                zip(self._names, np.random.default_rng(0).standard_normal((len(self._names), 200)), strict=True)
            )
            far = self.label(0)(**{name: _FAR_OUT[-1] * draws[name] for name in draws})
            reach = max(abs(cell.lower) + abs(cell.upper) for cell in self.first_rule)
            ends = (float(np.nanmin(far)), float(np.nanmax(far)))
            pairs = [tuple(math.copysign(reach * each, end) for each in _FAR_OUT) for end in ends if abs(end) > reach]
            require_bounded_coefficient(lambda y: self.score.tree(y=y), pairs, "score")

    def _labelled(self, angle: float, cell: Cell | None) -> list[_Label]:
        """The nodes of a cell's rule; with no cell, the atoms."""
        if cell is None:
            samples, y = self._samples(angle, ())
            return [
                label for atom in self.atoms if (label := _label(atom, samples, y == atom, samples.weights[y == atom]))
            ]
        ends = (self.first_rule[0].lower, self.first_rule[-1].upper)
        samples, y = self._samples(angle, tuple(end for end in cell[1:3] if end not in ends))
        # The outer cells are open: other samples than those that placed the ends can lie beyond them.
        placed = np.where(samples.weights > UNSEEN, np.clip(y, ends[0], np.nextafter(ends[1], -np.inf)), y)
        inside = (cell.lower <= placed) & (placed < cell.upper) & ~np.isin(y, self.atoms)
        if not inside.any():
            return []
        nodes, _, basis = gauss_rule(y[inside], samples.weights[inside], cell.order)
        found = (
            _label(node, samples, inside, share * samples.weights[inside])
            for node, share in zip(nodes.tolist(), basis, strict=True)
        )
        return [label for label in found if label]

    def marks(self, angle: float, overlap: float, cell: Cell | None) -> list[Mark]:
        return [
            Mark(
                probability,
                potential_of(Function(self.score.tree(y=y), "score"), True),
                Spread(edges, density, overlap),
            )
            for y, probability, edges, density in self._labels(angle, cell)
        ]

    def starts(self, angle: float, overlap: float) -> list[tuple[float, float, Spread]]:
        """For each atom of the label: its value, its probability, and where a student's walk begins."""
        return [(y, chance, Spread(edges, density, overlap)) for y, chance, edges, density in self._labels(angle, None)]

    def supports(self) -> list[tuple[float, tuple[float, float]]]:
        """Each atom of the label, with each stretch of g that can give it."""
        return [
            (label.value, ends)
            for label in self._labels(0, None)
            for ends, density in zip(pairwise(label.edges.tolist()), label.density, strict=True)
            if density.any()
        ]

    def aligned_score(self, angle: float, side: int, is_exact: bool) -> tuple[float, float]:
        """E score(y, ±g), which is the value at |r| = 1, and its error."""
        tree = self.score.tree(x=side * _G, y=self.label(angle))
        # A label that only jumps is no number between its atoms, so the features are those of each atom's own score.
        # Those are weighted unevenly, so that mirror images do not cancel.
        own = (self.score.tree(x=side * _G, y=y) * math.sqrt(2 + index) for index, y in enumerate(self.atoms))
        features = tree if self.first_rule else sum(own, self.label(angle))
        orders = (order - 6 * (len(self._names) > 2) for order in _ORDERS[: 1 + is_exact])
        rules = (
            self._rule_for(features, order, min(order, _FLAT_ORDER + 2) if self._only_jumps else order)
            for order in orders
        )
        terms = [np.nan_to_num(rule.weights * tree(**rule.points)) for rule in rules]
        return float(terms[-1].sum()), abs(float(terms[-1].sum() - terms[0].sum())) + _ROUNDING * float(
            np.abs(terms[-1]).sum()
        )

    def is_bounded_and_continuous(self) -> bool:
        """Whether the score is so, in x and y together, over all the labels that the teacher can give."""
        label, box = self.label(0), dict.fromkeys(self._names, LINE)
        values = regularity.values_taken(label)
        trees = [self.score.tree(y=y) for y in values if math.isfinite(y)] if values else [self.score.tree()]
        reach = {"x": LINE, "y": Interval(*regularity.range_of(label, box))}
        return all(regularity.is_bounded(tree, reach) and regularity.is_continuous(tree, reach) for tree in trees)


def _masses_of(values: Array, y: Array, weights: Array) -> Array:
    is_listed = np.isin(y, values)
    return totals(values.searchsorted(y[is_listed]), weights[is_listed], len(values))


def _label(value: float, samples: Samples, chosen: Mask, weights: Array) -> _Label | None:
    edges = samples.edges
    masses = totals(samples.node[chosen], weights, ORDER * (len(edges) - 1)).reshape(-1, ORDER)
    probability, sizes = float(masses.sum()), np.abs(masses).sum(axis=1)
    if not probability > 0:
        return None
    first, last = (sizes > UNSEEN * sizes.max()).nonzero()[0][[0, -1]]
    edges = edges[first : last + 2]
    return _Label(
        value, probability, edges, masses[first : last + 1] / (probability * differences(edges)[:, None] * WEIGHTS)
    )


@dataclass(frozen=True)
class TaughtChannel(Channel):
    """The channel of a student that has this overlap with one direction of the teacher."""

    teacher: Teacher
    angle: float
    overlap: float

    @cached_property
    def first_rule(self) -> Rule:
        return self.teacher.first_rule

    def marks(self, rule: Rule) -> tuple[Mark, ...]:
        return tuple(mark for cell in (None, *rule) for mark in self.teacher.marks(self.angle, self.overlap, cell))

    def marks_on(self, cell: Cell, rule: Rule) -> tuple[Mark, ...]:
        return tuple(self.teacher.marks(self.angle, self.overlap, cell))
