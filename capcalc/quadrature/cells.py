"""Cut panels into cells a few kernel widths wide, and say which points x each may serve.

exp(m U(y) − (y − x)²/2s) is stationary where x equals the "foot" y − m s U′(y). So where there are too many cells to
make them all, only those are made whose feet lie near some x.
"""

import math
from typing import NamedTuple

import numpy as np

from capcalc.basics.errors import UnreachableError
from capcalc.numerics.arrays import Array, Indices, Mask, differences, largest, ragged
from capcalc.quadrature.panels import NODES, Panels, lagrange, nodes_of
from capcalc.quadrature.resolution import Resolution

_TABLED = 32  # the most cells of a panel for which the interpolation is tabled
_FEW_PAIRS = 10_000  # of a point and a cell: up to here it is quicker to try them all
_FAN = 8  # the parts into which a piece is cut if its foot is too curved to invert
_STIFF, _LEAST_RISE = 8, 0.03
_MOST_PIECES, _MOST_CELLS = 50_000, 1e15
_CANDIDATES = 10  # pairs that may be looked at, for each one that may be kept
_PAIRS_A_CELL = 4  # a cell takes the memory of more pairs than this
# Interpolation onto each part of a panel that is cut into 1, 2, … _TABLED equal parts.
_PARTS, _PLACE = ragged(0, np.arange(1, _TABLED + 1))
_FIRST_PART = np.arange(_TABLED + 1) * np.arange(-1, _TABLED) // 2
_TO_PART = np.ascontiguousarray(lagrange((_PLACE[:, None] + NODES) / (_PARTS[:, None] + 1)))
_TO_ENDS = lagrange(np.array([0.0, 1.0])).T
_OFF_CHORD = np.eye(len(NODES)) - _TO_ENDS @ np.array((1 - NODES, NODES))
TOO_STIFF = "the potential is too stiff to integrate"


class Cells(NamedTuple):
    panel: Indices
    left: Array
    width: Array
    part: Indices | None = None  # as a row of the table above

    def interpolation(self, edges: Array) -> Array:
        """For each cell, the matrix from its panel's nodes to its own."""
        if self.part is not None:
            return _TO_PART.take(self.part, axis=0)
        whole = differences(edges)[self.panel]
        return lagrange(nodes_of((self.left - edges[self.panel]) / whole, self.width / whole))


class Pairs(NamedTuple):
    """Of a point and a cell, sorted by both."""

    row: Indices
    cell: Indices


class _Pieces(NamedTuple):
    """Parts of panels that may serve some point."""

    panel: Indices
    left: Array
    width: Array
    cells: Array  # how many it needs
    feet: Array  # at its nodes

    def cut(self, is_kept: Mask, parts: Indices) -> "_Pieces":
        owner, part = ragged(_FIRST_PART[parts], parts * is_kept)
        if len(owner) > _MOST_PIECES:
            raise UnreachableError(TOO_STIFF)
        width = (self.width / parts)[owner]
        feet = _TO_PART.take(part, axis=0) @ self.feet[owner, :, None]
        left = self.left[owner] + _PLACE[part] * width
        return _Pieces(self.panel[owner], left, width, (self.cells / parts)[owner], feet[:, :, 0])


def cells_for(
    panels: Panels, x: Array, variance: float, tilt: float, resolution: Resolution
) -> tuple[Cells, Pairs | None]:
    """The cells, and the pairs that may hold mass; None stands for all of them."""
    pull, sigma, edges = tilt * variance, math.sqrt(variance), panels.edges
    width = differences(edges)
    stiffness = np.sqrt(1 - pull * panels.curvature.min(axis=1, initial=0))  # the kernel's narrowing
    needed = width * stiffness / (resolution.span * sigma)
    if largest(needed) <= _TABLED:
        parts = np.ceil(needed).astype(np.intp)
        panel, part = ragged(_FIRST_PART[parts], parts)
        if len(part) * len(x) <= _FEW_PAIRS:
            width = (width / parts)[panel]
            return Cells(panel, edges[panel] + _PLACE[part] * width, width, part), None
    feet = panels.nodes - pull * panels.slope
    pieces = _Pieces(np.arange(len(width)), edges[:-1], width, needed, feet)
    return _near_feet(panels, pieces, x, resolution.reach * sigma, stiffness, resolution.most_pairs)


def _largest_nearby(values: Array, edges: Array, distance: float) -> Array:
    """For each panel, the largest of the values of the panels within `distance` of it."""
    spans = np.column_stack(
        (edges[1:].searchsorted(edges[:-1] - distance), edges[:-1].searchsorted(edges[1:] + distance))
    )
    return np.maximum.reduceat(np.append(values, 0), spans.ravel())[::2]


def _near_feet(
    panels: Panels, pieces: _Pieces, x: Array, near: float, stiffness: Array, most_pairs: int
) -> tuple[Cells, Pairs]:
    """On each piece the foot stays near its chord, whose inverse tells a point's cells."""
    # Across a stiff panel the foot leaps while the integrand barely falls, so the panels near it serve far more points.
    stiffest = largest(stiffness)
    pads = _largest_nearby(stiffness, panels.edges, near) if stiffest > _STIFF else np.full(len(stiffness), stiffest)
    while True:
        low, high = pieces.feet.dot(_TO_ENDS).T
        bend, window = np.abs(pieces.feet.dot(_OFF_CHORD)).max(axis=1), near * stiffness[pieces.panel]
        slack, is_rising = near * pads[pieces.panel] + bend, high - low > _LEAST_RISE * pieces.width
        if len(rough := panels.rough):
            # Beside a jump or cusp the peak need not be a stationary point, so such a piece serves every point.
            is_rough = rough.searchsorted(pieces.left + pieces.width + near) > rough.searchsorted(pieces.left - near)
            slack[is_rough], is_rising[is_rough] = np.inf, False
        first = x.searchsorted(np.minimum(low, high) - slack)
        last = x.searchsorted(np.maximum(low, high) + slack, side="right")
        first[0], last[-1] = 0, len(x)  # a point whose peak lies past the last panel takes the last cell
        is_loose = (pieces.cells > _FAN) & ~(is_rising & (2 * bend < window)) & (last > first)
        if not np.count_nonzero(is_loose):
            break
        pieces = pieces.cut(last > first, np.where(is_loose, _FAN, 1))

    cells, rows = np.ceil(pieces.cells), last - first
    if not cells.sum() < _MOST_CELLS:
        raise UnreachableError(TOO_STIFF)
    _require_few(rows, most_pairs)
    # In units of cells, along each piece. Where the foot does not rise, a point takes the whole piece.
    rate = cells / np.where(is_rising, high - low, np.inf)
    piece, row = ragged(first, rows)
    centre, most = (x[row] - low[piece]) * rate[piece], cells[piece]
    centre, half = np.minimum(np.maximum(centre, 0), most), np.where(is_rising, (window + bend) * rate, cells)[piece]
    # Cells are numbered as if all were made. Those of one point continue or overlap those of the point before.
    parts = cells.astype(np.intp)
    offset = (parts.cumsum() - parts)[piece]
    begin = offset + np.maximum(centre - half, 0).astype(np.intp)
    end = offset + np.minimum(centre + half + 1, most).astype(np.intp)
    counts, fresh = end - begin, end - begin
    _require_few(counts, most_pairs)
    np.minimum(fresh[1:], differences(end), out=fresh[1:])
    if fresh.sum() > most_pairs / _PAIRS_A_CELL:
        raise UnreachableError(TOO_STIFF)
    owner, place = ragged(end - fresh - offset, fresh)
    owner = piece[owner]
    width = (pieces.width / cells)[owner]
    order = row.argsort(kind="stable")
    pair, cell = ragged((fresh.cumsum() - counts)[order], counts[order])
    return Cells(pieces.panel[owner], pieces.left[owner] + place * width, width), Pairs(row[order][pair], cell)


def _require_few(pairs: Indices, most_pairs: int) -> None:
    if pairs.sum() > _CANDIDATES * most_pairs:
        raise UnreachableError("the potential has too many features to integrate")
