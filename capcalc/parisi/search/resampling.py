"""A start with more levels, for a continuous part that already has several.

The best n levels sample the true γ(q) evenly in a smooth coordinate, much as Gauss nodes do. Interpolating them in
that coordinate lands close to the best path of any other size, so the ladder can skip rungs.
"""

import numpy as np

from capcalc.numerics.arrays import Array, differences
from capcalc.parisi.functional.path import Path
from capcalc.parisi.search.steering import END_CLEARANCE

_INSET = 12**-0.5  # of an end level from the end of the continuous part, in spacings
# Toward overlap 1 at zero temperature the levels follow power laws in their rank from the top, plus these offsets.
_TOP_OFFSETS = (1.55, 1.1)


def _spline(known: Array, values: Array, wanted: Array) -> Array:
    """The natural cubic spline, which goes on as a straight line. Importing scipy's would cost more than a capacity."""

    def basis(x: Array) -> Array:
        return np.column_stack((np.abs(x[:, None] - known) ** 3, np.ones(len(x)), x))

    system = np.vstack((basis(known), np.pad(basis(known)[:, -2:].T, ((0, 0), (0, 2)))))
    return basis(wanted) @ np.linalg.solve(system, np.append(values, [0, 0]))


def _coordinates(levels: int, to_end: bool) -> tuple[Array, Array]:
    """Of the levels, and of the layers above them (but for the last, unless the part reaches the end of time)."""
    rank = np.arange(levels, dtype=float)
    if not to_end:
        span = levels - 1 + 2 * _INSET
        return (rank + _INSET) / span, (rank[:-1] + 1 / 2 + _INSET) / span
    span = levels - 1 + _INSET + _TOP_OFFSETS[0]
    return -np.log((rank[::-1] + _TOP_OFFSETS[0]) / span), -np.log((rank[::-1] + _TOP_OFFSETS[1]) / span)


def _stretched(values: Array, known: Array, wanted: Array, below: float, above: float) -> Array | None:
    found = _spline(known, values, wanted)
    highest = above - END_CLEARANCE * (above - values[-1]) if above < np.inf else above
    found = np.clip(found, below + END_CLEARANCE * (values[0] - below), highest)
    return found if (differences(found) > 0).all() else None


def depths_of(point: Path, unit: float | None) -> Array:
    """Each level's −log of the share of time that is left. A path with no end has a `unit` of length in its place."""
    return np.log1p(point.times / (unit or point.remaining))


def lengths_at(depths: Array, like: Path, unit: float | None) -> Array:
    """The lengths of a path that has levels at these depths, and is as long as another."""
    depths = np.append(0, depths)
    if unit:
        return np.append(unit * np.exp(depths[:-1]) * np.expm1(differences(depths)), like.lengths[-1])
    return like.lengths.sum() * np.exp(-depths) * -np.expm1(-np.append(differences(depths), np.inf))


def resampled(point: Path, first: int, last: int, levels: int, to_end: bool, unit: float | None) -> Path | None:
    """The point with its levels first … last replaced by `levels` of them, or None if they are too irregular."""
    (old_levels, old_layers), (new_levels, new_layers) = (
        _coordinates(count, to_end) for count in (last - first + 1, levels)
    )
    depth = depths_of(point, unit)
    bounds = np.concatenate(([0], depth, [np.inf]))
    middle = _stretched(depth[first : last + 1], old_levels, new_levels, bounds[first], bounds[last + 2])
    heights = point.weights.cumsum()
    shift = heights[first]
    scaled = np.log(np.concatenate(([0], heights, [np.inf])) + shift)
    end = last + to_end
    between = _stretched(scaled[first + 1 : end + 1], old_layers, new_layers, scaled[first], scaled[end + 1])
    if middle is None or between is None:
        return None
    lengths = lengths_at(np.concatenate((depth[:first], middle, depth[last + 1 :])), point, unit)
    weights = np.diff(np.concatenate((heights[:first], np.exp(between) - shift, heights[end:])), prepend=0)
    if not to_end:
        return point.with_unknowns(lengths, weights, point.free_tail)
    # Where the last step holds as much of c + ∫μ as c does, c shrinks with that step.
    before, after = heights[-1] * point.lengths[-1], weights.sum() * lengths[-1]
    return point.with_unknowns(lengths, weights, point.free_tail * (after / before) ** min(before / point.tail, 1))
