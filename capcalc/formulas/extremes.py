"""Global maxima by branch and bound."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from capcalc.formulas.cuts import NARROWEST
from capcalc.numerics.arrays import Array, Indices, run_starts

_FAN = 8
_MOST_ROUNDS = 25  # for each dimension


class Summits(NamedTuple):
    """For each search."""

    places: Array
    values: Array
    ceilings: Array  # what the function was not shown to stay below, beyond the slack


def highest(
    estimate: Callable[[Array, Array], tuple[Array, Array]],
    low: Array,
    high: Array,
    origin: Indices,
    slack: Array,
    beam: int,
) -> Summits:
    """Maximise over boxes, whose corners are the rows of `low` and `high`. `origin` says to which search each belongs.

    estimate(low, high) gives an upper bound on each box, and the value at its middle. Each round follows at most
    `beam` boxes of each search.
    """
    count, size = len(slack), low.shape[1]
    places, values, ceilings = np.zeros((count, size)), np.full(count, -np.inf), np.full(count, -np.inf)
    unit = (high - low).max(axis=0)
    for _ in range(_MOST_ROUNDS * size):
        upper, middle = (np.fmax(each, -np.inf) for each in estimate(low, high))
        best = np.lexsort((-middle, origin))
        best = best[np.unique(origin[best], return_index=True)[1]]
        best = best[middle[best] > values[origin[best]]]
        places[origin[best]], values[origin[best]] = (low + high)[best] / 2, middle[best]
        order = np.lexsort((-upper, origin))
        order = order[upper[order] > (values + slack)[origin[order]]]
        low, high, origin, upper = low[order], high[order], origin[order], upper[order]
        rank = np.arange(len(origin)) - run_starts(origin, count)[origin]
        np.maximum.at(ceilings, origin[rank >= beam], upper[rank >= beam])
        kept = (rank < beam) & (high - low > NARROWEST * np.maximum(np.abs(low), 1)).any(axis=1)
        if not kept.any():
            break
        low, high, origin = (each[kept].repeat(_FAN, axis=0) for each in (low, high, origin))
        cut = np.arange(len(low)), ((high - low) / unit).argmax(axis=1)
        step = (high - low)[cut] / _FAN
        low[cut] += cut[0] % _FAN * step
        high[cut] = low[cut] + step
    return Summits(places, values, np.where(ceilings > values + slack, ceilings, values))
