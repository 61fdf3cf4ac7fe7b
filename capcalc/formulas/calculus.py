"""The derivative of each primitive, and the place at which it is not smooth."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from capcalc.formulas.tree import ONE, ZERO, Node, apply

JUMPS = ("step", "where")
KINKS = ("abs", "max")


def sigmoid(z: Node) -> Node:
    return apply("exp", -apply("softplus", -z))


def sign(z: Node) -> Node:
    return apply("step", z) - apply("step", -z)


_SLOPES: dict[str, Callable[[Node], Node]] = {
    "step": lambda z: ZERO,
    "abs": lambda z: 2 * apply("step", z) - 1,
    "exp": lambda z: apply("exp", z),
    "log": lambda z: z**-1,
    "log1p": lambda z: (z + 1) ** -1,
    "softplus": sigmoid,
    "logcosh": lambda z: apply("tanh", z),
    "lognormcdf": lambda z: apply("hazard", z),
    "hazard": lambda z: -apply("hazard", z) * (z + apply("hazard", z)),
    "tanh": lambda z: apply("exp", -2 * apply("logcosh", z)),
    "erf": lambda z: 2 / math.sqrt(math.pi) * apply("exp", -(z**2)),
    "atan": lambda z: (z**2 + 1) ** -1,
    "sin": lambda z: apply("cos", z),
    "cos": lambda z: -apply("sin", z),
}


def partials(op: str, args: tuple[Node, ...]) -> tuple[Node, ...]:
    """The derivative in each argument, away from jumps."""
    if op == "add":
        return ONE, ONE
    if op == "multiply":
        return args[::-1]
    if op == "power":
        return args[1].leaf * args[0] ** (args[1].leaf - 1), ZERO
    if op in ("max", "where"):
        return ZERO, apply("step", args[0]), 1 - apply("step", args[0])
    return (_SLOPES[op](args[0]),)


@lru_cache(maxsize=256)
def derivative(tree: Node, name: str) -> Node:
    """Away from jumps."""
    found: dict[Node, Node] = {}
    for node in tree.nodes:
        if name not in node.variables or not node.args:
            found[node] = ONE if name in node.variables else ZERO
        elif node.op in ("max", "where"):  # the branch that is not taken may be undefined
            found[node] = apply("where", node.args[0], found[node.args[1]], found[node.args[2]])
        else:
            terms = zip(partials(node.op, node.args), node.args, strict=True)
            found[node] = sum((partial * found[each] for partial, each in terms), ZERO)
    return found[tree]


def is_singular(node: Node) -> bool:
    """Whether it has a pole, a cusp or the end of its domain."""
    return node.op in ("log", "log1p") or (node.op == "power" and (node.args[1].leaf < 0 or node.args[1].leaf % 1 != 0))


def switch_level(node: Node) -> Any:
    """The value of its first argument at which a node is not smooth, or None."""
    if node.op in JUMPS or node.op in KINKS or is_singular(node):
        return -1.0 if node.op == "log1p" else 0.0
    return None
