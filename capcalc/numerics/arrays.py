"""Array types, and ragged index ranges."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

EMPTY: Array = np.empty(0)
TINY = 1e-300  # keeps a quotient or a logarithm finite
EPSILON = float(np.finfo(float).eps)


def ragged(first: Indices | int, counts: Indices) -> tuple[Indices, Indices]:
    """Lay the ranges first[k] … first[k] + counts[k] − 1 end to end. Return each entry's k, and the entry."""
    owner = np.arange(len(counts)).repeat(counts)
    return owner, np.arange(len(owner)) + (first - counts.cumsum() + counts)[owner]


def run_starts(owner: Indices, size: int) -> Indices:
    """Where each of 0 … size − 1 begins in a sorted array, for `ufunc.reduceat`."""
    return owner.searchsorted(np.arange(size))


def totals(owner: Indices, values: Array, size: int) -> Array:
    """The sum of the values of each of 0 … size − 1."""
    return np.bincount(owner, values, size).astype(float, copy=False)


def differences(values: NDArray[Any]) -> NDArray[Any]:
    """`np.diff` along the first axis, without its call overhead, which matters on arrays of ten numbers."""
    return values[1:] - values[:-1]


def suffix_sums(values: Array) -> Array:
    return values[::-1].cumsum(axis=0)[::-1]


def diagonal(matrix: Array, row: int = 0, column: int = 0) -> Array:
    """A view of the diagonal that begins at an entry of a contiguous matrix, which can be written to."""
    return matrix.ravel()[row * matrix.shape[1] + column :: matrix.shape[1] + 1]


def largest(values: Array) -> float:
    """`values.max()`, at a fifth of its call overhead."""
    return values.item(values.argmax())


def length(vector: Array) -> float:
    return math.sqrt(vector.dot(vector))


def read_only(values: Array) -> tuple[float, ...]:
    return tuple(values.tolist())
