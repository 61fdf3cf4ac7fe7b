"""The one recursion: down from a terminal function to a value, then up with the law of the walk for its derivatives.

U_{i−1} = T[s_i, m_i] U_i. A change of γ at time t adds the source U′²/2 to U there. Each source is carried down
through the kernels as one more column, and their covariances under the kernels make up the exact Hessian.
"""

import math
from typing import NamedTuple

import numpy as np

from capcalc.arrays import EMPTY, Array, Indices, differences
from capcalc.errors import ExhaustedError
from capcalc.parisi.expansion import Expansion
from capcalc.parisi.layer import CURVATURE, SLOPE, SOURCES, VALUE, Layer, Tolerance, adapt, ridges
from capcalc.parisi.path import Path
from capcalc.potentials.terminal import Terminal
from capcalc.quadrature.panels import DERIVATIVE, ORDER, Symmetry, Table, graded_edges, subdivide, with_joints
from capcalc.quadrature.resolution import Resolution

_MOST_MEMORY = 1e9  # bytes


class Start(NamedTuple):
    """The law of the walk when the path begins: weights on sorted points, whose spread is at most that of `time`."""

    points: Array
    weights: Array
    time: float = 0.0


ORIGIN = Start(np.zeros(1), np.ones(1))


class Walk(NamedTuple):
    """A recursion to run, apart from its path."""

    terminal: Terminal
    symmetry: Symmetry
    drift: tuple[float, float]  # how far the tilt can carry the walk, to the left and to the right
    start: Start = ORIGIN


class Outcome(NamedTuple):
    expansion: Expansion
    slope_variances: Array  # the growth of E U′² over each layer
    top: Table
    top_law: Array  # weights on the top's nodes, which give the mean of any function that its panels resolve
    work: int


class _Level(NamedTuple):
    edges: Array
    columns: Array
    place: Indices


def run(walk: Walk, path: Path, resolution: Resolution, scale: float) -> Outcome:
    """Expand U_{−1} around `path`, with errors small beside `scale`."""
    levels, layers, value = _descend(walk, path, resolution, scale)
    n = path.steps
    force, force_rate, slope_variances, tilt_gradient = np.empty(n + 1), np.empty(n + 1), np.empty(n + 1), np.empty(n)
    # Rows and columns follow the sources as they were made: the top level, the layer below it, the next level, …
    hessian = np.zeros((2 * n + 1, 2 * n + 1))
    law, place = walk.start.weights, None
    for index, (level, layer) in enumerate(zip(levels, layers, strict=True)):
        ascent = layer.ascend(law, place)
        law, place, own = ascent.law, level.place, 2 * (n - index)
        slope_variances[index] = ascent.slope_variance
        if index:
            tilt_gradient[index - 1] = ascent.tilt_gradient
            hessian[: own + 1, : own + 1] += path.tilts[index] * ascent.covariance[1:, 1:]
            hessian[own + 1, : own + 1] += ascent.covariance[0, 1:]
            hessian[own + 1, own + 1] += ascent.tilt_curvature
        columns = level.columns.reshape(len(law), -1)
        slope, curvature = columns[:, SLOPE], columns[:, CURVATURE]
        force[index], force_rate[index] = 2 * law @ columns[:, SOURCES + own], law @ curvature**2
        if index == n:
            hessian[0, 0] += law @ columns[:, SOURCES + 1]
        else:  # E U′ ∂_x v, for each earlier source v
            flux = ((law * slope).reshape(-1, ORDER) @ DERIVATIVE) / differences(level.edges)[:, None]
            hessian[own, :own] += flux.ravel() @ columns[:, SOURCES:-1]
            hessian[own, own] += law @ (slope * slope * curvature)
    hessian = np.where(np.tri(2 * n + 1, dtype=bool), hessian, hessian.T)
    order = np.concatenate((np.arange(2 * n, -1, -2), np.arange(2 * n - 1, 0, -2)))
    expansion = Expansion(value, force, force_rate, tilt_gradient, hessian[order][:, order])
    return Outcome(
        expansion, slope_variances, _table(levels[-1], walk.terminal.rough), law, sum(each.work for each in layers)
    )


def _descend(walk: Walk, path: Path, resolution: Resolution, scale: float) -> tuple[list[_Level], list[Layer], float]:
    terminal, start, tilts = walk.terminal, walk.start, path.tilts
    # An empty layer is given a variance too small to show in any value.
    variances = np.maximum(path.variances, 1e-13 if start.time else 1e-18)
    variances[1:] = np.maximum(variances[1:], 1e-15 * variances[:-1].cumsum())
    times = start.time + variances.cumsum()
    # Each level covers all that the kernels of the level below it can reach.
    spread = ((resolution.reach + 0.5) * np.sqrt(variances).cumsum()).tolist()
    pushes, first, last = np.minimum((tilts > 0).cumsum(), 3).tolist(), float(start.points[0]), float(start.points[-1])

    def level_at(index: int, centres: Array, widths: Array, columns_at: "Layer | None") -> _Level:
        pushed = pushes[index]
        lower, upper = walk.symmetry.domain(
            first - spread[index] + pushed * float(walk.drift[0]),
            last + spread[index] + pushed * float(walk.drift[1]),
        )
        edges = graded_edges(lower, upper, centres, widths)
        if columns_at is None:
            edges = with_joints(edges, terminal.joints)
        if math.isfinite(resolution.widest):
            parts = np.ceil(np.maximum(differences(edges) / resolution.widest, 5)).astype(np.intp)
            edges = np.append(subdivide(edges[:-1], differences(edges), parts)[1], upper)
        core = (lower, upper) if walk.symmetry.period else walk.drift if pushed else (0.0, 0.0)
        tolerance = Tolerance(
            resolution.truncation * scale,
            30 * resolution.noise * scale,
            core,
            times[index],
            tilts[index],
            columns_at is not None,
        )
        return _Level(*adapt(edges, tolerance, columns_at or (lambda x: np.array(terminal.columns(x)).T)))

    # Even an exact parabola is graded toward its joints, or the rounding of its far values would swamp the near ones.
    centres, joints = np.concatenate((terminal.centres, terminal.joints)), np.zeros(len(terminal.joints))
    at_joints = (0.1 if math.isfinite(resolution.widest) else 200) * math.sqrt(variances[-1])
    level = level_at(path.steps, centres, np.append(terminal.widths, joints + at_joints), None)
    table, sources = _table(level, terminal.rough), level.columns[:, :, SOURCES : SOURCES + 1]
    widths = np.append(terminal.widths, joints)
    levels, layers, memory = [level], [], 0
    for index in range(path.steps, -1, -1):
        variance, tilt = float(variances[index]), float(tilts[index])
        above, stored = table.unfolded(walk.symmetry, resolution.reach * math.sqrt(variance))
        precise = tilt * scale < 0.1
        layers.append(Layer(above, stored, sources.reshape(-1, sources.shape[2]), variance, tilt, resolution, precise))
        if index:
            new_centres, new_widths = ridges(above, variance, tilt)
            widths = np.hypot(widths, resolution.feature * math.sqrt(variance))
            if len(new_centres):
                centres, widths = np.append(centres, new_centres), np.append(widths, resolution.feature * new_widths)
            level = level_at(index - 1, centres, widths, layers[-1])
            table, sources = _table(level), level.columns[:, :, SOURCES:]
            levels.append(level)
            memory += layers[-1].memory + 2 * level.columns.nbytes
            if memory > _MOST_MEMORY:
                raise ExhaustedError("memory")
    value = float(start.weights @ layers[-1](start.points)[:, VALUE])
    return levels[::-1], layers[::-1], value


def _table(level: _Level, rough: Array = EMPTY) -> Table:
    columns = level.columns
    return Table(level.edges, columns[:, :, VALUE], columns[:, :, SLOPE], columns[:, :, CURVATURE], rough)
