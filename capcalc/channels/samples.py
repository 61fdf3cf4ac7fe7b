"""A fine rule for the mean over a few independent standard normals, cut wherever a formula of them needs it."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from capcalc.formulas.calculus import JUMPS, KINKS
from capcalc.formulas.intervals import Interval, point
from capcalc.formulas.partition import Search, partition
from capcalc.formulas.tree import ZERO, Node, substituted, variable
from capcalc.numerics.arrays import Array, Indices, Mask
from capcalc.quadrature.panels import nodes_of, subdivide, truncation
from capcalc.quadrature.rules import composite, normal_density

_HALF, _SHORT_HALF = np.array([2.0, 4, 6, 9, 12, 15]), np.array([2.5, 5, 8.5])
_EDGES, _SHORT_EDGES = (np.concatenate((-half[::-1], [0], half)) for half in (_HALF, _SHORT_HALF))
_SAMPLED_EDGES = np.union1d(_EDGES, np.arange(-6, 6, 0.5))
_LIKELY = Interval(-6.5, 6.5)
_SHIFT = 3.0  # an inner Gaussian smooths out a shift of this much
_NEGLIGIBLE = 1e-14
_UNLIKELY, _UNLIKELY_IN_THREE = 1e-52, 1e-18
_BESIDE_POLE = 1e-11
_STRAIGHT = ("variable", "add", "multiply", *JUMPS, *KINKS)
_MISS, _ROUNDING = 1e-8, 1e-14  # a Gauss rule's error is about the square of the miss
_MOST_HALVINGS, _LIKELY_PANEL = 4, 0.01

_Panels = tuple[Indices, Array, Array]  # each one's line, and its ends


class Samples(NamedTuple):
    edges: Array  # of the first variable's panels
    node: Indices  # each point's value of that variable, as an index into the nodes of those panels
    points: dict[str, Array]
    weights: Array
    is_extreme: Mask  # at the end of the range or beside a pole, where a mean that exists has no share


def gaussian_samples(
    tree: Node, names: list[str], first_order: int, inner_order: int, is_flat: bool = False
) -> Samples:
    """Each variable is cut along every line of those before it, knowing that those after it smooth the formula.

    If the formula `is_flat` between its jumps in the last variable, one point stands for each stretch of that.
    """
    points: dict[str, Array] = {}
    weights, is_extreme, node = np.ones(1), np.zeros(1, dtype=bool), np.zeros(1, dtype=np.intp)
    edges, least = (_EDGES, _UNLIKELY) if len(names) < 3 else (_SHORT_EDGES, _UNLIKELY_IN_THREE)
    for place, name in enumerate(names):
        inner, is_lumped = names[place + 1 :], is_flat and 0 < place == len(names) - 1
        base = edges[[0, -1]] if is_lumped else edges
        others = {other: point(values) for other, values in points.items()} | dict.fromkeys(inner, _LIKELY)
        search = Search(name, _NEGLIGIBLE, 1, dict.fromkeys(inner, _SHIFT), keeps_grading=True)
        cuts = partition(tree, search, _SAMPLED_EDGES if tree.is_opaque and not place else base, others).edges
        line = np.append(np.arange(len(weights)).repeat(len(base)), cuts.line)
        at = np.append(np.tile(base, len(weights)), cuts.at)
        ranks = np.lexsort((at, line))
        line, at = line[ranks], at[ranks]
        is_panel = (line[1:] == line[:-1]) & (at[1:] > at[:-1])
        line, left, right = line[1:][is_panel], at[:-1][is_panel], at[1:][is_panel]
        for part in _curved_parts(tree, name, inner):
            line, left, right = _resolved(part, name, points, weights, (line, left, right))
        if not place:
            first_edges = np.append(left, base[-1])
        x, own = _lumps(left, right) if is_lumped else _gauss_points(left, right, inner_order if place else first_order)
        own = (weights[line, None] * own).ravel()
        kept = (own > least).nonzero()[0]
        panel = kept // x.shape[1]
        at_end = (left == base[0]) | (left >= base[-2]) if base is _EDGES else False
        is_extreme = is_extreme[line[panel]] | ((right - left < _BESIDE_POLE) | at_end)[panel]
        points = {other: values[line[panel]] for other, values in points.items()} | {name: x.ravel()[kept]}
        weights, node = own[kept], node[line[panel]] if place else kept
    return Samples(first_edges, node, points, weights, is_extreme)


def _curved_parts(tree: Node, name: str, inner: list[str]) -> list[Node]:
    """The largest parts of a formula that curve along this variable, where the inner ones are 0.

    Jumps and kinks that move with an inner variable are left out, since it smooths them.
    """
    if tree.is_opaque or all(node.op in _STRAIGHT or name not in node.variables for node in tree.nodes):
        return []  # the cuts of a Python function come from this same test
    if tree.op not in _STRAIGHT or tree.variables.isdisjoint(inner):
        return [substituted(tree, {variable(other): ZERO for other in inner})]
    return list(dict.fromkeys(part for arg in tree.args for part in _curved_parts(arg, name, inner)))


def _resolved(part: Node, name: str, points: dict[str, Array], weights: Array, panels: _Panels) -> _Panels:
    """Halve the panels on which a polynomial misses this part. The cuts only ensure that no feature hides in one."""
    line, left, right = panels
    for _ in range(_MOST_HALVINGS):
        values = part(
            **{other: own[line, None] for other, own in points.items()}, **{name: nodes_of(left, right - left)}
        )
        masses = weights[line] * _lumps(left, right)[1][:, 0]
        with np.errstate(all="ignore"):
            ranges = np.ptp(values, axis=1)
            size = ranges + np.fmax.reduce(ranges[masses > _LIKELY_PANEL * masses.max()])
            miss = truncation(values)[0] - _ROUNDING * np.abs(values[:, 0])
            is_rough = np.sqrt(masses) * miss > _MISS * size
        if not is_rough.any():
            break
        owner, left, width = subdivide(left, right - left, 1 + is_rough)
        line, right = line[owner], left + width
    return line, left, right


def _gauss_points(left: Array, right: Array, order: int) -> tuple[Array, Array]:
    x, lengths = composite(np.column_stack((left, right)), order)
    return x, lengths * normal_density(x)


def _lumps(left: Array, right: Array) -> tuple[Array, Array]:
    side = np.where(left + right > 0, -1, 1)  # so that a far tail keeps its digits
    return (left + right)[:, None] / 2, np.abs(ndtr(side * right) - ndtr(side * left))[:, None]
