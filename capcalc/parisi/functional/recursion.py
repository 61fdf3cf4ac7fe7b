"""The one recursion: down from a terminal function to a value, then up with the law of the walk for its derivatives.

U_{i−1} = T[s_i, m_i] U_i. A change of γ at time t adds the source U′²/2 to U there. Each source is carried down
through the kernels as one more column, and their covariances under the kernels make up the exact Hessian.
"""

import math
from itertools import accumulate
from operator import mul
from typing import NamedTuple

import numpy as np

from capcalc.basics.errors import ExhaustedError
from capcalc.numerics.arrays import Array, Indices, differences
from capcalc.parisi.functional.expansion import Expansion
from capcalc.parisi.functional.layer import SOURCES, Allowance, Ascent, Layer, adapt, ridges
from capcalc.parisi.functional.path import Path
from capcalc.potentials.start import ORIGIN, Start
from capcalc.potentials.terminal import Terminal
from capcalc.quadrature.panels import DERIVATIVE, ORDER, VALUE, Panels, Symmetry, graded_edges, subdivide, with_joints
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
    moves_probes: bool = False  # whether the Hessian is needed in the times of the levels of weight 0


class _Level(NamedTuple):
    panels: Panels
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
    sources: list[int]  # for each column that is carried, its place in the Hessian
    value: float
    start_weights: Array


def recurse(walk: Walk, path: Path, resolution: Resolution, scale: float) -> Outcome:
    """Expand U_{−1} around `path`, with errors small beside `scale`."""
    levels, layers, sources, value, law = _descend(walk, path, resolution, scale)
    ascents, forces, rates, place = [], [], [], None
    for level, layer in zip(levels, layers, strict=True):
        ascents.append(layer.ascend(law, place, level.panels.nodes.size))
        law, place, curvature = ascents[-1].law, level.place, level.panels.curvature.ravel()
        forces.append(2 * law.dot(level.panels.columns[:, :, SOURCES if level is levels[-1] else -1].ravel()))
        rates.append(law.dot(curvature * curvature))
    laws, _, tilt_gradient, _, slope_variances = zip(*ascents, strict=True)
    panels, hessian = [each.panels for each in levels], np.zeros((2 * path.steps + 1,) * 2)
    if resolution.has_hessian:
        hessian[np.array(sources)[:, None], sources] = _hessian(panels, ascents, path, len(sources))
    expansion = Expansion(value, np.array(forces), np.array(rates), np.array(tilt_gradient[1:]), hessian)
    return Outcome(expansion, np.array(slope_variances), panels, list(laws), sum(each.work for each in layers))


def _hessian(levels: list[Panels], ascents: list[Ascent], path: Path, size: int) -> Array:
    """Rows and columns follow the sources as they were made: the top level, the layer below it, the next level, …"""
    hessian = np.zeros((size, size))
    hessian[0, 0] = ascents[-1].law.dot(levels[-1].columns[:, :, SOURCES + 1].ravel())
    for index, (level, ascent, tilt) in enumerate(zip(levels, ascents, path.tilts.tolist(), strict=True)):
        carried = len(ascent.covariance) - 1 if index else size
        if index:
            hessian[:carried, :carried] += tilt * ascent.covariance[1:, 1:]
            hessian[carried, :carried] += ascent.covariance[0, 1:]
            hessian[carried, carried] += ascent.tilt_curvature
        own = level.columns.shape[2] - SOURCES - 1
        if index < path.steps and own < carried:  # E U′ ∂_x v, for each earlier source v
            weighted = ascent.law.reshape(-1, ORDER) * level.slope
            flux = weighted.dot(DERIVATIVE) / differences(level.edges)[:, None]
            hessian[own, :own] += flux.ravel() @ level.columns.reshape(flux.size, -1)[:, SOURCES:-1]
            hessian[own, own] += np.vdot(weighted * level.slope, level.curvature)
    rank = np.arange(size)
    return np.where(rank[:, None] >= rank, hessian, hessian.T)


class _Mesher:
    """Lays out the panels of each level, from the top down."""

    def __init__(self, walk: Walk, path: Path, resolution: Resolution, scale: float) -> None:
        self._walk, self._resolution, self._scale = walk, resolution, scale
        # There are few levels, so plain floats are several times faster than arrays.
        self.tilts: list[float] = path.tilts.tolist()
        variances = np.maximum(path.variances, _EMPTY_AFTER_START if walk.start.time else _EMPTY).tolist()
        self.variances: list[float] = [
            max(each, _EMPTY_SHARE * (total - each))
            for each, total in zip(variances, accumulate(variances), strict=True)
        ]
        self._times = [walk.start.time + each for each in accumulate(self.variances)]
        # Each level covers all that the kernels of the level below it can reach.
        self._spread = [(resolution.reach + _OVERHANG) * each for each in accumulate(map(math.sqrt, self.variances))]
        # Of the drift, at a steady pace.
        self._shares = [each / path.freedom for each in accumulate(map(mul, self.tilts, self.variances))]
        self._pushes = [min(each, _MOST_PUSHES) for each in accumulate(each > 0 for each in self.tilts)]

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
            self.tilts[index],
            layer is not None,
        )
        if layer:
            return _Level(*adapt(edges, allowance, layer))
        panels, place = adapt(edges, allowance, lambda x: walk.terminal.columns(x).stacked)
        return _Level(panels._replace(rough=walk.terminal.rough), place)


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
    widths, n = np.concatenate((terminal.widths, joints)), path.steps
    levels, layers, sources, memory = [level], [], [n], 0
    for index in range(n, -1, -1):
        variance, tilt = mesher.variances[index], mesher.tilts[index]
        count = SOURCES + len(sources) * (resolution.has_hessian and index > 0)
        above, stored = level.panels.unfolded(walk.symmetry, resolution.reach * math.sqrt(variance), count)
        layers.append(Layer(above, stored, variance, tilt, resolution, tilt * scale < _WEAK_TILT))
        widths = np.hypot(widths, resolution.feature * math.sqrt(variance))
        if index:
            new_centres, new_widths = ridges(above, variance, tilt)
            if len(new_centres):
                centres, widths = np.append(centres, new_centres), np.append(widths, resolution.feature * new_widths)
            levels.append(level := mesher.level(index - 1, centres, widths, layers[-1]))
            sources += [n + index, index - 1][: 1 + bool(walk.moves_probes or path.weights[index - 1])]
            memory += layers[-1].memory + 2 * level.panels.columns.nbytes
            if memory > _MOST_MEMORY:
                raise ExhaustedError("memory")
    points, weights = walk.start.rule(centres, widths)
    return _Descent(levels[::-1], layers[::-1], sources, float(weights.dot(layers[-1](points)[:, VALUE])), weights)
