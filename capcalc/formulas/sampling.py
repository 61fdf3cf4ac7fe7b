"""The cuts of a Python function. It cannot be enclosed, so it is compared with polynomials on a dense grid."""

import math

import numpy as np

from capcalc.formulas.cuts import NARROWEST, Cuts, TooIntricateError, merged_switches, without_grading
from capcalc.formulas.enclosure import Box
from capcalc.formulas.tree import Node
from capcalc.numerics.arrays import TINY, Array, differences
from capcalc.quadrature.panels import NODES, ORDER, lagrange, subdivide

PROBES = 1000  # on each cell that the search starts from
_FEWEST_PROBES, _ALL_PROBES = 24, 3_000_000
_ACCURACY, _ROUNDING = 1e-12, 4e-15
_KINK = 1e-5  # a cell must be this narrow, relatively, to count as having closed in on a switch
_FAN = 4
_AROUND = np.arange(-2, 2)[:, None]  # the ends of a feature's own cell, and of those into which its tail may reach
_MOST_CELLS, _CELLS_A_LINE = 40_000, 400
# Where the lines lie, in a variable that ranges over an interval. They share no symmetry.
_ACROSS = np.array([0.19, 0.33, 0.437, 0.523, 0.584, 0.69, 0.83])


def sampled_cuts(tree: Node, name: str, edges: Array, others: Box, lines: int, keeps_grading: bool) -> Cuts:
    ranging = [other for other, side in others.items() if side.low is not side.high]
    is_pooled = bool(ranging) and lines == 1
    count = len(_ACROSS) if is_pooled else lines
    values = {other: np.broadcast_to(side.low, count) for other, side in others.items()}
    for turn, other in enumerate(ranging):
        across = np.roll(_ACROSS, 3 * turn) if is_pooled else np.full(count, np.median(_ACROSS))
        values[other] = others[other].low + others[other].width * across
    line, left, width = _resolved_cells(tree, name, edges, values, count)
    is_tiny = width < _KINK * np.maximum(np.abs(left), 1)
    # Of a run of tiny cells, the narrowest holds the switch.
    run = np.append(0, (~is_tiny[1:] | (line[1:] != line[:-1])).cumsum())
    narrowest = np.full(run[-1] + 1, np.inf)
    np.minimum.at(narrowest, run, width)
    holds = is_tiny & (width < 2 * narrowest[run])
    switches = merged_switches(line[holds], left[holds], (left + width)[holds])
    kept = np.array([line, left, width])[:, ~np.isin(left, edges) & ~is_tiny]
    if not (keeps_grading and count == 1):
        kept = without_grading(kept, switches)
    # The search began from cells that the caller may not keep, so a feature keeps those around it.
    around = np.clip(edges.searchsorted(kept[1]) + _AROUND, 0, len(edges) - 1)
    kept = np.array([np.tile(kept[0], 1 + len(_AROUND)), np.append(kept[1], edges[around])])
    if is_pooled:
        switches = merged_switches(0 * switches.at, switches.at - NARROWEST, switches.at + NARROWEST)
    return Cuts.of(switches, kept[0] * (not is_pooled), kept[1])


def _resolved_cells(tree: Node, name: str, edges: Array, values: dict[str, Array], lines: int) -> Array:
    """The rows (line, left end, width), in order."""
    line = np.arange(lines).repeat(len(edges) - 1)
    left, width = np.tile(edges[:-1], lines), np.tile(differences(edges), lines)
    probes, count, cells = min(PROBES, _ALL_PROBES // len(line)), 0, []
    size = None
    while len(line):
        if (count := count + len(line)) > _MOST_CELLS + _CELLS_A_LINE * lines:
            raise TooIntricateError
        places = np.linspace(0, 1, max(probes, _FEWEST_PROBES) + 1)
        x = left[:, None] + width[:, None] * np.append(NODES, places)
        found = tree(**{other: own[line, None] for other, own in values.items()}, **{name: x})
        with np.errstate(all="ignore"):
            sizes = np.abs(found).max(axis=1)
            if size is None:  # that of a typical cell, unless the function all but vanishes on most
                finite = np.append(sizes[np.isfinite(sizes)], 0)
                size = max(np.median(finite), min(finite.max(), 1), TINY)
            error = np.abs(found[:, :ORDER] @ lagrange(places).T - found[:, ORDER:]).max(axis=1)
            noise = _ROUNDING * np.abs(x).max(axis=1) * np.median(np.abs(np.diff(found[:, ORDER:])), axis=1)
            is_rough = error > _ACCURACY * (sizes + size) + noise * len(places) / width
        is_rough &= width > 4 * NARROWEST * np.maximum(np.abs(left), 1)
        cells.append(np.array([line, left, width])[:, ~is_rough])
        owner, left, width = subdivide(left[is_rough], width[is_rough], np.full(is_rough.sum(), _FAN))
        line, probes = line[is_rough][owner], math.ceil(probes / _FAN)
    found = np.hstack(cells)
    return found[:, np.lexsort((found[1], found[0]))]
