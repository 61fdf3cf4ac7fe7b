"""Cut panels into cells a few kernel widths wide, and keep those near a peak of some integrand.

exp(m U(y) − (y − x)²/2s) is stationary where x equals the "foot" y − m s U′(y). So a cell can serve only the points x
near the feet of its own ends.
"""

import math
from typing import NamedTuple

import numpy as np

from capcalc.basics.errors import UnreachableError
from capcalc.numerics.arrays import Array, Indices, ragged
from capcalc.quadrature.panels import NODES, Panels, lagrange
from capcalc.quadrature.resolution import Resolution

_FAN = 32  # the most cells that one interval is cut into before the empty ones are dropped
_STIFF = 8
_MOST_CELLS = 200_000
# Interpolation onto each part of a panel that is cut into 1, 2, … _FAN equal parts.
_PARTS, _PLACE = ragged(0, np.arange(1, _FAN + 1))
_TO_NODES = lagrange((_PLACE[:, None] + NODES) / (_PARTS[:, None] + 1))
_TO_ENDS = lagrange((_PLACE[:, None] + np.array([0.0, 1.0])) / (_PARTS[:, None] + 1))


class Cells(NamedTuple):
    panel: Indices
    left: Array
    width: Array
    end_values: Array
    first_row: Indices  # of the range of points x that the cell may serve
    rows: Indices
    cuts: list[Indices]  # which part it is at each round of cutting, as a row of the tables above

    def interpolation(self, chosen: Indices) -> Array:
        """For each chosen cell, the matrix from its panel's nodes to its own."""
        matrix = _TO_NODES.take(self.cuts[0][chosen], axis=0)
        for cut in self.cuts[1:]:
            matrix = _TO_NODES.take(cut[chosen], axis=0) @ matrix
        return matrix


def _largest_nearby(values: Array, edges: Array, distance: float) -> Array:
    """For each panel, the largest of the values of the panels within `distance` of it."""
    spans = np.column_stack(
        (edges[1:].searchsorted(edges[:-1] - distance), edges[:-1].searchsorted(edges[1:] + distance))
    )
    return np.maximum.reduceat(np.append(values, 0), spans.ravel())[::2]


def live_cells(panels: Panels, x: Array, variance: float, tilt: float, resolution: Resolution) -> Cells:
    pull, sigma = tilt * variance, math.sqrt(variance)
    left = panels.edges[:-1]
    width = panels.edges[1:] - left
    shape = np.empty((*panels.value.shape, 2))
    shape[:, :, 0], shape[:, :, 1] = panels.value, panels.nodes - pull * panels.slope
    stiffness = np.sqrt(1 - pull * np.minimum(panels.curvature.min(axis=1), 0))  # the kernel's narrowing
    widest = resolution.span * sigma / stiffness
    stiffest = stiffness.max()
    # Across a stiff panel the foot leaps while the integrand barely falls, so the cells near it serve far more rows.
    near = resolution.reach * sigma
    pad = near * (
        _largest_nearby(stiffness, panels.edges, near) if stiffest > _STIFF else np.full(len(width), stiffest)
    )
    panel, cuts = np.arange(len(width)), list[Indices]()
    while True:
        needed = width / widest[panel]
        finished = needed.max() <= _FAN
        if not finished:
            needed = np.where(needed > _FAN, np.minimum(needed / (_FAN - 1), _FAN), 1)
        parts = np.ceil(needed).astype(np.intp)
        if not finished and parts.sum() > _MOST_CELLS / 4:
            raise UnreachableError("the potential is too stiff to integrate")
        owner, cut = ragged(parts * (parts - 1) // 2, parts)
        panel, width = panel[owner], (width / parts)[owner]
        left, cuts = left[owner] + _PLACE[cut] * width, [*(each[owner] for each in cuts), cut]
        shape = shape.take(owner, axis=0)
        ends = _TO_ENDS.take(cut, axis=0) @ shape
        low, high = np.minimum(ends[:, 0, 1], ends[:, 1, 1]), np.maximum(ends[:, 0, 1], ends[:, 1, 1])
        if not finished:  # inside a coarse cell the foot may turn round
            shape = _TO_NODES.take(cut, axis=0) @ shape
            low, high = np.minimum(low, shape[:, :, 1].min(axis=1)), np.maximum(high, shape[:, :, 1].max(axis=1))
        slack = pad[panel]
        if len(panels.rough):
            # Beside a jump or cusp the peak need not be a stationary point, so such a cell serves every row.
            slack[panels.rough.searchsorted(left + width + near) > panels.rough.searchsorted(left - near)] = np.inf
        first, last = x.searchsorted(low - slack), x.searchsorted(high + slack, side="right")
        # A row whose peak lies past the last panel takes the last cell.
        first[0], last[-1] = 0, len(x)
        if finished:
            return Cells(panel, left, width, ends[:, :, 0], first, last - first, cuts)
        live = (last > first).nonzero()[0]
        panel, left, width, shape, cuts = (
            panel[live],
            left[live],
            width[live],
            shape[live],
            [each[live] for each in cuts],
        )
