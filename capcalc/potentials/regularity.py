"""The properties of a potential that decide whether a theorem covers it, and where it is highest."""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from capcalc.arrays import Array, differences
from capcalc.errors import InputError
from capcalc.potentials.base import Potential
from capcalc.quadrature.rules import switch_points


def _size(potential: Potential) -> float:
    y, value = potential.survey
    return float(np.abs(value[np.abs(y) < 10]).max())


def _outer_and_inner(y: Array, sizes: Array) -> tuple[float, float]:
    # An overflow can end the survey early on one side.
    outer = (y < 0.25 * y[0]) | (y > 0.25 * y[-1])
    return float(sizes[outer].max()), float(sizes[~outer].max())


def is_continuous(potential: Potential) -> bool:
    return bool((np.abs(potential.steps[0]) <= 1e-5 * _size(potential)).all())


def is_bounded(potential: Potential) -> bool:
    y, value = potential.survey
    outer, inner = _outer_and_inner(y, np.abs(value))
    return outer <= 1.01 * inner


def lipschitz_bound(potential: Potential) -> float:
    """The largest slope, or ∞ if u jumps, has a cusp of infinite slope, or steepens without end."""
    if not is_continuous(potential):
        return math.inf
    y, value = potential.survey
    slopes = np.abs(differences(value) / differences(y))
    outer, inner = _outer_and_inner(y[1:], slopes)
    beside = [
        np.abs(potential.on_piece(x, potential.piece_at(x))[1])
        for x in (np.add.outer([-step, step], potential.upper[:-1]).ravel() for step in (1e-9, 1e-5))
    ]
    steepening = outer > 1.01 * inner or (beside[0] > 2 * beside[1] + 1e-3 * inner).any()
    return math.inf if steepening else float(slopes.max())


def has_exponential_moment(potential: Potential) -> bool:
    """Whether E exp u(Z) is finite."""
    y, value = potential.survey
    exponent = value - y * y / 2
    return bool(max(exponent[0], exponent[-1]) < exponent.max() - 30)


def summit(potential: Potential, depth: float) -> tuple[float, list[tuple[float, float]]] | None:
    """The supremum of u and the intervals on which u is within `depth` of it; None if u rises without end."""
    y, value = potential.survey
    if max(value[0] - value[10], value[-1] - value[-11]) > depth and max(value[0], value[-1]) >= value.max():
        return None
    # The survey can miss a narrow peak, so the ends of the pieces are added, and each local maximum is climbed.
    y = y[(potential.lower[0] < y) & (y < potential.upper[-1])]
    y = np.unique(
        np.concatenate((y, np.add.outer(potential.upper[:-1], [-1e-13, 1e-13]).ravel(), potential.features()[0]))
    )
    heights = potential(y)
    peaks = ((heights[1:-1] > heights[:-2]) & (heights[1:-1] >= heights[2:])).nonzero()[0]
    left, right = y[peaks], y[peaks + 2]
    for _ in range(14):
        points = np.linspace(left, right, 17, axis=1)
        best = np.clip(potential(points.ravel()).reshape(points.shape).argmax(axis=1), 1, 15)
        left, right = (points[np.arange(len(best)), best + side] for side in (-1, 1))
    y = np.unique(np.concatenate((y, (left + right) / 2)))
    top = max(float(potential(y).max()), float(value.max()))

    def is_high(x: Array) -> Array:
        return 1.0 * (potential(x.ravel()).reshape(x.shape) >= top - depth)

    stretches = list(
        pairwise([-math.inf, *switch_points(lambda _, x: is_high(x), y, noisy=True)[1].tolist(), math.inf])
    )
    return top, [(lower, upper) for lower, upper in stretches[int(not is_high(y[:1])[0]) :: 2] if lower < upper]


def require_bounded_growth(near: Callable[[Array], Array], far: Callable[[Array], Array], option: str) -> None:
    """Refuse a random potential whose coefficient of x² is larger at `far` values of its marks than at `near` ones."""
    x = np.array([-1e6, 1e6, -1e5, 1e5])
    inner, outer = (np.nanmax(np.reshape(values(x) / x**2, (-1, 4)), axis=0, initial=0) for values in (near, far))
    if (outer[:2] > np.maximum(1.2 * inner[:2], 0.9 * outer[2:]) + 1e-9).any():
        raise InputError(
            f"the {option} has a coefficient of x² with no upper bound, so one pattern makes the answer infinite: "
            "bound it, as with tanh or min",
            option,
        )
