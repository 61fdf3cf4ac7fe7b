"""Which formulas can be potentials: finite everywhere, and rising no faster than x²."""

import math

import numpy as np

from capcalc.basics.errors import InputError
from capcalc.formulas import regularity
from capcalc.formulas.tree import Node
from capcalc.numerics.arrays import Array
from capcalc.potentials.base import FARTHEST

# A Python function's growth can only be sampled. These are the ends of the stretches over which it is compared.
_DISTANCES = 10.0 ** np.array([1, 1.5, 2, 2.5, 3, 4, 8, 20, 50, 100])
_STRETCH = np.linspace(0.7, 1, 12)
_STEADY = 1.001
_APPROACH = np.array([1e-5, 1e-8, 1e-11])
_DIVERGING, _VISIBLE = 0.9, 1e-3  # a step toward a pole is this share of the one before it, and this large


def undefined(option: str, x: float, value: float) -> InputError:
    fault = "undefined" if np.isnan(value) else "unbounded"
    return InputError(
        f"the {option} is {fault} near x = {x + 0:.4g}: it must be finite at every x (for a hard wall, use a set)",
        option,
    )


def _sampled_coefficient(tree: Node, side: int) -> float:
    x = side * _DISTANCES[:, None] * _STRETCH
    ratios = (tree(x=x) / x**2).max(axis=1)
    usable = ratios[: np.append(~np.isfinite(ratios), True).argmax()]
    if len(usable) < 2:
        return math.inf if ratios[len(usable)] == math.inf else 0
    if usable[-1] > _STEADY * abs(usable[-2]):
        return math.inf
    return float(usable[-1]) if usable[-1] > usable[-2] / 2 else 0


def square_coefficients(tree: Node) -> tuple[float, float]:
    """The most that tree/x² tends to, at −∞ and at +∞."""
    if tree.is_opaque:
        return _sampled_coefficient(tree, -1), _sampled_coefficient(tree, 1)
    left, right = regularity.square_coefficients(tree)
    return left.high, right.high


def require_potential(tree: Node, option: str) -> None:
    if not tree.is_opaque and (pole := regularity.pole_of(tree)) is not None:
        raise undefined(option, pole, float(np.max(tree(x=pole + np.array([-1, 1]) * _APPROACH[0]))))
    coefficients = square_coefficients(tree)
    if max(coefficients) == math.inf:
        is_shown = tree.is_opaque or regularity.outgrows_square(tree)
        fault = (
            "grows faster than x², so the answer is infinite"
            if is_shown
            else "may grow faster than x², which would make the answer infinite"
        )
        raise InputError(f"the {option} {fault}: bound it, as in min(…, 100)", option)
    for side, coefficient in zip((-1, 1), coefficients, strict=True):
        x = side * FARTHEST * np.linspace(1 / 2, 1, 64)
        if coefficient > 0 and (tree(x=x) / x**2).max() < coefficient / 2 and not tree.is_opaque:
            raise InputError(f"the {option} grows as x² only beyond |x| = {FARTHEST:g}, which is out of range", option)


def require_no_sampled_pole(tree: Node, switches: Array, option: str) -> None:
    """For a Python function: toward a pole its steps do not shrink."""
    for side in (-1, 1):
        far, near, nearest = tree(x=switches + side * np.outer(_APPROACH, np.maximum(np.abs(switches), 1)))
        with np.errstate(invalid="ignore"):
            is_pole = ~(np.abs(nearest - near) <= np.maximum(_DIVERGING * np.abs(near - far), _VISIBLE))
        if is_pole.any():
            raise undefined(option, switches[is_pole][0], nearest[is_pole][0])
