"""Turn a formula in x into polynomial panels, accurate to rounding, with its kinks and jumps located."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from capcalc.basics.errors import InputError
from capcalc.formulas.cuts import Cuts, TooIntricateError
from capcalc.formulas.enclosure import enclose
from capcalc.formulas.extremes import highest
from capcalc.formulas.intervals import Interval
from capcalc.formulas.partition import Search, partition
from capcalc.formulas.tree import Node, affine, values_of
from capcalc.numerics.arrays import EMPTY, Array, differences
from capcalc.potentials.admission import require_no_sampled_pole, undefined
from capcalc.potentials.base import SURVEY
from capcalc.quadrature.panels import DERIVATIVE, NODES, WEIGHTS, Panels, lagrange, nodes_of, subdivide, truncation
from capcalc.quadrature.rules import distinct

_ACCURACY = 2e-13
_NEGLIGIBLE = 1e-15  # relative to the size of the formula near 0
_NARROWEST = 1e-12
_PROBE = 1e-10  # from each end of a panel, where a steep feature could hide before the first node
_INNER_PROBES = np.array([0.25, 0.5, 0.75])
_PROBE_SHARE = 0.2  # of a miss at a probe, which counts as the panel's error
_ROUNDING = 2e-15
_MOST_PANELS = 8000
_DEEPEST = -1e13  # a value below this has no weight at any supported β
_FALLEN = -1e6
_SMALLEST = 1e-200
_HUGE, _OVERFLOWED = 1e100, 1e300
_LEAST_RANGE = 9.0
_LIKELY = np.abs(SURVEY) < 2.5
_CUSP, _CORNER = 1e-10, 1e-9  # a panel this narrow has closed in on one
_BREAK = 100  # a step between panels counts from this many times the accuracy, and that again for each derivative
_OUTWARD = np.concatenate((np.arange(0, 8, 2.0), 8 * 1.5 ** np.arange(20)))
_BASE_EDGES = np.concatenate((-_OUTWARD[:0:-1], _OUTWARD))
_CLEARANCE = 0.05  # between a base edge and a cut
# A Python function is sampled a thousand times on each of these cells.
_SAMPLED_EDGES = np.union1d(_BASE_EDGES, np.arange(-12, 12, 0.25))
_FAR_SLACK, _FAR_BEAM = 1e-10, 16  # a far peak matters in proportion to its height over x²
_SPIKE_OFFSETS, _SPIKE = np.array([0, -1e-12, 1e-12, -1e-9, 1e-9]), 1e-9


class Function(NamedTuple):
    """A tree in x, and the option under which messages name it."""

    tree: Node
    option: str
    smooth_term: Callable[[Array], Array] | None = None  # bounded, and with no feature to look for

    def __call__(self, x: Array) -> Array:
        return self.tree(x=x) + self.smooth_term(x) if self.smooth_term else self.tree(x=x)

    @property
    def size(self) -> float:
        return float(np.abs(self(SURVEY[_LIKELY])).max())

    def cuts(self, lower: float, upper: float) -> Cuts:
        try:
            return _cuts(affine(self.tree)[2], lower, upper)
        except TooIntricateError:
            raise TooIntricateError(self.option) from None


@lru_cache(maxsize=64)  # a search over multiples of one formula needs them once
def _cuts(tree: Node, lower: float, upper: float) -> Cuts:
    base = _SAMPLED_EDGES if tree.is_opaque else _BASE_EDGES
    edges = np.concatenate(([lower], base[(lower < base) & (base < upper)], [upper]))
    size = min(np.nan_to_num(Function(tree, "").size), 1)
    return partition(tree, Search("x", _NEGLIGIBLE * max(size, _NEGLIGIBLE)), edges)


def survey(function: Function) -> tuple[Array, Array]:
    """Samples over the widest range in which the function neither overflows nor falls out of sight."""
    name, value, middle = function.option, function(SURVEY), len(SURVEY) // 2
    if (np.abs(value[middle - 1 : middle + 1]) > _HUGE).any():
        raise InputError(f"the {name} is unbounded, or beyond {_HUGE:g}, near x = 0: it must be finite", name)
    usable = np.isfinite(value) & (value > _DEEPEST * max(1, np.abs(value[np.abs(SURVEY) < 1]).max()))
    first = middle - np.append(~usable[middle - 1 :: -1], True).argmax()
    last = middle + np.append(~usable[middle:], True).argmax()
    for edge, inward in ((first - 1, first), (last, last - 1)):
        if 0 <= edge < len(SURVEY) and not (value[edge] < 0 and value[inward] < _FALLEN):
            parts = values_of(function.tree, {"x": SURVEY[edge]}).values()
            if abs(SURVEY[edge]) < _LEAST_RANGE or not any(abs(each) > _OVERFLOWED for each in parts):
                raise undefined(name, SURVEY[edge], value[edge])
    return SURVEY[first:last], value[first:last]


def far_peaks(function: Function, y: Array, value: Array, near: float) -> Array:
    """Points beyond ±`near`, between those of a survey, at which the function is higher than anywhere within."""
    tree, is_far = function.tree, np.minimum(np.abs(y[:-1]), np.abs(y[1:])) > near
    if tree.is_opaque or not is_far.any():
        return EMPTY
    inner = value[np.abs(y) <= near].max()
    known = np.maximum(np.maximum(value[:-1], value[1:]), inner)[is_far]
    low, high = y[:-1][is_far], y[1:][is_far]

    def estimate(lows: Array, highs: Array) -> tuple[Array, Array]:
        bounds = enclose(tree, {"x": Interval(lows[:, 0], highs[:, 0])})[tree]
        own = low.searchsorted(lows[:, 0], side="right") - 1
        # Only a peak that stands out by a good part of the height itself changes how far the walk is carried.
        stands_out = bounds.value.high > known[own] + (known[own] - inner)
        return np.where(stands_out, bounds.value.high, -np.inf), bounds.centre + 0 * own

    if (estimate(low[:, None], high[:, None])[0] == -np.inf).all():
        return EMPTY
    found = highest(estimate, low[:, None], high[:, None], np.arange(len(low)), _FAR_SLACK * low**2, _FAR_BEAM)
    return found.places[found.values > known, 0]


def tabulate(function: Function, lower: float, upper: float) -> tuple[Panels, Array]:
    """The panels on [lower, upper], and the edges at which the function or one of two derivatives jumps."""
    cuts, size = function.cuts(lower, upper), max(function.size, _SMALLEST)
    if function.tree.is_opaque:
        require_no_sampled_pole(function.tree, cuts.switches.at, function.option)
    edges, values = _refine(function, lower, upper, cuts, size)
    width = differences(edges)[:, None]
    slope = (values - values[:, :1]) @ DERIVATIVE.T / width
    # A panel that closes in on a cusp is never resolved, so only its chord means anything.
    slope = np.where(width < _CUSP, slope @ WEIGHTS[:, None], slope)
    panels = Panels.of(edges, values, slope, (slope - slope[:, :1]) @ DERIVATIVE.T / width)
    return panels, _breaks(panels, cuts.switches.at, size)


def require_no_spike(function: Function, switches: Array) -> None:
    """At zero temperature a single point, as in x == 0, counts: many projections can be put exactly on it."""
    at, *sides = function(np.add.outer(_SPIKE_OFFSETS, switches))
    rise, wider_rise = at - np.maximum(*sides[:2]), at - np.maximum(*sides[2:])
    if len(spikes := switches[(rise > _SPIKE * (1 + np.abs(at))) & np.isclose(rise, wider_rise, 1 / 100, 0)]):
        raise InputError(
            f"the {function.option} is better at x = {spikes[0]:g} than on both sides of it: widen or drop that point",
            function.option,
        )


def _distance(points: Array, others: Array) -> Array:
    """From each point to the nearest of some sorted others."""
    padded = np.concatenate(([-np.inf], others, [np.inf]))
    after = padded.searchsorted(points)
    return np.minimum(points - padded[after - 1], padded[after] - points)


def _refine(function: Function, lower: float, upper: float, cuts: Cuts, size: float) -> tuple[Array, Array]:
    # The search began from the base edges, so one may go only where a switch takes its place.
    base = _BASE_EDGES[(lower < _BASE_EDGES) & (upper > _BASE_EDGES)]
    is_replaced = (_distance(base, cuts.switches.at) < _CLEARANCE) & (len(cuts.edges.at) == len(cuts.switches.at))
    edges = distinct(np.concatenate(([lower, upper], base[~is_replaced], cuts.edges.at)), _NARROWEST)
    left, width = edges[:-1], differences(edges)
    lefts, tables, count = [], [], 0
    while len(left):
        magnitude = np.maximum(np.abs(left), 1)
        inset = np.minimum(_PROBE * magnitude / width, NODES[0])[:, None]
        local = np.concatenate((inset, 1 - inset, 0 * inset + _INNER_PROBES), axis=1)
        x = np.concatenate((nodes_of(left, width), left[:, None] + width[:, None] * local), axis=1)
        found = function(x)
        if not np.isfinite(found).all():
            raise undefined(function.option, x[~np.isfinite(found)][0], found[~np.isfinite(found)][0])
        values, probes = found[:, : len(NODES)], found[:, len(NODES) :]
        missed = np.abs((lagrange(local) @ values[:, :, None])[:, :, 0] - probes).max(axis=1)
        error = np.maximum(truncation(values)[0], _PROBE_SHARE * missed)
        # The rounding of x itself shows as noise where the function is steep.
        noise = _ROUNDING * np.abs(x).max(axis=1) * np.ptp(values, axis=1) / width + _rounding(
            function.tree, left, width, count
        )
        done = (error <= _ACCURACY * (np.abs(values).max(axis=1) + size) + noise) | (width < 4 * _NARROWEST * magnitude)
        lefts.append(left[done])
        tables.append(values[done])
        if (count := count + len(left)) > _MOST_PANELS:
            raise InputError(
                f"the {function.option} varies too quickly, or is too noisy, to integrate", function.option
            )
        _, left, width = subdivide(left[~done], width[~done], np.full((~done).sum(), 3))
    order = np.concatenate(lefts).argsort()
    return np.append(np.concatenate(lefts)[order], upper), np.concatenate(tables)[order]


def _rounding(tree: Node, left: Array, width: Array, panels_so_far: int) -> Array | float:
    """The noise of terms that cancel inside a formula. It is worth its cost only once many panels have failed."""
    if tree.is_opaque or panels_so_far < _MOST_PANELS / 50:
        return 0
    middle = left + width / 2
    return np.nan_to_num(enclose(tree, {"x": Interval(middle, middle.copy())})[tree].noise, posinf=0)


def _breaks(panels: Panels, switches: Array, size: float) -> Array:
    """The edges beside `switches` across which the panels are not smooth."""
    inner, width = panels.edges[1:-1], differences(panels.edges)
    narrower = np.minimum(width[:-1], width[1:])
    noise = _BREAK * _ACCURACY * (size + np.abs(panels.value[1:]).max(axis=1))
    broken = narrower < _CORNER
    for values in (panels.value, panels.slope, panels.curvature):
        _, start, end = truncation(values)
        broken |= np.abs(start[1:] - end[:-1]) > noise
        noise = noise * _BREAK / narrower
    return inner[broken & (_distance(inner, switches) <= _NARROWEST)]
