"""Where a potential changes quickly with a continuous mark or label, and whether its growth is bounded over them."""

import math
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from capcalc.basics.errors import InputError
from capcalc.formulas.calculus import JUMPS, KINKS, derivative
from capcalc.formulas.cuts import NARROWEST, TooIntricateError
from capcalc.formulas.intervals import Interval
from capcalc.formulas.partition import Search, partition
from capcalc.formulas.tree import ZERO, Node, X, apply, substituted, variable
from capcalc.numerics.arrays import Array
from capcalc.potentials.admission import square_coefficients
from capcalc.quadrature.rules import distinct

LIKELY_X = np.array([-4.1, -1.3, 0.37, 2.3])
UNSEEN = 1e-19  # values of a mark may be left out where their probability × (1 + u²) is below this
_X_RANGE = Interval(-7.0, 7.0)
_SHIFT = 4.0  # the walk smooths out a shift of x by this much
_NEGLIGIBLE = 1e-11
_SAMPLED_CELLS = 40
_RISING = 1.2
_KINK = variable("the kink")


def squared_size(tree: Node, values: Mapping[str, Array]) -> Array:
    """Roughly 1 + u², at some values of the marks."""
    found = tree(x=LIKELY_X[:, None], **{name: np.ravel(each) for name, each in values.items()})
    return 1 + np.fmax.reduce(found**2, axis=0, initial=0)


def with_turning_kinks(tree: Node) -> Node:
    """The tree, with one more switch wherever a kink or jump in x changes its direction.

    At zero temperature nothing smooths that change, and on each side of it two rules can be exact.
    """
    found = tree
    for node in () if tree.is_opaque else tree.nodes:
        if node.op in (*KINKS, *JUMPS) and "x" in (test := node.args[0]).variables:
            strength = substituted(derivative(substituted(tree, {node: _KINK}), _KINK.leaf), {_KINK: node})
            if "x" not in (slope := derivative(test, "x")).variables and slope is not ZERO:
                strength = substituted(strength, {X: -substituted(test, {X: ZERO}) * slope**-1})
            found += apply("step", strength) if strength.variables - {"x"} and "x" not in strength.variables else 0
    return found


def feature_edges(
    tree: Node, name: str, edges: Array, unit: float, others: Mapping[str, Interval], option: str
) -> Array:
    """The edges, and between them the ends of cells on which the potential is smooth in this variable."""
    start = np.union1d(edges, np.linspace(edges[0], edges[-1], _SAMPLED_CELLS + 1)) if tree.is_opaque else edges
    try:
        cuts = partition(tree, Search(name, _NEGLIGIBLE, unit, {"x": _SHIFT}), start, {"x": _X_RANGE, **others})
    except TooIntricateError:
        cause = "along a curve in two continuous marks, or " if others else ""
        raise InputError(f"the {option} switches {cause}too often in {name} to be averaged", option) from None
    return distinct(np.concatenate((edges, cuts.edges.at)), 4 * NARROWEST * max(np.abs(edges).min(), 1))


def require_bounded_coefficient(
    tree_at: Callable[[float], Node], approaches: Iterable[tuple[float, ...]], option: str
) -> None:
    """Refuse a coefficient of x² that still rises from the first to the second value of any pair."""
    for near, far in approaches:
        inner, outer = (max(*square_coefficients(tree_at(each)), 0) for each in (near, far))
        if outer > _RISING * inner or math.isinf(outer):
            raise InputError(
                f"the {option} has a coefficient of x² with no upper bound, so one pattern makes the answer infinite: "
                "bound it, as with tanh or min",
                option,
            )
