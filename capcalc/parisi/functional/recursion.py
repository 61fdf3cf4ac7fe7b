"""The one recursion: down from a terminal function to a value, then up with the law of the walk for its derivatives.

U_{i−1} = T[s_i, m_i] U_i. A change of γ at time t adds the source U′²/2 to U there. Each source is carried down
through the kernels as one more column, and their covariances under the kernels make up the exact Hessian.
"""

import math
from typing import NamedTuple

import numpy as np

from capcalc.basics.errors import ExhaustedError
from capcalc.numerics.arrays import EMPTY, Array, Indices, differences
from capcalc.parisi.functional.expansion import Expansion
from capcalc.parisi.functional.layer import CURVATURE, SLOPE, SOURCES, VALUE, Allowance, Layer, adapt, ridges
from capcalc.parisi.functional.path import Path
from capcalc.potentials.start import ORIGIN, Start
from capcalc.potentials.terminal import Terminal
from capcalc.quadrature.panels import DERIVATIVE, ORDER, Panels, Symmetry, graded_edges, subdivide, with_joints
from capcalc.quadrature.resolution import Resolution

_MOST_MEMORY = 1e9  # bytes
_EMPTY, _EMPTY_AFTER_START, _EMPTY_SHARE = 1e-18, 1e-13, 1e-15  # variances too small to show in any value
_OVERHANG = 0.5  # standard deviations by which a level reaches past the kernels below it
_MOST_PUSHES = 3  # how many tilted layers may each carry the walk by the whole drift
_SQUARED_ERROR = 30  # in units of the noise
_AT_JOINTS, _AT_JOINTS_FOR_LAWS = 200, 0.1  # the panels beside a joint, in standard deviations of the top layer
_FEWEST_PARTS = 5  # of a panel, when the law of the walk is wanted
_WEAK_TILT = 0.1  # below this tilt × value, the plain log-sum would lose digits


class Walk(NamedTuple):
    """A recursion to run, apart from its path."""

    terminal: Terminal
    symmetry: Symmetry
    drift: tuple[float, float]  # how far the tilt can carry the walk, to the left and to the right
    start: Start = ORIGIN
    far_drift: tuple[float, float] = (0, 0)  # the same for a walk from the end of the range, if u keeps steepening


class Outcome(NamedTuple):
    expansion: Expansion
    slope_variances: Array  # the growth of E U′² over each layer
    top: Panels
    top_law: Array  # weights on the top's nodes, which give the mean of any function that its panels resolve
    work: int


class _Level(NamedTuple):
    edges: Array
    columns: Array
    place: Indices


class _Descent(NamedTuple):
    levels: list[_Level]
    layers: list[Layer]
    value: float
    start_weights: Array


def recurse(walk: Walk, path: Path, resolution: Resolution, scale: float) -> Outcome:
    """Expand U_{−1} around `path`, with errors small beside `scale`."""
    levels, layers, value, law = _descend(walk, path, resolution, scale)
    n = path.steps
    force, force_rate, slope_variances, tilt_gradient = np.empty(n + 1), np.empty(n + 1), np.empty(n + 1), np.empty(n)
    # Rows and columns follow the sources as they were made: the top level, the layer below it, the next level, …
    hessian = np.zeros((2 * n + 1, 2 * n + 1))
    place = None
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
        expansion, slope_variances, _panels(levels[-1], walk.terminal.rough), law, sum(each.work for each in layers)
    )


class _Mesher:
    """Lays out the panels of each level, from the top down."""

    def __init__(self, walk: Walk, path: Path, resolution: Resolution, scale: float) -> None:
        self._walk, self._tilts, self._resolution, self._scale = walk, path.tilts, resolution, scale
        self.variances = variances = np.maximum(path.variances, _EMPTY_AFTER_START if walk.start.time else _EMPTY)
        variances[1:] = np.maximum(variances[1:], _EMPTY_SHARE * variances[:-1].cumsum())
        self._times = walk.start.time + variances.cumsum()
        # Each level covers all that the kernels of the level below it can reach.
        self._spread = ((resolution.reach + _OVERHANG) * np.sqrt(variances).cumsum()).tolist()
        self._shares = ((path.tilts * variances).cumsum() / path.freedom).tolist()  # of the drift, at a steady pace
        self._pushes = np.minimum((path.tilts > 0).cumsum(), _MOST_PUSHES).tolist()

    def level(self, index: int, centres: Array, widths: Array, layer: Layer | None) -> _Level:
        """The level below a layer; with none, the top."""
        walk, resolution, pushed = self._walk, self._resolution, self._pushes[index]
        (first, last), spread = walk.start.span, self._spread[index]
        left, right = (
            self._shares[index] * far if far else pushed * float(near)
            for near, far in zip(walk.drift, walk.far_drift, strict=True)
        )
        lower, upper = walk.symmetry.domain(first - spread + left, last + spread + right)
        edges = graded_edges(lower, upper, centres, widths)
        if layer is None:
            edges = with_joints(edges, walk.terminal.joints)
        if math.isfinite(resolution.widest):
            parts = np.ceil(np.maximum(differences(edges) / resolution.widest, _FEWEST_PARTS)).astype(np.intp)
            edges = np.append(subdivide(edges[:-1], differences(edges), parts)[1], upper)
        allowance = Allowance(
            resolution.truncation * self._scale,
            _SQUARED_ERROR * resolution.noise * self._scale,
            (lower, upper) if walk.symmetry.period else walk.drift if pushed else (0, 0),
            self._times[index],
            self._tilts[index],
            layer is not None,
        )
        return _Level(*adapt(edges, allowance, layer or (lambda x: np.array(walk.terminal.columns(x)).T)))


def _descend(walk: Walk, path: Path, resolution: Resolution, scale: float) -> _Descent:
    terminal, mesher = walk.terminal, _Mesher(walk, path, resolution, scale)
    # Even an exact parabola is graded toward its joints, or the rounding of its far values would swamp the near ones.
    centres, joints = np.concatenate((terminal.centres, terminal.joints)), np.zeros(len(terminal.joints))
    at_joints = (_AT_JOINTS_FOR_LAWS if math.isfinite(resolution.widest) else _AT_JOINTS) * mesher.variances[-1] ** (
        1 / 2
    )
    level = mesher.level(path.steps, centres, np.concatenate((terminal.widths, joints + at_joints)), None)
    panels, sources = _panels(level, terminal.rough), level.columns[:, :, SOURCES : SOURCES + 1]
    widths = np.concatenate((terminal.widths, joints))
    levels, layers, memory = [level], [], 0
    for index in range(path.steps, -1, -1):
        variance, tilt = float(mesher.variances[index]), float(path.tilts[index])
        above, stored = panels.unfolded(walk.symmetry, resolution.reach * math.sqrt(variance))
        precise = tilt * scale < _WEAK_TILT
        layers.append(Layer(above, stored, sources.reshape(-1, sources.shape[2]), variance, tilt, resolution, precise))
        widths = np.hypot(widths, resolution.feature * math.sqrt(variance))
        if index:
            new_centres, new_widths = ridges(above, variance, tilt)
            if len(new_centres):
                centres, widths = np.append(centres, new_centres), np.append(widths, resolution.feature * new_widths)
            level = mesher.level(index - 1, centres, widths, layers[-1])
            panels, sources = _panels(level), level.columns[:, :, SOURCES:]
            levels.append(level)
            memory += layers[-1].memory + 2 * level.columns.nbytes
            if memory > _MOST_MEMORY:
                raise ExhaustedError("memory")
    points, weights = walk.start.rule(centres, widths)
    return _Descent(levels[::-1], layers[::-1], float(weights @ layers[-1](points)[:, VALUE]), weights)


def _panels(level: _Level, rough: Array = EMPTY) -> Panels:
    columns = level.columns
    return Panels(level.edges, columns[:, :, VALUE], columns[:, :, SLOPE], columns[:, :, CURVATURE], rough)
