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
from capcalc.parisi.functional.layer import CURVATURE, SLOPE, SOURCES, VALUE, Allowance, Ascent, Layer, adapt, ridges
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
_FINER_FOR_LAWS, _LAW_REACH = 3.0, 6.5  # how much finer the panels are, and within how many standard deviations
_WEAK_TILT = 0.1  # below this tilt × value, the plain log-sum would lose digits


class Walk(NamedTuple):
    """A recursion to run, apart from its path."""

    terminal: Terminal
    symmetry: Symmetry
    drift: tuple[float, float]  # how far the tilt can carry the walk, to the left and to the right
    start: Start = ORIGIN
    far_drift: tuple[float, float] = (0, 0)  # the same for a walk from the end of the range, if u keeps steepening


class _Level(NamedTuple):
    panels: Panels
    columns: Array
    place: Indices


class Outcome(NamedTuple):
    expansion: Expansion
    slope_variances: Array  # the growth of E U′² over each layer
    levels: list[Panels]  # U, from the bottom up
    laws: list[Array]  # weights on each level's nodes, which give the mean of any function that its panels resolve
    work: int

    @property
    def top(self) -> Panels:
        return self.levels[-1]

    @property
    def top_law(self) -> Array:
        return self.laws[-1]


class _Descent(NamedTuple):
    levels: list[_Level]
    layers: list[Layer]
    value: float
    start_weights: Array


def recurse(walk: Walk, path: Path, resolution: Resolution, scale: float) -> Outcome:
    """Expand U_{−1} around `path`, with errors small beside `scale`."""
    levels, layers, value, law = _descend(walk, path, resolution, scale)
    n = path.steps
    ascents, place = [], None
    for level, layer in zip(levels, layers, strict=True):
        ascents.append(layer.ascend(law, place))
        law, place = ascents[-1].law, level.place
    laws, columns = [each.law for each in ascents], [each.columns.reshape(-1, each.columns.shape[2]) for each in levels]
    curvatures = [each[:, CURVATURE] for each in columns]
    own_sources = [*(each[:, -1] for each in columns[:-1]), columns[-1][:, SOURCES]]
    expansion = Expansion(
        value,
        2 * np.array(list(map(np.dot, laws, own_sources))),
        np.array([(law * each) @ each for law, each in zip(laws, curvatures, strict=True)]),
        np.array([each.tilt_gradient for each in ascents[1:]]),
        _hessian(levels, ascents, path) if resolution.has_hessian else np.zeros((2 * n + 1, 2 * n + 1)),
    )
    slope_variances, work = np.array([each.slope_variance for each in ascents]), sum(each.work for each in layers)
    return Outcome(expansion, slope_variances, [each.panels for each in levels], laws, work)


def _hessian(levels: list[_Level], ascents: list[Ascent], path: Path) -> Array:
    n = path.steps
    # Rows and columns follow the sources as they were made: the top level, the layer below it, the next level, …
    hessian = np.zeros((2 * n + 1, 2 * n + 1))
    for index, (level, ascent) in enumerate(zip(levels, ascents, strict=True)):
        own, columns = 2 * (n - index), level.columns.reshape(len(ascent.law), -1)
        if index:
            hessian[: own + 1, : own + 1] += path.tilts[index] * ascent.covariance[1:, 1:]
            hessian[own + 1, : own + 1] += ascent.covariance[0, 1:]
            hessian[own + 1, own + 1] += ascent.tilt_curvature
        if index == n:
            hessian[0, 0] += ascent.law @ columns[:, SOURCES + 1]
        else:  # E U′ ∂_x v, for each earlier source v
            weighted = ascent.law * columns[:, SLOPE]
            flux = (weighted.reshape(-1, ORDER) @ DERIVATIVE) / differences(level.panels.edges)[:, None]
            hessian[own, :own] += flux.ravel() @ columns[:, SOURCES:-1]
            hessian[own, own] += (weighted * columns[:, SLOPE]) @ columns[:, CURVATURE]
    order = np.concatenate((np.arange(2 * n, -1, -2), np.arange(2 * n - 1, 0, -2)))
    return np.where(np.tri(2 * n + 1, dtype=bool), hessian, hessian.T)[order][:, order]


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
        edges = graded_edges(lower, upper, centres, widths, _FINER_FOR_LAWS if resolution.is_for_law else 1)
        if layer is None:
            edges = with_joints(edges, walk.terminal.joints)
        if resolution.is_for_law:
            reach = _LAW_REACH * math.sqrt(self._times[index])
            edges = _capped(edges, first + left - reach, last + right + reach, resolution.widest)
        allowance = Allowance(
            resolution.truncation * self._scale,
            _SQUARED_ERROR * resolution.noise * self._scale,
            (lower, upper) if walk.symmetry.period else walk.drift if pushed else (0, 0),
            self._times[index],
            self._tilts[index],
            layer is not None,
        )
        edges, columns, place = adapt(edges, allowance, layer or (lambda x: np.array(walk.terminal.columns(x)).T))
        function = columns[:, :, VALUE], columns[:, :, SLOPE], columns[:, :, CURVATURE]
        return _Level(Panels(edges, *function, EMPTY if layer else walk.terminal.rough), columns, place)


def _capped(edges: Array, lower: float, upper: float, widest: float) -> Array:
    """No panel between `lower` and `upper` is wider than `widest`."""
    parts = np.ceil(differences(edges) / widest).astype(np.intp)
    parts[(edges[1:] <= lower) | (edges[:-1] >= upper)] = 1
    return np.append(subdivide(edges[:-1], differences(edges), parts)[1], edges[-1])


def _descend(walk: Walk, path: Path, resolution: Resolution, scale: float) -> _Descent:
    terminal, mesher = walk.terminal, _Mesher(walk, path, resolution, scale)
    # Even an exact parabola is graded toward its joints, or the rounding of its far values would swamp the near ones.
    centres, joints = np.concatenate((terminal.centres, terminal.joints)), np.zeros(len(terminal.joints))
    at_joints = (_AT_JOINTS_FOR_LAWS if resolution.is_for_law else _AT_JOINTS) * math.sqrt(mesher.variances[-1])
    level = mesher.level(path.steps, centres, np.concatenate((terminal.widths, joints + at_joints)), None)
    panels, sources = level.panels, level.columns[:, :, SOURCES : SOURCES + 1]
    widths = np.concatenate((terminal.widths, joints))
    levels, layers, memory = [level], [], 0
    for index in range(path.steps, -1, -1):
        variance, tilt = float(mesher.variances[index]), float(path.tilts[index])
        above, stored = panels.unfolded(walk.symmetry, resolution.reach * math.sqrt(variance))
        carried = sources.reshape(-1, sources.shape[2])[:, : None if resolution.has_hessian else 0]
        layers.append(Layer(above, stored, carried, variance, tilt, resolution, tilt * scale < _WEAK_TILT))
        widths = np.hypot(widths, resolution.feature * math.sqrt(variance))
        if index:
            new_centres, new_widths = ridges(above, variance, tilt)
            if len(new_centres):
                centres, widths = np.append(centres, new_centres), np.append(widths, resolution.feature * new_widths)
            level = mesher.level(index - 1, centres, widths, layers[-1])
            panels, sources = level.panels, level.columns[:, :, SOURCES:]
            levels.append(level)
            memory += layers[-1].memory + 2 * level.columns.nbytes
            if memory > _MOST_MEMORY:
                raise ExhaustedError("memory")
    points, weights = walk.start.rule(centres, widths)
    return _Descent(levels[::-1], layers[::-1], float(weights @ layers[-1](points)[:, VALUE]), weights)
