"""Where a potential is highest."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from capcalc.numerics.arrays import Array
from capcalc.numerics.roots import crossings
from capcalc.potentials.base import Potential

_BESIDE = np.array([-1e-13, 1e-13])
_ZOOMS, _ACROSS = 14, np.linspace(0, 1, 17)
_LAST_STRETCH = 10  # samples
_LOCATED, _NARROWEST = 1e-14, 1e-12
_DECIMALS = 13
_QUARTERS, _FLAT = np.array([[0.75, 0.25], [0.25, 0.75]]), 100


class Summit(NamedTuple):
    height: float
    intervals: tuple[tuple[float, float], ...]  # on which the potential is nearly as high


def _with_peaks(potential: Potential, y: Array) -> Array:
    """The points, and the top of each local maximum that they show."""
    heights = potential.anywhere(y)
    peaks = ((heights[1:-1] > heights[:-2]) & (heights[1:-1] >= heights[2:])).nonzero()[0]
    left, right, rows = y[peaks], y[peaks + 2], np.arange(len(peaks))
    for _ in range(_ZOOMS * bool(len(peaks))):
        points = left[:, None] + (right - left)[:, None] * _ACROSS
        best = np.clip(potential.anywhere(points.ravel()).reshape(points.shape).argmax(axis=1), 1, len(_ACROSS) - 2)
        left, right = points[rows, best - 1], points[rows, best + 1]
    return np.union1d(y, (left + right) / 2)


@lru_cache(maxsize=256)
def summit(potential: Potential, depth: float) -> Summit | None:
    """The supremum of u, and where u is within `depth` of it; None if u rises without end."""
    y, value = potential.survey
    rise = max(value[0] - value[_LAST_STRETCH], value[-1] - value[-1 - _LAST_STRETCH])
    if rise > depth and max(value[0], value[-1]) >= value.max():
        return None
    joints = potential.upper[:-1]
    y = _with_peaks(potential, np.union1d(np.append(y, joints), np.add.outer(joints, _BESIDE)))
    heights = potential.anywhere(y)
    top = float(heights.max())
    is_high = heights >= top - depth
    turns = (is_high[1:] != is_high[:-1]).nonzero()[0]
    ends = crossings(
        lambda x: (potential.anywhere(x) >= top - depth) != is_high[turns], y[turns], y[turns + 1], _LOCATED
    )
    ends = np.concatenate(([-math.inf] * int(is_high[0]), np.round(ends, _DECIMALS), [math.inf] * int(is_high[-1])))
    ends = ends.reshape(-1, 2)
    # Where u is not flat, the stretch only stands for the single point in its middle.
    bounded = np.flatnonzero(np.isfinite(ends).all(axis=1))
    quarters = potential.anywhere((ends[bounded] @ _QUARTERS).ravel()).reshape(-1, 2)
    peaked = bounded[(quarters < top - depth / _FLAT).all(axis=1)]
    ends[peaked] = ends[peaked].mean(axis=1, keepdims=True)
    intervals = ((lower, max(upper, lower + _NARROWEST * max(abs(lower), 1)) if math.isfinite(lower) else upper)
                 for lower, upper in ends.tolist())  # fmt: skip
    return Summit(round(top, _DECIMALS) + 0.0, tuple(intervals))


def plateau(potential: Potential, height: float) -> list[tuple[float, float]]:
    """The pieces on which u is exactly this height."""
    y = potential.survey[0]
    lower, upper = np.append(-np.inf, potential.lower[1:]), np.append(potential.upper[:-1], np.inf)
    found = []
    for start, end in zip(lower.tolist(), upper.tolist(), strict=True):
        points = np.append(y[(start < y) & (y < end)], [(start + end) / 2] * math.isfinite(start + end))
        if len(points) and (np.abs(potential.anywhere(points) - height) <= _LOCATED).all():
            found.append((start, end))
    return found
