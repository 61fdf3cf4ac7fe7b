"""Shapes to start from: that of a rung of the ladder, one that is cut off deeper, and one with a new gap."""

import math
from dataclasses import replace
from itertools import chain

import numpy as np

from capcalc.numerics.arrays import Array
from capcalc.parisi.limit.shape import Part, Shape, across
from capcalc.parisi.objective import Iterate
from capcalc.parisi.search.first_order import Scan
from capcalc.parisi.search.resampling import depths_of

_FEWEST_NODES, _NODES_PER_ROOT = 4, 3.6  # for a continuum, and per square root of its span
_OVERHANG = 0.03  # of a continuum past its outermost level, in spacings
_LONE_SPAN, _LONE_RISE = 0.3, 0.1  # for a level that has not split yet: in depth, and as a share of its weight
_BOUNDARY = 2.0  # the depth over which a cut bends the path below it
# Where the marginal height is a parabola that falls from an end, the gap is so many times as wide as that fall,
# and lies this share of the fall above its bottom.
_GAP_WIDTH, _GAP_HEIGHT = 5 / 3, 1 / 6
_SHIFT = 2.0  # of a continuum that starts from height 0, in units of its height at depth 1
_NO_FORCE, _NEARLY_ZERO = 1e-10, 1e-6
_RESOLVED, _GROWTH, _MOST_NODES = 1e-4, 1.3, 36
_LEAST_DRAWN, _MOST_SKEW = 1.3, 0.85
_ALONG = across(400)


def _continuum(lower: float, upper: float, depths: Array, heights: Array, above: float, least_order: int = 0) -> Part:
    """Through these heights."""
    order = math.ceil(_FEWEST_NODES + _NODES_PER_ROOT * math.sqrt(upper - lower))
    shift = 0 if lower else _SHIFT * float(np.interp(min(upper, 1), depths, heights))
    part = Part(lower, above, upper - lower, np.zeros(max(order, least_order)), shift)
    return part._replace(profile=np.interp(part.centres, depths, np.log(heights + part.shift)))


def _around(depths: Array, heights: Array, before: Part, is_from_zero: bool, nodes_a_level: int) -> Part:
    """The continuum that these levels sample."""
    below, floor = before.above, before.upper
    if len(depths) == 1:
        reach, rise = min(_LONE_SPAN, depths[0] - floor or math.inf) / 2, _LONE_RISE * (heights[0] - below)
        ends = np.array([0 if is_from_zero else depths[0] - reach, depths[0] + reach])
        return _continuum(ends[0], ends[1], ends, (below + heights[0]) / 2 + np.array([-rise, rise]), heights[0])
    first, last = _OVERHANG * np.diff(depths)[[0, -1]]
    lower = 0 if is_from_zero else max(depths[0] - first, (floor + depths[0]) / 2)
    middles, known = (depths[1:] + depths[:-1]) / 2, heights[:-1]
    # At the ends each height is shared with the atom there.
    start = (known[0] + max(below, known[0] ** 2 / heights[1])) / 2 if lower else 0
    end = math.sqrt(known[-1] * min(heights[-1], known[-1] ** 2 / heights[max(len(known) - 2, 0)]))
    places = np.concatenate(([lower], middles, [depths[-1] + last]))
    least_order = min(nodes_a_level * len(depths), _MOST_NODES)
    return _continuum(lower, places[-1], places, np.concatenate(([start], known, [end])), heights[-1], least_order)


def _is_symmetric(at: Iterate) -> bool:
    """Whether no force acts at overlap 0, so that a continuum can begin there."""
    point = replace(at.point, lengths=np.append(0, at.point.lengths), weights=np.append(0, at.point.weights))
    forces = at.objective.evaluate(point, at.resolution.without_hessian).rest.force
    return bool(forces[0] < _NO_FORCE * forces[-1])


def stepped_shape(at: Iterate) -> Shape:
    parts = map(Part, depths_of(at.point, at.cost.depth_unit).tolist(), at.point.weights.cumsum().tolist())
    return Shape(tuple(parts), at.point, at.cost.depth_unit, not at.path.tail)


def first_shape(scan: Scan, nodes_a_level: int = 0) -> Shape:
    """The first-order test tells which levels sample one continuum."""
    at, point = scan.at, scan.at.point
    depths, heights = depths_of(point, at.cost.depth_unit), point.weights.cumsum()
    labels, splits = scan.regions[scan.real], scan.unstable[scan.real]
    reaches_end = bool(point.end_levels and labels[-1] == scan.regions[-1] and splits[-1])
    if depths[0] < _NEARLY_ZERO and _is_symmetric(at):
        depths[0] = 0
    parts = [Part(0, 0)]
    for own in (labels == label for label in np.unique(labels)):
        if splits[own].any():
            is_from_zero = not labels[own].any() and _is_symmetric(at)
            parts.append(_around(depths[own], heights[own], parts[-1], is_from_zero, nodes_a_level))
        else:
            parts += map(Part, depths[own].tolist(), heights[own].tolist())
    return replace(stepped_shape(at), parts=tuple(parts[1:]), reaches_end=reaches_end)


def deepened(shape: Shape, extra: float, is_scale_free: bool) -> Shape:
    """The power law just below the old cut goes on to a new one."""
    *others, part = shape.parts
    depths, heights = part.depths(_ALONG), part.heights(_ALONG)
    bend = int(depths.searchsorted(part.upper - min(_BOUNDARY, part.span / 2)))
    power = math.log(heights[bend + 1] / heights[bend]) / (depths[bend + 1] - depths[bend])
    rise = math.exp(extra * min(max(power, 0), 1))
    depths[bend:], heights[bend:] = depths[bend:] + extra, heights[bend:] * rise
    found = replace(shape, parts=(*others, _continuum(part.lower, depths[-1], depths, heights, part.above * rise)))
    if not is_scale_free:
        return found
    # Where the last layer holds as much of c + ∫μ as c does, c shrinks with it. But it is held at 1.
    factor = (math.exp(extra) / rise) ** min(shape.last_share, 1)
    return replace(found, parts=tuple(each.scaled(factor) for each in found.parts))


def resolved(part: Part) -> Part:
    """If its series decays slowly, there is a singularity near one end. More nodes are then drawn toward that."""
    if part.truncation < _RESOLVED:
        return part
    last = part.series[-part.order // 3 :]
    decay = min(part.truncation, 1 / 2) ** (1 / part.order)
    skew = max(1 - math.sqrt(decay + 1 / decay - 2) * _LEAST_DRAWN, 0) * np.sign(last[1:] @ last[:-1])
    finer = part._replace(skew=float(np.clip((part.skew + skew) / (1 + part.skew * skew), -_MOST_SKEW, _MOST_SKEW)))
    x = across(2 * min(math.ceil(_GROWTH * part.order), _MOST_NODES))[1::2]
    return finer._replace(profile=np.log(part.heights(part.places(finer.depths(x))) + part.shift))


def with_gaps(shape: Shape) -> Shape:
    """Where the marginal height falls, a gap opens. That is a sign, and depends on no tolerance."""
    parts = (_split(part, shape.is_cut(index)) if part.order else [part] for index, part in enumerate(shape.parts))
    return replace(shape, parts=tuple(chain.from_iterable(parts)))


def _split(part: Part, is_cut: bool) -> list[Part]:
    depths, heights = part.depths(_ALONG), np.maximum(part.heights(_ALONG), 0)
    falls = (np.diff(heights) < 0) & (depths[1:] <= part.upper - is_cut * _BOUNDARY)
    if not falls.any():
        return [part]
    first = int(falls.argmax())
    last = first + int(np.append(falls[first:], False).argmin())
    (start, end), (high, low) = depths[[first, last]], heights[[first, last]]
    if first == 0:
        lower, upper, height = start, start + _GAP_WIDTH * (end - start), low + _GAP_HEIGHT * (high - low)
    elif end == depths[-1]:
        lower, upper, height = end - _GAP_WIDTH * (end - start), end, high - _GAP_HEIGHT * (high - low)
    else:
        overhang = (_GAP_WIDTH - 1) * (end - start) / 2
        lower, upper, height = start - overhang, end + overhang, (high + low) / 2
    top = part.upper
    return [
        _continuum(part.lower, lower, depths, heights, height) if lower > part.lower else Part(part.lower, height),
        _continuum(upper, top, depths, heights, part.above) if upper < top else Part(top, part.above),
    ]
