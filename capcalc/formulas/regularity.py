"""What can be shown about a formula from its tree. Every test here answers False where it cannot tell.

In one variable, a function is smooth between its switches, so only its expansions there and at infinity matter. In
several, it is split into parts that each depend on one inner quantity, such as x − t.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise, product

import numpy as np

from capcalc.formulas.asymptotics import expansion
from capcalc.formulas.calculus import JUMPS, derivative, is_singular, partials
from capcalc.formulas.cuts import TooIntricateError
from capcalc.formulas.enclosure import Box, enclose, may_switch
from capcalc.formulas.intervals import LINE, Interval
from capcalc.formulas.partition import Search, partition
from capcalc.formulas.series import CANCELLED, Order, Series
from capcalc.formulas.tree import ZERO, Node, X, affine, apply, constant, substituted, variable

_OUTWARD = np.concatenate(([1.0, 3.0, 10.0], 10.0 ** np.arange(2, 30, 2), 10.0 ** np.arange(30, 301, 30)))
_EDGES = np.concatenate((-_OUTWARD[::-1], _OUTWARD))
_MOST_VALUES = 1000
_SQUARE = Order(2.0)
_AT_POINT = 1e-6  # a cusp at an inexact place is this far from its limit
_INNER = variable("inner quantity")


@lru_cache(maxsize=256)
def singular_points(tree: Node, low: float, high: float) -> tuple[float, ...] | None:
    """Where a tree in x may jump, or have a pole or cusp. None if there are too many such points to list."""
    inner = _EDGES[(low < _EDGES) & (high > _EDGES)]
    edges = np.concatenate(([low] * math.isfinite(low), inner, [high] * math.isfinite(high)))
    try:
        found = partition(tree, Search("x", only_singular=True), edges)
    except TooIntricateError:
        return None
    return tuple(np.clip(found.switches.at, low, high).tolist())


def _sides(tree: Node, domain: Interval) -> Iterator[tuple[float, int]] | None:
    """Each place, and side of it, at which an expansion is needed."""
    low, high = float(domain.low), float(domain.high)
    if (points := singular_points(tree, low, high)) is None:
        return None
    inner = ((place, side) for place in points for side in (-1, 1) if place != (low if side < 0 else high))
    return iter([*inner, *((end, 1) for end in (low, high) if math.isinf(end))])


def _is_finite(series: Series) -> bool:
    return math.isfinite(series.limits().largest)


def _is_bounded_in_x(tree: Node, domain: Interval) -> bool:
    if math.isfinite(enclose(tree, {"x": domain})[tree].value.largest):
        return True
    sides = _sides(tree, domain)
    return sides is not None and all(_is_finite(expansion(tree, *side)) for side in sides)


def _is_continuous_in_x(tree: Node, domain: Interval) -> bool:
    tree = affine(tree)[2]
    if (sides := _sides(tree, domain)) is None:
        return False
    for place, side in sides:
        if math.isfinite(place):
            low, high = expansion(tree, place, side).limits()
            at, other = (
                float(tree(x=place)),
                expansion(tree, place, -side if domain.low < place < domain.high else side),
            )
            slack = CANCELLED * abs(low)
            if not (math.isfinite(low) and high - low <= slack and abs(other.limits().low - low) <= slack):
                return False
            if abs(at - low) > _AT_POINT * (1 + abs(low)):  # NaN passes, since a removable gap is no jump
                return False
    return True


def _inner(tree: Node) -> tuple[Node, Node] | None:
    """The deepest subtree through which alone the tree depends on its variables, and the tree as a function of it."""
    for node in tree.below:
        if (
            node.variables == tree.variables
            and (outer := substituted(tree, {node: _INNER})).variables == _INNER.variables
        ):
            return node, substituted(outer, {_INNER: X})
    return None


def range_of(tree: Node, box: Box) -> Interval:
    """Bounds on the values, which need not be tight."""
    return LINE if tree.is_opaque else Interval(*map(float, enclose(tree, box)[tree].value))


def is_bounded(tree: Node, box: Box) -> bool:
    if tree.is_opaque:
        return False
    if math.isfinite(enclose(tree, box)[tree].value.largest):
        return True
    if (inner := _inner(tree)) and _is_bounded_in_x(inner[1], range_of(inner[0], box)):
        return True
    parts = tree.args[1:] if tree.op in ("max", "where") else tree.args
    return bool(parts) and not is_singular(tree) and all(is_bounded(each, box) for each in parts)


def _may_break(node: Node, box: Box) -> bool:
    has_gap = node.op in JUMPS or (is_singular(node) and not (node.op == "power" and node.args[1].leaf > 0))
    return has_gap and bool(may_switch(node, range_of(node.args[0], box)))


def is_continuous(tree: Node, box: Box) -> bool:
    """In all its variables together."""
    if tree.is_opaque:
        return False
    if not any(_may_break(node, box) for node in tree.nodes):
        return True
    inner = _inner(tree)
    if inner and is_continuous(inner[0], box) and _is_continuous_in_x(inner[1], range_of(inner[0], box)):
        return True
    return not _may_break(tree, box) and all(is_continuous(each, box) for each in tree.args)


def is_lipschitz(tree: Node, box: Box) -> bool:
    """In x, with one bound for all values of the other variables."""
    if tree.is_opaque:
        return False
    if "x" not in tree.variables or not tree.args:
        return True
    if (inner := _inner(tree)) and is_lipschitz(inner[0], box):
        domain = range_of(inner[0], box)
        if is_continuous(inner[1], {"x": domain}) and _has_bounded_slope(inner[1], domain):
            return True
    if tree.op in JUMPS and "x" in tree.args[0].variables:
        return False
    terms = zip(partials(tree.op, tree.args), tree.args, strict=True)
    return all(
        factor is ZERO or "x" not in each.variables or (is_lipschitz(each, box) and is_bounded(factor, box))
        for factor, each in terms
    )


def _has_bounded_slope(tree: Node, domain: Interval) -> bool:
    slope = derivative(tree, "x")
    if math.isfinite(enclose(slope, {"x": domain})[slope].value.largest):
        return True
    sides = _sides(tree, domain)
    return sides is not None and all(_is_finite(expansion(slope, *side)) for side in sides)


def pole_of(tree: Node) -> float | None:
    """A finite place at which a tree in x is shown to be unbounded."""
    for place, side in _sides(tree, LINE) or () if any(map(is_singular, tree.nodes)) else ():
        if math.isfinite(place) and math.isinf(expansion(tree, place, side).limits().least):
            return place
    return None


def square_coefficients(tree: Node) -> tuple[Interval, Interval]:
    """Bounds on the limit points of tree/x², at −∞ and at +∞."""
    found = []
    for end, far in ((-math.inf, Interval(-math.inf, -_OUTWARD[-1])), (math.inf, Interval(_OUTWARD[-1], math.inf))):
        low, high = expansion(tree, end).limits(_SQUARE)
        if high == math.inf and low < math.inf and enclose(tree, {"x": far})[tree].value.high < math.inf:
            high = 0.0
        found.append(Interval(low, high))
    return found[0], found[1]


def outgrows_square(tree: Node) -> bool:
    """Whether it is shown to rise faster than x², at least along some sequence."""
    leads = (expansion(tree, end).lead for end in (-math.inf, math.inf))
    return any(lead and lead.order > _SQUARE and lead.low > 0 for lead in leads)


def is_integrable(tree: Node, domain: Interval, variance: float = 1.0) -> bool | None:
    """Whether a tree in x has a finite mean size, under a Gaussian or on a finite domain. None if that is not known."""
    if tree.is_opaque:
        return None
    if math.isfinite(enclose(tree, {"x": domain})[tree].value.largest):
        return True
    sides = _sides(tree, domain)
    if sides is None and any(map(is_singular, tree.nodes)):
        return None
    verdicts: list[bool | None] = []
    for place, side in sides or [(end, 1) for end in domain if math.isinf(end)]:
        border = Order(1.0) if math.isfinite(place) else Order(-1.0, exponent=((2.0, 1 / (2 * variance)),))
        lead = expansion(tree, place, side).lead
        if lead is None or (lead.order < border * Order(logs=-1.0) and math.isfinite(lead.coefficient.largest)):
            verdicts.append(True)
        else:
            verdicts.append(False if lead.order >= border and lead.coefficient.least > 0 else None)
    return False if False in verdicts else None if None in verdicts else True


def is_half_parabola(tree: Node) -> bool:
    """Whether a tree in x is a constant, less a multiple of the squared distance from a half-line."""
    if tree.is_opaque:
        return False
    slope = derivative(tree, "x")
    curvature = derivative(slope, "x")
    if not (is_continuous(tree, {"x": LINE}) and is_continuous(slope, {"x": LINE})):
        return False
    points = singular_points(curvature, -math.inf, math.inf) or ()
    values: list[float] = []
    for low, high in pairwise((-_OUTWARD[-1], *points, _OUTWARD[-1])):
        inset = CANCELLED * min(max(min(abs(low), abs(high)), 1), high - low)
        value = enclose(curvature, {"x": Interval(low + inset, high - inset)})[curvature].value
        if value.low != value.high:
            return False
        if not values or values[-1] != value.low:
            values.append(float(value.low))
    if len(values) != 2 or max(values) != 0:
        return False
    return expansion(slope, -math.inf if values[0] == 0 else math.inf).lead is None


def grows_as_a_power(tree: Node, box: Box) -> bool:
    """Whether its size is at most some power of its variables', so that all its Gaussian moments are finite."""
    if tree.is_opaque:
        return False
    if not tree.args or is_bounded(tree, box):
        return True
    is_wild = tree.op == "exp" or (is_singular(tree) and _may_break(tree, box))
    return not is_wild and all(grows_as_a_power(each, box) for each in tree.args)


def values_taken(tree: Node) -> set[float] | None:
    """A finite set that holds all its values, if it is made of steps."""
    found: dict[Node, set[float] | None] = {}
    for node in tree.nodes:
        parts = [found[each] for each in (node.args[1:] if node.op in ("max", "where") else node.args)]
        known = [each for each in parts if each is not None]
        if node.op == "step" or node.is_constant:
            found[node] = {node.leaf} if node.is_constant else {0, 1}
        elif node.op in ("variable", "call") or len(known) < len(parts) or math.prod(map(len, known)) > _MOST_VALUES:
            found[node] = None
        elif node.op in ("max", "where"):
            found[node] = known[0] | known[1]
        else:
            found[node] = {apply(node.op, *map(constant, args)).leaf for args in product(*known)}
    return found[tree]
