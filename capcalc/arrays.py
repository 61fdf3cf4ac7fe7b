"""Array types, and ragged index ranges."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

EMPTY: Array = np.empty(0)


def ragged(first: Indices | int, counts: Indices) -> tuple[Indices, Indices]:
    """Lay the ranges first[k] … first[k] + counts[k] − 1 end to end. Return each entry's k, and the entry."""
    owner = np.arange(len(counts)).repeat(counts)
    return owner, np.arange(len(owner)) + (first - counts.cumsum() + counts)[owner]


def run_starts(owner: Indices, size: int) -> Indices:
    """Where each of 0 … size − 1 begins in a sorted array, for `ufunc.reduceat`."""
    return owner.searchsorted(np.arange(size))


def differences(values: Array) -> Array:
    """`np.diff` along the first axis, without its call overhead, which matters on arrays of ten numbers."""
    return values[1:] - values[:-1]


def suffix_sums(values: Array) -> Array:
    return values[::-1].cumsum(axis=0)[::-1]
