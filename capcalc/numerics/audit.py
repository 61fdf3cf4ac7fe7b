"""Compare the fast Gaussian masses with mpmath, on arguments that a computation really used."""

import math
from itertools import starmap

import mpmath
import numpy as np

from capcalc.numerics import tails
from capcalc.numerics.arrays import Array

TAIL_LIMIT = 1e-11  # a larger relative gap fails the result
_SAMPLE = 7
_MODERATE_DEPTHS = (-4, -1, 0.5, 3)
_UNDERFLOW = 1e-290
_OUT_OF_SIGHT = 15  # a tail this much farther out is under 1e-48 of the near one, and slow to compute

_mp = mpmath.MPContext()


def exact_log_mass(lower: float, upper: float) -> float:
    """log P(lower ≤ Z ≤ upper)."""
    if upper < -lower:
        lower, upper = -upper, -lower
    if upper > abs(lower) + _OUT_OF_SIGHT:
        upper = math.inf
    # The two tails of a narrow interval cancel, so it gets as many more digits.
    with _mp.workdps(20 - math.floor(math.log10(min(upper - lower, 1)))):
        if lower < 0 and upper - lower > 1:
            return float(_mp.log1p(-_mp.ncdf(lower) - _mp.ncdf(-upper)))
        return float(_mp.log(_mp.ncdf(-lower) - _mp.ncdf(-upper)))


def tail_error(record: list[tuple[Array, Array]]) -> float:
    """The largest relative gap in log P, over the extreme intervals of `record` and an even sample of the rest."""
    lower, upper = (np.concatenate(ends) for ends in zip(*record, strict=True))
    distinct = lower < upper
    lower, upper = lower[distinct], upper[distinct]
    depth = np.maximum(lower, -upper)  # how far outside the interval 0 lies; negative inside
    by_depth = np.argsort(depth)
    spread = by_depth[np.linspace(0, len(depth) - 1, _SAMPLE).astype(int)]
    # The moderate depths carry the weight of the answer, however many far ones there are.
    moderate = by_depth[np.minimum(depth[by_depth].searchsorted(_MODERATE_DEPTHS), len(depth) - 1)]
    chosen = np.concatenate([spread, moderate, [np.argmin(upper - lower)]])
    pairs = set(zip(lower[chosen].tolist(), upper[chosen].tolist(), strict=True))
    fast, exact = tails.log_mass(*np.array(list(pairs)).T), np.array(list(starmap(exact_log_mass, pairs)))
    worst = float(np.max(np.abs(fast - exact) / np.maximum(np.abs(exact), _UNDERFLOW)))
    return math.inf if math.isnan(worst) else worst
