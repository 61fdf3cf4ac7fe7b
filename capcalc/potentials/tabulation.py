"""Turn any function into polynomial panels, accurate to rounding, with its kinks and jumps located."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from capcalc.arrays import EMPTY, Array, differences
from capcalc.errors import InputError
from capcalc.potentials.base import SURVEY
from capcalc.quadrature.panels import DERIVATIVE, NODES, WEIGHTS, Table, lagrange, nodes_of, subdivide, truncation
from capcalc.quadrature.rules import distinct, switch_points

_ACCURACY = 2e-13
_NARROWEST = 1e-12
_PROBE = 1e-10  # from each end of a panel, where a kink could hide before the first node
_MOST_PANELS = 8000
_DEEPEST = -1e13  # a value below this has no weight at any supported β
_LEAST_RANGE = 9.0


class Function(NamedTuple):
    """A function of one array, a signature that changes where it may have a kink, and its name in messages."""

    values: Callable[[Array], Array]
    signature: Callable[[Array], Array]
    name: str


def survey(function: Function) -> tuple[Array, Array]:
    """Samples over the widest range in which the function does not overflow. Refuse one that cannot be a potential."""
    name, value = function.name, function.values(SURVEY)
    if (np.abs(value[np.abs(SURVEY) < 0.02]) > 1e100).any():
        raise InputError(f"the {name} is unbounded, or beyond 1e100, near x = 0: it must be finite", name)
    usable = np.isfinite(value) & (value > _DEEPEST * max(1, np.abs(value[np.abs(SURVEY) < 1]).max()))
    middle = len(SURVEY) // 2
    first = middle - np.append(~usable[middle - 1 :: -1], True).argmax()
    last = middle + np.append(~usable[middle:], True).argmax()
    for edge in (first - 1, last):
        if 0 <= edge < len(SURVEY):
            inward = edge + (1 if edge < middle else -1)
            fell_away = value[edge] < 0 and value[inward] < -1e6
            if not fell_away and (abs(SURVEY[edge]) < _LEAST_RANGE or not _overflows(function, SURVEY[edge])):
                raise undefined(name, SURVEY[edge], value[edge])
    y, value = SURVEY[first:last], value[first:last]
    for end, stride in ((0, 1), (-1, -1)):
        far, near = value[end], value[end + 20 * stride]
        envelope = np.abs(value[end + 20 * stride :: stride][:20]).max()
        if (
            far > 1e3 * abs(value[middle - first]) + 1
            and near > 0
            and far > 1.02 * envelope * (y[end] / y[end + 20 * stride]) ** 2
        ):
            raise InputError(
                f"the {name} grows faster than x², so the answer is infinite: bound it, as in min(…, 100)", name
            )
    return y, value


def _overflows(function: Function, x: float) -> bool:
    """Whether a value is missing only because a term inside the formula is too large for a float."""
    return bool(np.isposinf(function.signature(np.array([x]))[0]) or np.isposinf(function.values(np.array([x]))[0]))


def undefined(name: str, x: float, value: float) -> InputError:
    fault = "undefined" if np.isnan(value) else "unbounded"
    return InputError(
        f"the {name} is {fault} near x = {x + 0:.4g}: it must be finite at every x (for a hard wall, use a set)", name
    )


def _switches(function: Function, grid: Array) -> Array:
    return switch_points(lambda _, x: np.nan_to_num(function.signature(x), posinf=-1), grid)[1]


def tabulate(function: Function, lower: float, upper: float) -> tuple[Table, Array]:
    """The table on [lower, upper], and the edges at which the function or one of two derivatives jumps."""
    grid = np.concatenate(([lower], SURVEY[(lower < SURVEY) & (upper > SURVEY)], [upper]))
    seeds = _switches(function, grid)
    size = float(np.abs(function.values(SURVEY[np.abs(SURVEY) < 2.5])).max())
    _require_bounded(function, seeds, size)
    edges, values = _refine(function, lower, upper, seeds, size)
    # Refinement closes in on any kink that the signature missed; a second try starts with an edge there.
    widths = np.concatenate(([np.inf], differences(edges), [np.inf]))
    tiny = (widths[1:-1] < 1e-5) & (widths[1:-1] <= widths[:-2]) & (widths[1:-1] < widths[2:])
    middles = np.round((edges[:-1] + edges[1:])[tiny] / 2, 12) + 0.0
    found: Array = middles[np.abs(middles[:, None] - seeds).min(axis=1, initial=np.inf) > 1e-5]
    if len(found):
        found = distinct(found, 1e-9)
        _require_bounded(function, found, size)
        edges, values = _refine(function, lower, upper, np.concatenate((seeds, found)), size)
        seeds = np.concatenate((seeds, found))
    width = differences(edges)[:, None]
    slope = (values - values[:, :1]) @ DERIVATIVE.T / width
    # A panel that closes in on a cusp is never resolved, so only its chord means anything.
    slope = np.where(width < 1e-10, slope @ WEIGHTS[:, None], slope)
    table = Table(edges, values, slope, (slope - slope[:, :1]) @ DERIVATIVE.T / width, EMPTY)
    return table, _breaks(table, seeds, size)


def require_no_spike(function: Function) -> None:
    """At zero temperature a single point, as in x == 0, counts: many projections can be put exactly on it."""
    points = _switches(function, SURVEY[np.abs(SURVEY) < 30])
    at, *sides = function.values(np.add.outer([0, -1e-12, 1e-12, -1e-9, 1e-9], points))
    rise, wider_rise = at - np.maximum(*sides[:2]), at - np.maximum(*sides[2:])
    if len(spikes := points[(rise > 1e-9 * (1 + np.abs(at))) & (rise > 0.99 * wider_rise)]):
        raise InputError(
            f"the {function.name} is better at x = {spikes[0]:g} than on both sides of it: widen or drop that point",
            function.name,
        )


def _require_bounded(function: Function, points: Array, size: float) -> None:
    for side in (-1, 1):
        far, near, nearest = (
            function.values(points + side * offset * np.maximum(np.abs(points), 1)) for offset in (1e-5, 1e-8, 1e-11)
        )
        with np.errstate(invalid="ignore"):
            growing = ~np.isfinite(nearest) | (
                (np.abs(nearest - near) > 0.9 * np.abs(near - far)) & (np.abs(near - far) > 1e-2 * size)
            )
        if growing.any():
            raise undefined(function.name, points[growing][0], nearest[growing][0])


def _refine(function: Function, lower: float, upper: float, seeds: Array, size: float) -> tuple[Array, Array]:
    outward = np.concatenate((np.arange(0, 8, 2.0), 8 * 1.5 ** np.arange(20)))
    base = np.concatenate((-outward[1:], outward))
    base = base[(lower < base) & (base < upper) & (np.abs(base[:, None] - seeds).min(axis=1, initial=1) > 0.05)]
    edges = distinct(np.concatenate(([lower, upper], base, seeds)), _NARROWEST)
    left, width = edges[:-1], differences(edges)
    lefts, tables, count = [], [], 0
    while len(left):
        magnitude = np.maximum(np.abs(left), 1)
        inset = np.minimum(_PROBE * magnitude / width, NODES[0])[:, None]
        local = np.concatenate((inset, 1 - inset, 0 * inset + [0.25, 0.5, 0.75]), axis=1)
        x = np.concatenate((nodes_of(left, width), left[:, None] + width[:, None] * local), axis=1)
        found = function.values(x)
        if not np.isfinite(found).all():
            raise undefined(function.name, x[~np.isfinite(found)][0], found[~np.isfinite(found)][0])
        values, probes = found[:, : len(NODES)], found[:, len(NODES) :]
        missed = np.abs((lagrange(local) @ values[:, :, None])[:, :, 0] - probes).max(axis=1)
        error = np.maximum(truncation(values)[0], 0.2 * missed)
        # The rounding of x itself shows as noise where the function is steep.
        noise = 2e-15 * np.abs(x).max(axis=1) * np.ptp(values, axis=1) / width
        done = (error <= _ACCURACY * (np.abs(values).max(axis=1) + size) + noise) | (width < 4 * _NARROWEST * magnitude)
        lefts.append(left[done])
        tables.append(values[done])
        count += len(left)
        if count > _MOST_PANELS:
            raise InputError(f"the {function.name} varies too quickly, or is too noisy, to integrate", function.name)
        _, left, width = subdivide(left[~done], width[~done], np.full((~done).sum(), 3))
    order = np.concatenate(lefts).argsort()
    return np.append(np.concatenate(lefts)[order], upper), np.concatenate(tables)[order]


def _breaks(table: Table, seeds: Array, size: float) -> Array:
    """The edges beside `seeds` across which the table is not smooth."""
    inner = table.edges[1:-1]
    width = differences(table.edges)
    narrower = np.minimum(width[:-1], width[1:])
    noise = 100 * _ACCURACY * (size + np.abs(table.value[1:]).max(axis=1))
    broken = narrower < 1e-9
    for values in (table.value, table.slope, table.curvature):
        _, start, end = truncation(values)
        broken |= np.abs(start[1:] - end[:-1]) > noise
        noise = noise * 100 / narrower
    return inner[broken & (np.abs(inner[:, None] - seeds).min(axis=1, initial=1) <= _NARROWEST)]
