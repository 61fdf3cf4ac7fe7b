"""Finding where a function switches, and Gauss rules for laws that are split there."""

from collections.abc import Callable

import numpy as np

from capcalc.arrays import Array, Indices, differences
from capcalc.errors import InputError

_SECTIONS = np.linspace(0, 1, 33)
_MOST_SWITCHES = 3000


def switch_points(
    signature: Callable[[Indices, Array], Array], grid: Array, lines: int = 1, noisy: bool = False
) -> tuple[Indices, Array]:
    """Where signature(line, x) changes along each of several lines, to rounding. Return the lines and the points.

    If `noisy`, the signature may flicker at a switch, and only one switch is kept between two points of the grid.
    """
    line, points = np.arange(lines), np.broadcast_to(grid, (lines, len(grid)))
    ends: Array | None = None
    for depth in range(9):
        code = signature(line[:, None], points)
        if noisy and ends is not None:  # or a flicker at an end would lose the switch
            code[:, [0, -1]] = ends
        cell, place = (code[:, 1:] != code[:, :-1]).nonzero()
        if noisy and depth:
            cell, first = np.unique(cell, return_index=True)
            place = place[first]
        if len(cell) > _MOST_SWITCHES + 8 * lines:
            raise InputError("the formula switches too often to integrate")
        line, left, right = line[cell], points[cell, place], points[cell, place + 1]
        ends = np.column_stack((code[cell, place], code[cell, place + 1]))
        points = left[:, None] + (right - left)[:, None] * _SECTIONS
        points[:, -1] = right
        if not len(line):
            break
    # Rounding puts a switch that belongs at 0 or 1 exactly there, which keeps an even function even.
    return line, np.round(points[:, len(_SECTIONS) // 2], 13) + 0.0


def composite(edges: Array, order: int) -> tuple[Array, Array]:
    """Gauss-Legendre nodes and weights on the panels between `edges`, along the last axis."""
    roots, weights = np.polynomial.legendre.leggauss(order)
    half = (edges[..., 1:] - edges[..., :-1])[..., None] / 2
    shape = (*edges.shape[:-1], -1)
    return (edges[..., :-1, None] + half * (1 + roots)).reshape(shape), (half * weights).reshape(shape)


def gauss_rule(points: Array, weights: Array, order: int) -> tuple[Array, Array, Array]:
    """The Gauss rule of a discrete law, by Lanczos: its nodes, its weights, and its Lagrange basis at `points`."""
    mass = weights.sum()
    root = np.sqrt(weights / mass)
    basis = [root]
    for _ in range(order - 1):
        vector, known = points * basis[-1], np.array(basis)
        size = np.linalg.norm(vector)
        for _ in range(2):  # a second pass restores the orthogonality that rounding loses
            vector = vector - (known @ vector) @ known
        if np.linalg.norm(vector) <= 1e-10 * size:
            break
        basis.append(vector / np.linalg.norm(vector))
    known = np.array(basis)
    nodes, axes = np.linalg.eigh((known * points) @ known.T)
    return nodes, mass * axes[0] ** 2, (axes * axes[0]).T @ known / np.maximum(root, 1e-300)


def distinct(points: Array, apart: float) -> Array:
    """The sorted points, less those that follow another too closely."""
    points = np.sort(points)
    return points[np.append(True, differences(points) > apart)[: len(points)]]
