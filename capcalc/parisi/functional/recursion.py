"""The one recursion: down from a terminal function to a value, then up with the law of the walk for its derivatives.

U_{i−1} = T[s_i, m_i] U_i. A change of γ at time t adds the source U′²/2 to U there. Each source is carried down
through the kernels as one more column, and their covariances under the kernels make up the exact Hessian.
"""

import math
from typing import NamedTuple

import numpy as np

from capcalc.basics.errors import ExhaustedError
from capcalc.numerics.arrays import Array
from capcalc.parisi.functional.expansion import Expansion
from capcalc.parisi.functional.layer import (
    SOURCES,
    Ascent,
    LatticeLayer,
    Layer,
    PanelLayer,
    PanelsNeededError,
    Transform,
)
from capcalc.parisi.functional.mesher import Level, Mesher
from capcalc.parisi.functional.path import Path
from capcalc.parisi.functional.walk import Course, Walk
from capcalc.quadrature.lattice import Lattice
from capcalc.quadrature.panels import CURVATURE, VALUE, Panels
from capcalc.quadrature.resolution import Resolution

_MOST_MEMORY = 1e9  # bytes
_WEAK_TILT = 0.1  # below this tilt × value, the plain log-sum would lose digits
_NARROW_KERNEL = 0.1  # in a narrower one the rounding of the nodes' places loses more of them


class Outcome(NamedTuple):
    expansion: Expansion
    slope_variances: Array  # the growth of E U′² over each layer
    levels: list[Panels | Lattice]  # U, from the bottom up
    laws: list[Array]  # weights on each level's nodes, which give the mean of any function that it resolves
    work: int

    @property
    def top(self) -> Panels | Lattice:
        return self.levels[-1]

    def panels(self, level: int = -1) -> Panels:
        """Of a recursion whose resolution was `on_panels`."""
        found = self.levels[level]
        assert isinstance(found, Panels)
        return found

    @property
    def top_law(self) -> Array:
        return self.laws[-1]


class _Descent(NamedTuple):
    levels: list[Level]
    layers: list[Layer]
    sources: list[int]  # for each column that is carried, its place in the Hessian
    value: float
    start_weights: Array


def recurse(walk: Walk, path: Path, resolution: Resolution, scale: float) -> Outcome:
    """Expand U_{−1} around `path`, with errors small beside `scale`."""
    try:
        levels, layers, sources, value, law = _descend(walk, path, resolution, scale)
    except PanelsNeededError:
        return recurse(walk, path, resolution.on_panels, scale)
    ascents, tables, forces, rates, place = [], [], [], [], None
    for level, layer in zip(levels, layers, strict=True):
        ascents.append(layer.ascend(law, place))
        law, place = ascents[-1].law, level.place
        tables.append(table := level.mesh.columns.reshape(len(law), -1))
        forces.append(2 * law.dot(table[:, SOURCES if level is levels[-1] else -1]))
        rates.append(law.dot(table[:, CURVATURE] ** 2))
    laws, tilt_gradient, slope_variances, *_ = zip(*ascents, strict=True)
    hessian = np.zeros((2 * path.steps + 1,) * 2)
    if resolution.has_hessian:
        hessian[np.array(sources)[:, None], sources] = _hessian(tables, layers, ascents, path, len(sources))
    expansion = Expansion(value, np.array(forces), np.array(rates), np.array(tilt_gradient[1:]), hessian)
    work = sum(each.work for each in layers)
    return Outcome(expansion, np.array(slope_variances), [each.mesh for each in levels], list(laws), work)


def _hessian(tables: list[Array], layers: list[Layer], ascents: list[Ascent], path: Path, size: int) -> Array:
    """Rows and columns follow the sources as they were made: the top level, the layer below it, the next level, …"""
    hessian = np.zeros((size, size))
    hessian[0, 0] = ascents[-1].law.dot(tables[-1][:, SOURCES + 1])
    for index, (table, ascent, tilt) in enumerate(zip(tables, ascents, path.tilts.tolist(), strict=True)):
        carried = len(ascent.covariance) - 1 if index else size
        if index:
            hessian[:carried, :carried] += tilt * ascent.covariance[1:, 1:]
            hessian[carried, :carried] += ascent.covariance[0, 1:]
            hessian[carried, carried] += ascent.tilt_curvature
        own = table.shape[1] - SOURCES - 1  # the level's own source, which the layer below may not have carried
        if index < path.steps and own < carried:  # E U′ ∂v/∂x, for each earlier source v
            hessian[own, :own] += layers[index].flux(ascent.law) @ table[:, SOURCES:-1]
            hessian[own, own] += ascent.law.dot(2 * table[:, -1] * table[:, CURVATURE])
    rank = np.arange(size)
    return np.where(rank[:, None] >= rank, hessian, hessian.T)


def _descend(walk: Walk, path: Path, resolution: Resolution, scale: float) -> _Descent:
    course, n = Course(walk, path, resolution), path.steps
    mesher = Mesher(walk, course, resolution, scale)
    levels, layers, sources, memory = [level := mesher.top()], list[Layer](), [n], 0
    for index in range(n, -1, -1):
        tilt, has_covariance = course.tilts[index], resolution.has_hessian and index > 0
        columns = SOURCES + len(sources) * has_covariance
        is_weak = tilt * scale * min(math.sqrt(course.variances[index]) / _NARROW_KERNEL, 1) < _WEAK_TILT
        transform = Transform(course.variances[index], tilt, is_weak, columns, has_covariance)
        if isinstance(level.mesh, Lattice):
            layers.append(LatticeLayer(level.mesh, transform))
        else:
            layers.append(PanelLayer(level.mesh, walk.symmetry, transform, resolution))
        if index:
            levels.append(level := mesher.below(level, layers[-1], index - 1))
            sources += [n + index, index - 1] if walk.moves_probes or path.weights[index - 1] else [n + index]
            memory += layers[-1].memory + 2 * level.mesh.columns.nbytes
            if memory > _MOST_MEMORY:
                raise ExhaustedError("memory")
    points, weights = mesher.start()
    return _Descent(levels[::-1], layers[::-1], sources, float(weights.dot(layers[-1](points)[:, VALUE])), weights)
