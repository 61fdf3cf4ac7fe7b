"""A formula as a tree of a few primitive operations. Equal subtrees are one object, so each is computed once."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from scipy.special import erf, erfcx, log_ndtr

from capcalc.numerics.arrays import Array

ROOT_2 = math.sqrt(2)


def log_cosh(x: Array) -> Array:
    size = np.abs(x)
    small = np.log1p(2 * np.sinh(np.minimum(size, 1) / 2) ** 2)
    return np.where(size < 1, small, size + np.log1p(np.exp(-2 * size)) - math.log(2))


PRIMITIVES: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "multiply": np.multiply,
    "power": np.power,  # to a constant
    "max": lambda _, first, second: np.maximum(first, second),  # the first argument is their difference
    "where": lambda test, first, second: np.where(test > 0, first, np.where(test <= 0, second, np.nan)),
    "step": lambda z: np.heaviside(z, 0.0),
    "abs": np.abs,
    "exp": np.exp,
    "log": np.log,
    "log1p": np.log1p,
    "softplus": lambda z: np.logaddexp(0, z),
    "logcosh": log_cosh,
    "lognormcdf": log_ndtr,
    "hazard": lambda z: math.sqrt(2 / math.pi) / erfcx(-z / ROOT_2),  # the derivative of lognormcdf
    "tanh": np.tanh,
    "erf": erf,
    "atan": np.arctan,
    "sin": np.sin,
    "cos": np.cos,
}


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """A constant or variable (`leaf` is its value or name), a primitive, or a call of the Python function `leaf`."""

    op: str
    args: tuple[Node, ...]
    leaf: Any
    variables: frozenset[str]

    @property
    def is_constant(self) -> bool:
        return self.op == "constant"

    @cached_property
    def below(self) -> list[Node]:
        """Every other node of the tree, each after its arguments."""
        seen: dict[Node, None] = {}
        stack = [(each, False) for each in self.args[::-1]]
        while stack:
            node, is_ready = stack.pop()
            if is_ready:
                seen[node] = None
            elif node not in seen:
                stack += [(node, True), *((each, False) for each in node.args[::-1])]
        return list(seen)

    @property
    def nodes(self) -> list[Node]:
        return [*self.below, self]

    @cached_property
    def is_opaque(self) -> bool:
        """Whether it calls a Python function, which can only be sampled."""
        return any(node.op == "call" for node in self.nodes)

    def __call__(self, **values: Any) -> Array:
        found, shapes = np.asarray(values_of(self, values)[self], dtype=float), set(map(np.shape, values.values()))
        if shapes != {found.shape}:
            return np.broadcast_to(found, np.broadcast_shapes(*shapes))
        found = found.view()  # it may be an argument itself
        found.flags.writeable = False
        return found

    def __add__(self, other: Node | float) -> Node:
        other = node_of(other)
        if self is ZERO or other is ZERO:
            return other if self is ZERO else self
        (offset, factor, core), (other_offset, other_factor, other_core) = affine(self), affine(other)
        # Like terms are collected, so that what cancels does so exactly.
        if not (self.is_constant and other.is_constant) and (core is other_core or (offset and other.is_constant)):
            return (factor + other_factor) * core + (offset + other_offset)
        return apply("add", self, other)

    def __mul__(self, other: Node | float) -> Node:
        first, second = sorted((self, node_of(other)), key=lambda each: not each.is_constant)
        if first is second:
            return first**2
        if first is ONE:
            return second
        if first is ZERO:
            return ZERO
        if first.is_constant and second.op == "multiply" and second.args[0].is_constant:
            return first.leaf * second.args[0].leaf * second.args[1]
        return apply("multiply", first, second)

    def __pow__(self, exponent: float) -> Node:
        return self if exponent == 1 else ONE if exponent == 0 else apply("power", self, constant(exponent))

    def __neg__(self) -> Node:
        return self * -1

    def __sub__(self, other: Node | float) -> Node:
        return self + -node_of(other)

    def __rsub__(self, other: float) -> Node:
        return -self + other

    __radd__, __rmul__ = __add__, __mul__
    __array_ufunc__ = None  # so that a numpy number on the left leaves the product to us


_MADE: WeakValueDictionary[tuple[Any, ...], Node] = WeakValueDictionary()


def _made(op: str, args: tuple[Node, ...], leaf: Any = None) -> Node:
    if (node := _MADE.get((op, args, leaf))) is None:
        names = frozenset([leaf] if op == "variable" else ()).union(*(each.variables for each in args))
        node = _MADE[op, args, leaf] = Node(op, args, leaf, names)
    return node


def constant(value: float) -> Node:
    return _made("constant", (), float(value) + 0.0)


def variable(name: str) -> Node:
    return _made("variable", (), name)


def node_of(value: Node | float) -> Node:
    return value if isinstance(value, Node) else constant(value)


def call(function: Callable[..., Array], *args: Node) -> Node:
    return _made("call", args, function)


def apply(op: str, *args: Node) -> Node:
    if all(each.is_constant for each in args):
        with np.errstate(all="ignore"):
            return constant(PRIMITIVES[op](*(np.float64(each.leaf) for each in args)))
    if op in ("where", "max") and args[0].is_constant and not math.isnan(args[0].leaf):
        return args[1] if args[0].leaf > 0 else args[2]
    return _made(op, args)


ZERO, ONE, X = constant(0), constant(1), variable("x")


def larger(first: Node, second: Node) -> Node:
    return apply("max", first - second, first, second)


def affine(node: Node) -> tuple[float, float, Node]:
    """The offset, factor and core for which the node is offset + factor × core. A constant has the factor 0."""
    if node.is_constant:
        return node.leaf, 0.0, ZERO
    if node.op in ("add", "multiply"):
        known, other = sorted(node.args, key=lambda each: not each.is_constant)
        if known.is_constant:
            offset, factor, core = affine(other)
            if node.op == "add":
                return offset + known.leaf, factor, core
            return offset * known.leaf, factor * known.leaf, core
    return 0.0, 1.0, node


def values_of(tree: Node, values: Mapping[str, Any]) -> dict[Node, Any]:
    """The value of every node."""
    found: dict[Node, Any] = {}
    with np.errstate(all="ignore"):
        for node in tree.nodes:
            if node.args:
                found[node] = (node.leaf or PRIMITIVES[node.op])(*(found[each] for each in node.args))
            else:
                found[node] = np.float64(node.leaf) if node.is_constant else values[node.leaf]
    return found


_REBUILT: dict[str, Callable[..., Node]] = {"add": Node.__add__, "multiply": Node.__mul__}


def substituted(tree: Node, replacements: Mapping[Node, Node]) -> Node:
    found = dict(replacements)
    for node in tree.nodes:
        args = tuple(found[each] for each in node.args)
        if node in found or args == node.args:
            found.setdefault(node, node)
        elif node.op in _REBUILT:
            found[node] = _REBUILT[node.op](*args)
        else:
            found[node] = call(node.leaf, *args) if node.op == "call" else apply(node.op, *args)
    return found[tree]
