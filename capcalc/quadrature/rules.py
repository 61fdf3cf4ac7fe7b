"""Gauss rules: on panels, and for a law that is given by many weighted points."""

import math
from functools import cache

import numpy as np

from capcalc.numerics.arrays import TINY, Array, differences

_EXHAUSTED = 1e-10  # the law has no further point that a rule could tell apart

legendre_rule = cache(np.polynomial.legendre.leggauss)


def normal_density(x: Array) -> Array:
    return np.exp(-x * x / 2) / math.sqrt(2 * math.pi)


def composite(edges: Array, order: int) -> tuple[Array, Array]:
    """Gauss-Legendre nodes and weights on the panels between `edges`, along the last axis."""
    roots, weights = legendre_rule(order)
    half = np.diff(edges)[..., None] / 2
    shape = (*edges.shape[:-1], half.shape[-2] * order)
    return (edges[..., :-1, None] + half * (1 + roots)).reshape(shape), (half * weights).reshape(shape)


def gauss_rule(points: Array, weights: Array, order: int) -> tuple[Array, Array, Array]:
    """The Gauss rule of a discrete law, by Lanczos: its nodes, its weights, and its Lagrange basis at `points`."""
    mass = weights.sum()
    root, centre = np.sqrt(weights / mass), points @ weights / mass
    points, basis = points - centre, [root]
    for _ in range(order - 1):
        vector, known = points * basis[-1], np.array(basis)
        size = np.linalg.norm(vector) + abs(centre)
        for _ in range(2):  # a second pass restores the orthogonality that rounding loses
            vector = vector - (known @ vector) @ known
        if np.linalg.norm(vector) <= _EXHAUSTED * size:
            break
        basis.append(vector / np.linalg.norm(vector))
    known = np.array(basis)
    nodes, axes = np.linalg.eigh((known * points) @ known.T)
    return centre + nodes, mass * axes[0] ** 2, (axes * axes[0]).T @ known / np.maximum(root, TINY)


def distinct(points: Array, apart: float) -> Array:
    """The sorted points, less those that follow another too closely."""
    points = np.sort(points)
    return points[np.append(True, differences(points) > apart)[: len(points)]]
