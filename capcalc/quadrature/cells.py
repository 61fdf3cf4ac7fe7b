"""Cut panels into cells a few kernel widths wide, and keep those near a peak of some integrand.

exp(m U(y) − (y − x)²/2s) is stationary where x equals the "foot" y − m s U′(y). So a cell can serve only the points x
near the feet of its own ends.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from capcalc.basics.errors import UnreachableError
from capcalc.numerics.arrays import Array, Indices, differences, ragged
from capcalc.quadrature.panels import NODES, Panels, lagrange, nodes_of
from capcalc.quadrature.resolution import Resolution

_FAN, _LATER_FAN = 32, 8  # the most parts that a panel, or a piece of one, is cut into before empty ones are dropped
_STIFF = 8
_MOST_CELLS = 200_000
# Interpolation onto each part of a panel that is cut into 1, 2, … _FAN equal parts.
_PARTS, _PLACE = ragged(0, np.arange(1, _FAN + 1))
_FIRST_PART = np.arange(_FAN + 1) * np.arange(-1, _FAN) // 2
_TO_NODES = lagrange((_PLACE[:, None] + NODES) / (_PARTS[:, None] + 1))
_TO_ENDS = lagrange((_PLACE[:, None] + np.array([0.0, 1.0])) / (_PARTS[:, None] + 1))


class Cells(NamedTuple):
    panel: Indices
    left: Array
    width: Array
    end_values: Array
    first_row: Indices  # of the range of points x that the cell may serve
    rows: Indices
    part: Indices | None  # as a row of the tables above, if one round of cutting made all the cells

    def interpolator(self, chosen: Indices, edges: Array) -> Callable[[], Array]:
        """It makes, for each chosen cell, the matrix from its panel's nodes to its own."""
        if self.part is not None:
            parts = self.part[chosen]
            return lambda: _TO_NODES.take(parts, axis=0)
        panel = self.panel[chosen]
        offsets = nodes_of(self.left[chosen] - edges[panel], self.width[chosen])
        return partial(lagrange, offsets / differences(edges)[panel, None])


def _largest_nearby(values: Array, edges: Array, distance: float) -> Array:
    """For each panel, the largest of the values of the panels within `distance` of it."""
    spans = np.column_stack(
        (edges[1:].searchsorted(edges[:-1] - distance), edges[:-1].searchsorted(edges[1:] + distance))
    )
    return np.maximum.reduceat(np.append(values, 0), spans.ravel())[::2]


def live_cells(panels: Panels, x: Array, variance: float, tilt: float, resolution: Resolution) -> Cells:
    pull, sigma = tilt * variance, math.sqrt(variance)
    left, width = panels.edges[:-1], differences(panels.edges)
    shape = np.empty((*panels.value.shape, 2))
    shape[:, :, 0], shape[:, :, 1] = panels.value, panels.nodes - pull * panels.slope
    stiffness = np.sqrt(1 - pull * panels.curvature.min(axis=1, initial=0))  # the kernel's narrowing
    stiffest, near = stiffness.max(), resolution.reach * sigma
    # Across a stiff panel the foot leaps while the integrand barely falls, so the cells near it serve far more rows.
    pads = near * _largest_nearby(stiffness, panels.edges, near) if stiffest > _STIFF else None
    panel, needed, fan = np.arange(len(width)), width * stiffness / (resolution.span * sigma), _FAN
    while True:
        is_last = needed.max() <= fan
        parts = np.ceil(needed if is_last else np.minimum(needed / (_LATER_FAN - 1), fan)).astype(np.intp)
        if not is_last and parts.sum() > _MOST_CELLS / 4:
            raise UnreachableError("the potential is too stiff to integrate")
        owner, part = ragged(_FIRST_PART[parts], parts)
        panel, width = panel[owner], (width / parts)[owner]
        left = left[owner] + _PLACE[part] * width
        ends = _TO_ENDS.take(part, axis=0) @ shape.take(owner, axis=0)
        low, high = np.minimum(ends[:, 0, 1], ends[:, 1, 1]), np.maximum(ends[:, 0, 1], ends[:, 1, 1])
        if not is_last:  # inside a coarse cell the foot may turn round
            turns = (np.diff(shape[:, :, 1]).min(axis=1)[owner] <= 0).nonzero()[0]
            feet = (_TO_NODES.take(part[turns], axis=0) @ shape[owner[turns], :, 1:])[:, :, 0]
            low[turns], high[turns] = (
                np.minimum(low[turns], feet.min(axis=1)),
                np.maximum(high[turns], feet.max(axis=1)),
            )
        slack = near * stiffest if pads is None else pads[panel]
        if len(panels.rough):
            # Beside a jump or cusp the peak need not be a stationary point, so such a cell serves every row.
            is_rough = panels.rough.searchsorted(left + width + near) > panels.rough.searchsorted(left - near)
            slack = np.where(is_rough, np.inf, slack)
        first, last = x.searchsorted(low - slack), x.searchsorted(high + slack, side="right")
        # A row whose peak lies past the last panel takes the last cell.
        first[0], last[-1] = 0, len(x)
        if is_last:
            return Cells(panel, left, width, ends[:, :, 0], first, last - first, part if fan == _FAN else None)
        live = (last > first).nonzero()[0]
        shape = _TO_NODES.take(part[live], axis=0) @ shape.take(owner[live], axis=0)
        panel, left, width, needed, fan = (
            panel[live],
            left[live],
            width[live],
            (needed / parts)[owner[live]],
            _LATER_FAN,
        )
