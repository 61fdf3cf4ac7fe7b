"""A fine rule for the mean over a few independent standard normals, cut wherever a formula of them needs it."""

from typing import NamedTuple

import numpy as np

from capcalc.formulas.intervals import Interval, point
from capcalc.formulas.partition import Search, partition
from capcalc.formulas.tree import Node
from capcalc.numerics.arrays import Array, Indices, Mask
from capcalc.quadrature.rules import legendre_rule, normal_density

_HALF, _SHORT_HALF = np.array([2.0, 4, 6, 9, 12, 15]), np.array([2.5, 5, 8.5])
_EDGES, _SHORT_EDGES = (np.concatenate((-half[::-1], [0], half)) for half in (_HALF, _SHORT_HALF))
_SAMPLED_EDGES = np.union1d(_EDGES, np.arange(-6, 6, 0.5))
_LIKELY = Interval(-6.5, 6.5)
_SHIFT = 3.0  # an inner Gaussian smooths out a shift of this much
_NEGLIGIBLE = 1e-14
_UNLIKELY, _UNLIKELY_IN_THREE = 1e-52, 1e-18
_BESIDE_POLE = 1e-11


class Samples(NamedTuple):
    edges: Array  # of the first variable's panels
    node: Indices  # each point's value of that variable, as an index into the nodes of those panels
    points: dict[str, Array]
    weights: Array
    is_extreme: Mask  # at the end of the range or beside a pole, where a mean that exists has no share


def gaussian_samples(tree: Node, names: list[str], first_order: int, inner_order: int) -> Samples:
    """Each variable is cut along every line of those before it, knowing that those after it smooth the formula."""
    points: dict[str, Array] = {}
    weights, is_extreme, node = np.ones(1), np.zeros(1, dtype=bool), np.zeros(1, dtype=np.intp)
    base, least = (_EDGES, _UNLIKELY) if len(names) < 3 else (_SHORT_EDGES, _UNLIKELY_IN_THREE)
    for place, name in enumerate(names):
        inner, order = names[place + 1 :], inner_order if place else first_order
        roots, own_weights = legendre_rule(order)
        others = {other: point(values) for other, values in points.items()} | dict.fromkeys(inner, _LIKELY)
        search = Search(name, _NEGLIGIBLE, 1, dict.fromkeys(inner, _SHIFT), keeps_grading=True)
        cuts = partition(tree, search, _SAMPLED_EDGES if tree.is_opaque and not place else base, others).edges
        line = np.append(np.arange(len(weights)).repeat(len(base)), cuts.line)
        at = np.append(np.tile(base, len(weights)), cuts.at)
        ranks = np.lexsort((at, line))
        line, at = line[ranks], at[ranks]
        is_panel = (line[1:] == line[:-1]) & (at[1:] > at[:-1])
        line, left, width = line[1:][is_panel], at[:-1][is_panel], (at[1:] - at[:-1])[is_panel]
        if not place:
            edges = np.append(left, base[-1])
        x = (left[:, None] + width[:, None] * (1 + roots) / 2).ravel()
        own = weights[line].repeat(order) * (width[:, None] * own_weights / 2).ravel() * normal_density(x)
        kept = (own > least).nonzero()[0]
        panel = kept // order
        at_end = (left == base[0]) | (left >= base[-2]) if base is _EDGES else False
        is_extreme = is_extreme[line[panel]] | ((width < _BESIDE_POLE) | at_end)[panel]
        points = {other: values[line[panel]] for other, values in points.items()} | {name: x[kept]}
        weights, node = own[kept], node[line[panel]] if place else kept
    return Samples(edges, node, points, weights, is_extreme)
