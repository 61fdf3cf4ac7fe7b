"""The one way of enclosing a formula: bounds on the value and slopes of every node, over a batch of boxes."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from capcalc.formulas.calculus import JUMPS, is_singular, partials, switch_level
from capcalc.formulas.intervals import Interval, add, image, multiply, point, times
from capcalc.formulas.tree import ONE, ZERO, Node, values_of, variable
from capcalc.numerics.arrays import EPSILON

Box = Mapping[str, Interval]  # a variable whose two ends are one object is held fixed

_ARGUMENTS = tuple(variable(f"argument {place}") for place in range(3))


class Bounds(NamedTuple):
    value: Interval
    centre: Any  # the value at the middle of the box
    slopes: dict[str, Interval]  # away from jumps
    may_jump: Any
    noise: Any  # the rounding error of `centre`
    gains: tuple[Any, ...] = ()  # the most that it can change, per unit change of each argument


@lru_cache(maxsize=1024)
def _partial_rules(op: str, exponent: Node | None) -> tuple[Node, ...]:
    return partials(op, (_ARGUMENTS[0], exponent) if exponent else _ARGUMENTS[: 1 + (op in ("add", "multiply"))])


def _plain_bounds(tree: Node, known: dict[Node, Interval]) -> Interval:
    for node in tree.nodes:
        if node not in known:
            known[node] = image(node.op, *(known[each] for each in node.args)) if node.args else point(node.leaf)
    return known[tree]


def may_switch(node: Node, argument: Interval) -> Any:
    level = switch_level(node)
    return (argument.low <= level) & (level <= argument.high) & (argument.low < argument.high)


def _combined(node: Node, args: list[Bounds], centre: Any) -> Bounds:
    values = [each.value for each in args]
    known = dict(zip(_ARGUMENTS, values, strict=False))
    slopes: dict[str, Interval] = {}
    gains: list[Any] = []
    if node.op in ("max", "where"):
        for name in args[1].slopes | args[2].slopes:
            slopes[name] = image("where", values[0], *(each.slopes.get(name, point(0.0)) for each in args[1:]))
        is_open = may_switch(node, values[0])
        gains = [1.0 * is_open, 1.0 * (values[0].high > 0), 1.0 * (values[0].low <= 0)]
    else:
        rules = _partial_rules(node.op, node.args[1] if node.op == "power" else None)
        for rule, argument in zip(rules, args, strict=True):
            factor = _plain_bounds(rule, known)
            gains.append(factor.largest)
            for name, slope in argument.slopes.items() if rule is not ZERO else ():
                term = slope if rule is ONE else multiply(factor, slope)
                slopes[name] = add(slopes[name], term) if name in slopes else term
    noise, may_jump = EPSILON * np.abs(centre), False
    for gain, argument in zip(gains, args, strict=True):
        noise, may_jump = noise + times(gain, argument.noise), may_jump | argument.may_jump
    if node.op in JUMPS or is_singular(node):
        is_open = may_switch(node, values[0])
        may_jump = may_jump | is_open
        gains[0] = np.where(is_open, np.inf, gains[0])
    return Bounds(image(node.op, *values), centre, slopes, may_jump, noise, tuple(gains))


def enclose(tree: Node, box: Box) -> dict[Node, Bounds]:
    """Each node's interval is narrowed by the mean value theorem, so its excess falls as the square of the box."""
    with np.errstate(all="ignore"):
        radii = {name: side.width / 2 for name, side in box.items() if side.low is not side.high}
        centres = values_of(tree, {name: side.middle if name in radii else side.low for name, side in box.items()})
        found: dict[Node, Bounds] = {}
        for node in tree.nodes:
            centre = centres[node]
            if not node.variables & radii.keys():
                found[node] = Bounds(point(centre), centre, {}, False, 0.0)
            elif not node.args:
                found[node] = Bounds(box[node.leaf], centre, {node.leaf: point(1.0)}, False, EPSILON * np.abs(centre))
            else:
                bounds = _combined(node, [found[each] for each in node.args], centre)
                if sum(bool(found[each].slopes) for each in node.args) > 1:  # only then can the bounds be loose
                    spread = sum(slope.largest * radii[name] for name, slope in bounds.slopes.items())
                    spread = np.where(bounds.may_jump, np.nan, spread)
                    low, high = np.fmax(bounds.value.low, centre - spread), np.fmin(bounds.value.high, centre + spread)
                    bounds = bounds._replace(value=Interval(np.minimum(low, high), high))
                found[node] = bounds
    return found


def influences(tree: Node, bounds: Mapping[Node, Bounds]) -> dict[Node, Any]:
    """The most that the whole formula can change, per unit change of each node."""
    found: dict[Node, Any] = {tree: 1.0}
    with np.errstate(all="ignore"):
        for node in tree.nodes[::-1]:
            for argument, gain in zip(node.args, bounds[node].gains, strict=False):
                found[argument] = found.get(argument, 0.0) + times(found.get(node, 0.0), gain)
    return found
