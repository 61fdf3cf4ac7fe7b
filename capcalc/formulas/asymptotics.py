"""A formula's expansion at infinity, or on one side of a point, by rules on its tree."""

import math
from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np

from capcalc.formulas.calculus import JUMPS, derivative
from capcalc.formulas.intervals import Interval, image, point
from capcalc.formulas.series import CANCELLED, UNIT, UNKNOWN, Order, Series, Term
from capcalc.formulas.tree import ROOT_2, Node, X, apply
from capcalc.numerics.tails import LOG_ROOT_2PI

_TAYLOR_TERMS = 4
_LARGEST_LEVEL = 700.0  # past it, the exponential of a constant overflows or vanishes
_MISPLACED = 1e-9
_LOG = Order(logs=1.0)
_BEYOND_POWERS = 1e3  # the degree that stands for an exponent which outgrows every power
_EXPANDED_POWERS = 6  # whole powers up to this are multiplied out, so that polynomials cancel exactly


def _gaussian_tail(z: Node) -> Node:
    """log P(Z > z) for large z. What is left out lies beyond the terms that a series keeps."""
    return -(z**2) * (1 / 2) - apply("log", z) - LOG_ROOT_2PI + apply("log1p", 3 * z**-4 - z**-2 - 15 * z**-6)


def _softplus_tail(z: Node) -> Node:
    return apply("log1p", apply("exp", -z))


# Each function at z and at −z, for z → ∞.
_TAILS: dict[str, Callable[[Node], tuple[Node, Node]]] = {
    "softplus": lambda z: (z + _softplus_tail(z), _softplus_tail(z)),
    "logcosh": lambda z: (z - math.log(2) + _softplus_tail(2 * z),) * 2,
    "lognormcdf": lambda z: (apply("log1p", -apply("exp", _gaussian_tail(z))), _gaussian_tail(z)),
    "hazard": lambda z: (apply("exp", -(z**2) * (1 / 2) - LOG_ROOT_2PI), derivative(-_gaussian_tail(z), "x")),
    "tanh": lambda z: _odd(2 * (1 + apply("exp", -2 * z)) ** -1 - 1),
    "erf": lambda z: _odd(1 - 2 * apply("exp", _gaussian_tail(ROOT_2 * z))),
    "atan": lambda z: _odd(math.pi / 2 - apply("atan", z**-1)),
}


def _odd(tail: Node) -> tuple[Node, Node]:
    return tail, -tail


@cache
def _tails(op: str) -> tuple[Node, Node]:
    return _TAILS[op](X)


@lru_cache(maxsize=512)
def expansion(tree: Node, place: float, side: int = 1) -> Series:
    """Of a tree in one variable, which goes to an infinite `place` as ±z, or is place + side/z."""
    if math.isinf(place):
        return _expand(tree, Series.exactly(math.copysign(1, place), Order(1.0)))
    return _expand(tree, Series.exactly(place) + Series.exactly(side, Order(-1.0)), _MISPLACED * (1 + abs(place)))


def _at_switch(series: Series, doubt: float) -> Series:
    """A switch is located only to rounding, so a constant that vanishes within `doubt` of the place is taken as 0."""
    level, small = _split(series)
    is_zero = small.terms and abs(level) < abs(small.terms[0].low) * doubt ** -small.terms[0].order.power
    return small if is_zero else series


def _expand(tree: Node, argument: Series, doubt: float = 0) -> Series:
    found: dict[Node, Series] = {}
    with np.errstate(all="ignore"):
        for node in tree.nodes:
            if node.args:
                first, *others = (found[each] for each in node.args)
                if doubt and node.op in JUMPS and math.isfinite(first.limits().largest):
                    first = _at_switch(first, doubt)
                found[node] = _applied(node, [first, *others])
            else:
                found[node] = Series.exactly(node.leaf) if node.is_constant else argument
    return found[tree]


def _applied(node: Node, args: list[Series]) -> Series:
    op, first = node.op, args[0]
    if op in ("add", "multiply"):
        return first + args[1] if op == "add" else first * args[1]
    if op == "power":
        return _power(first, node.args[1].leaf)
    if op in ("max", "where", "abs", "step"):
        branches = {"abs": [first, first * Series.exactly(-1)], "step": [Series.exactly(1), Series()]}.get(op, args[1:])
        return _either(op, *branches) if first.sign is None else branches[first.sign <= 0]
    if op == "log1p" and not first.limits().largest < 1:
        return _log(first + Series.exactly(1))
    return _exp(first) if op == "exp" else _log(first) if op == "log" else _smooth(op, first)


def _either(op: str, first: Series, second: Series) -> Series:
    order = max((each.lead.order for each in (first, second) if each.lead), default=UNIT)
    one, other = first.limits(order), second.limits(order)
    return Series.within(
        image("abs", one) if op == "abs" else image("max" if op == "max" else "where", Interval(-1, 1), one, other),
        order,
    )


def _taylor(function: Node, at: float, small: Series) -> Series:
    """Of a smooth function of x, at `at` plus something that vanishes."""
    coefficients = []
    for index in range(_TAYLOR_TERMS + 1):
        coefficients.append(float(function(x=at)) / math.factorial(index))
        function = derivative(function, "x")
    if abs(coefficients[0]) < CANCELLED * abs(at * coefficients[1]):  # a zero, such as that of sin at π
        coefficients[0] = 0.0
    found, power = Series.exactly(coefficients[0]), small
    for coefficient in coefficients[1:]:
        found, last, power = found + Series.exactly(coefficient) * power, power, power * small
    return found + Series.within(point(0.0), last.lead.order) if power.lead and last.lead else found


def _split(series: Series) -> tuple[float, Series]:
    """The constant term, and all that is smaller."""
    level = sum(each.low for each in series.terms if each.order == UNIT)
    return level, Series(tuple(each for each in series.terms if each.order < UNIT), series.rest)


def _smooth(op: str, argument: Series) -> Series:
    limits = argument.limits()
    if limits.low == limits.high and math.isinf(limits.low) and op in _TAILS:
        return _expand(_tails(op)[limits.low < 0], argument * Series.exactly(math.copysign(1, limits.low)))
    level, small = _split(argument)
    if math.isfinite(limits.largest) and (small.lead is None or small.lead.order < UNIT):
        return _taylor(apply(op, X), level, small)
    return Series.within(image(op, limits))


def _relative(series: Series) -> Series:
    """The series over its leading term, less 1."""
    lead = series.terms[0]
    return Series(series.terms[1:], series.rest) * Series.exactly(1 / lead.low, lead.order**-1)


def _power(base: Series, exponent: float) -> Series:
    lead = base.lead
    if lead is None:
        return base if exponent > 0 else UNKNOWN
    if not base.terms:
        return Series.within(image("power", lead.coefficient, point(exponent)), lead.order**exponent)
    if exponent in range(1, _EXPANDED_POWERS + 1):
        return math.prod([base] * int(exponent - 1), start=base)
    scale = Series.exactly(float(np.power(lead.low, exponent)), lead.order**exponent)
    return scale * _taylor(X**exponent, 1.0, _relative(base))


def _log(series: Series) -> Series:
    lead = series.lead
    if lead is None or series.sign != 1:
        return UNKNOWN
    order = lead.order
    growing = [Term(Order(degree), rate, rate) for degree, rate in order.exponent]
    found = Series.of([*growing, Term(_LOG, order.power, order.power)], [Term(_LOG, 0.0, 0.0)] * bool(order.logs))
    if not series.terms:
        return found + Series.within(image("log", lead.coefficient))
    return found + Series.exactly(math.log(lead.low)) + _taylor(apply("log", X), 1.0, _relative(series))


def _exp(series: Series) -> Series:
    growing = [each for each in series.terms if each.order > UNIT]
    level, small = _split(series)
    is_simple = all(each.order == _LOG or not (each.order.logs or each.order.exponent) for each in growing)
    if is_simple and math.isfinite(small.limits().largest) and not (growing and abs(level) > _LARGEST_LEVEL):
        exponent = tuple((each.order.power, each.low) for each in growing if each.order != _LOG)
        order = UNIT * Order(sum(each.low for each in growing if each.order == _LOG), 0.0, exponent)
        return Series.exactly(1, order) * _smooth("exp", small + Series.exactly(level))
    lead = series.lead
    if lead is None or series.sign is None or not (lead.order.exponent or lead.order.power > 0):
        return Series.within(image("exp", series.limits()))
    # All that is known is that it outgrows, or falls faster than, the exponential of half its leading term.
    degree = _BEYOND_POWERS if lead.order.exponent else lead.order.power / (1 + (lead.order.logs < 0))
    order = Order(exponent=((degree, series.sign * float(lead.coefficient.least) / 2),))
    return Series.within(Interval(1.0, math.inf) if series.sign > 0 else point(0.0), order)
