"""Piecewise polynomials on Gauss-Legendre panels, and meshes graded toward narrow features."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from capcalc.numerics.arrays import EMPTY, Array, Indices, differences, ragged

ORDER = 16
_ROOTS, _ROOT_WEIGHTS = legendre.leggauss(ORDER)
NODES: Array = (1 + _ROOTS) / 2  # on [0, 1]
WEIGHTS: Array = _ROOT_WEIGHTS / 2
CURVATURE, SLOPE, VALUE = 0, 1, 2  # the first columns of a function on panels
_NODE_COLUMN = NODES[:, None]
_BARYCENTRIC = ((-1.0) ** np.arange(ORDER) * np.sqrt((1 - _ROOTS**2) * _ROOT_WEIGHTS))[:, None]
_ONES = np.ones(ORDER)
_TO_LEGENDRE = np.linalg.inv(legendre.legvander(_ROOTS, ORDER - 1))
DERIVATIVE: Array = 2 * legendre.legvander(_ROOTS, ORDER - 2) @ legendre.legder(_TO_LEGENDRE)  # on [0, 1]
_LINE = np.array((_ONES, NODES))
_OFF_NODE, _ROUNDING = 1e-200, 1e-14
_GROWTH = 1.2  # a panel is this much wider, per unit of distance from a feature


def lagrange(local: Array) -> Array:
    """The weights, on a last axis, that interpolate a panel's nodes at points of [0, 1]."""
    terms = local.ravel() - _NODE_COLUMN  # numpy is quicker along the long axis
    terms += _OFF_NODE  # a point on a node then takes that node's value
    np.divide(_BARYCENTRIC, terms, out=terms)
    terms *= 1 / _ONES.dot(terms)
    return terms.T.reshape(*local.shape, ORDER)


_DIAGNOSTICS = np.vstack([_TO_LEGENDRE[-2:], lagrange(np.array([0.0, 1.0]))])


def nodes_of(left: Array, width: Array) -> Array:
    return np.array((left, width)).T.dot(_LINE)


def truncation(values: Array) -> tuple[Array, Array, Array]:
    """Each panel's interpolation error, judged by its last Legendre coefficients, and its limits at both ends."""
    found = _DIAGNOSTICS.dot(values.T)
    return np.abs(found[0]) + np.abs(found[1]), found[2], found[3]


def interpolate(edges: Array, values: Array, x: Array) -> Array:
    panel = np.clip(edges.searchsorted(x) - 1, 0, len(values) - 1)
    local = (x - edges[panel]) / (edges[panel + 1] - edges[panel])
    return np.einsum("pk,pk->p", lagrange(local), values[panel])


def subdivide(left: Array, width: Array, parts: Indices) -> tuple[Indices, Array, Array]:
    """Cut each interval into equal parts. Return each part's owner, left end and width."""
    owner, place = ragged(0, parts)
    width = (width / parts)[owner]
    return owner, left[owner] + place * width, width


def graded_edges(lower: float, upper: float, centres: Array, widths: Array, finer: float = 1) -> Array:
    """Panels over [lower, upper] that are about `widths` wide at `centres`, and grow geometrically between them."""
    # There are few centres, so plain floats are several times faster than arrays.
    features = [(lower, upper - lower), (upper, upper - lower)]
    for centre, width in zip(centres.tolist(), widths.tolist(), strict=True):
        inside = lower if centre < lower else upper if centre > upper else centre
        features.append((inside, width + _GROWTH * abs(centre - inside)))
    points, sizes = map(list, zip(*sorted(features), strict=True))
    rises = [_GROWTH * (right - left) for left, right in pairwise(points)]
    for index, rise in enumerate(rises):
        sizes[index + 1] = min(sizes[index + 1], sizes[index] + rise)
    # Between two points the size is a tent. Count panels as ∫ dx/size, and invert that at whole numbers.
    tents, total = [], 0.0
    for index in range(len(rises) - 1, -1, -1):
        sizes[index] = min(sizes[index], sizes[index + 1] + rises[index])
        peak = (sizes[index] + sizes[index + 1] + rises[index]) / 2
        tents.append((index, math.log(peak / sizes[index]), math.log(peak / sizes[index + 1])))
        total += tents[-1][1] + tents[-1][2]
    panels = max(math.ceil(finer * total / _GROWTH), 1)
    edges, mark = [lower], total / panels
    for index, up, down in reversed(tents):
        while mark < up + down and len(edges) < panels:
            if mark < up:
                edges.append(points[index] + sizes[index] * math.expm1(mark) / _GROWTH)
            else:
                edges.append(points[index + 1] - sizes[index + 1] * math.expm1(up + down - mark) / _GROWTH)
            mark += total / panels
        mark -= up + down
    return np.array([*edges, upper])


def with_joints(edges: Array, joints: Array) -> Array:
    edges = np.sort(np.concatenate((edges, joints[(edges[0] < joints) & (joints < edges[-1])])))
    return np.concatenate((edges[:1], edges[1:][differences(edges) > _ROUNDING * np.abs(edges[1:])]))


class Symmetry(NamedTuple):
    """An even function is stored on x ≥ 0, and a periodic one on [0, period]."""

    even: bool = False
    period: float | None = None

    def domain(self, lower: float, upper: float) -> tuple[float, float]:
        if self.period:
            return 0, self.period
        return (0, max(-lower, upper)) if self.even else (lower, upper)


class Panels(NamedTuple):
    """A function, two derivatives and any further columns, by panel and node. At `rough` points it may jump or have a
    cusp."""

    edges: Array
    nodes: Array
    columns: Array
    rough: Array

    @classmethod
    def of(cls, edges: Array, value: Array, slope: Array, curvature: Array, rough: Array = EMPTY) -> "Panels":
        nodes = nodes_of(edges[:-1], differences(edges))
        return cls(edges, nodes, np.array((curvature, slope, value)).reshape(3, -1, ORDER).transpose(1, 2, 0), rough)

    @property
    def value(self) -> Array:
        return self.columns[:, :, VALUE]

    @property
    def slope(self) -> Array:
        return self.columns[:, :, SLOPE]

    @property
    def curvature(self) -> Array:
        return self.columns[:, :, CURVATURE]

    def unfolded(self, symmetry: Symmetry, reach: float, count: int) -> tuple["Panels", Indices]:
        """The first `count` columns on the whole line (if periodic, to within `reach` of the stored period), and each
        node's stored index."""
        edges, nodes, columns, rough = self
        index, columns = np.arange(nodes.size).reshape(-1, ORDER), columns[:, :, :count]
        if symmetry.even:
            index, columns = np.concatenate((index[::-1, ::-1], index)), np.concatenate((columns[::-1, ::-1], columns))
            columns[: len(nodes), :, SLOPE] *= -1
            edges, nodes = np.concatenate((-edges[:0:-1], edges)), np.concatenate((-nodes[::-1, ::-1], nodes))
            rough = np.concatenate((-rough[::-1], rough)) if len(rough) else rough
        elif symmetry.period:
            copies = math.ceil(reach / symmetry.period) + 1
            shifts = symmetry.period * np.arange(-copies, copies + 1)[:, None]
            index, columns = np.concatenate([index] * len(shifts)), np.concatenate([columns] * len(shifts))
            edges, rough = np.append(shifts + edges[:-1], shifts[-1] + edges[-1]), (shifts + rough).ravel()
            nodes = (shifts + nodes.ravel()).reshape(-1, ORDER)
        return Panels(edges, nodes, columns, rough), index
