"""Logarithms, products and powers that cannot overflow on the way to a moderate value.

Their operands are written as mantissa × exp(exponent), and the exponents are combined before any is exponentiated.
"""

import math
from functools import lru_cache
from typing import NamedTuple

from capcalc.formulas.calculus import sigmoid
from capcalc.formulas.tree import ONE, ROOT_2, ZERO, Node, affine, apply, constant, larger


class _Scaled(NamedTuple):
    mantissa: Node
    exponent: Node

    @property
    def is_plain(self) -> bool:
        return self.exponent is ZERO

    @property
    def is_positive(self) -> bool:
        return self.mantissa.is_constant and self.mantissa.leaf > 0

    @property
    def logarithm(self) -> Node:
        return apply("log", self.mantissa) + self.exponent

    @property
    def value(self) -> Node:
        return self.mantissa * apply("exp", self.exponent)


def log(node: Node) -> Node:
    return _scaled(node).logarithm


def log1p(node: Node) -> Node:
    return apply("log1p", node) if _scaled(node).is_plain else log(node + 1)


def product(first: Node, second: Node) -> Node:
    if _scaled(first).is_plain or _scaled(second).is_plain:
        return first * second
    return _scaled(first * second).value


def power(base: Node, exponent: Node) -> Node:
    if not exponent.is_constant:
        return apply("exp", exponent * log(base))
    found = base**exponent.leaf
    return _scaled(found).value if _scaled(base).is_positive else found


def _log_sum(first: Node, second: Node) -> Node:
    """log(exp(first) + exp(second))."""
    if first.is_constant or second.is_constant:
        known, other = (first, second) if first.is_constant else (second, first)
        return known + apply("softplus", other - known)
    return larger(first, second) + apply("softplus", -apply("abs", first - second))


def _complement(node: Node) -> _Scaled | None:
    """Such forms as 1 + erf(z) and 1 − sigmoid(z), whose terms cancel in one tail."""
    offset, factor, core = affine(node)
    if core.op in ("tanh", "erf") and abs(offset) == abs(factor):
        z = factor / offset * core.args[0]
        tail = apply("lognormcdf", ROOT_2 * z) if core.op == "erf" else -apply("softplus", -2 * z)
        return _Scaled(constant(2 * offset), tail)
    if core.op == "exp" and offset == -factor:
        shift, side, inner = affine(core.args[0])
        if not shift and (side, inner.op) in ((-1, "softplus"), (1, "lognormcdf")):
            return _Scaled(constant(offset), side * apply(inner.op, -inner.args[0]))
    return None


@lru_cache(maxsize=4096)
def _scaled(node: Node) -> _Scaled:
    if node.op == "exp":
        return _Scaled(ONE, node.args[0])
    if node.op not in ("add", "multiply", "power"):
        return _Scaled(node, ZERO)
    if found := _complement(node):
        return found
    first, second = map(_scaled, node.args)
    if first.is_plain and second.is_plain:
        return _Scaled(node, ZERO)
    if node.op == "multiply":
        return _Scaled(first.mantissa * second.mantissa, first.exponent + second.exponent)
    if node.op == "power":
        return _Scaled(first.mantissa ** node.args[1].leaf, first.exponent * node.args[1])
    if first.mantissa.is_constant and second.mantissa.is_constant and first.mantissa.leaf * second.mantissa.leaf > 0:
        ratio = math.log(second.mantissa.leaf / first.mantissa.leaf)
        return _Scaled(first.mantissa, _log_sum(first.exponent, second.exponent + ratio))
    lead = first.exponent - second.exponent
    mantissa = first.mantissa * sigmoid(lead) + second.mantissa * sigmoid(-lead)
    return _Scaled(mantissa, _log_sum(first.exponent, second.exponent))
