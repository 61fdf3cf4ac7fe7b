"""Where the nodes of each level lie: on graded panels near the top, and on lattices once those are small."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from capcalc.numerics.arrays import TINY, Array, Indices, differences, largest
from capcalc.parisi.functional.layer import Layer, PanelLayer, PanelsNeededError
from capcalc.parisi.functional.refinement import Allowance, adapt, ridges
from capcalc.parisi.functional.walk import Course, Span, Walk
from capcalc.quadrature.lattice import Lattice
from capcalc.quadrature.panels import CURVATURE, SLOPE, VALUE, Panels, graded_edges, subdivide, with_joints
from capcalc.quadrature.resolution import Resolution

_SQUARED_ERROR = 30  # in units of the noise
_AT_JOINTS, _AT_JOINTS_FOR_LAWS = 200, 0.1  # the panels beside a joint, in standard deviations of the top layer
_FINER_FOR_LAWS = 3.0
_RIDGE = 3.2  # a ridge of curvature k, kept up by the tilt m, is like a feature of variance 1/(this m k)

_FEATURE = 1.5  # a feature needs this many times the nodes that a Gaussian of its width does
_RIPPLE = 1.3  # that a lattice may have, in square roots of the noise
_FEWEST_NODES = 48  # fewer would save no time
_SMALL_LATTICE, _LARGEST_LATTICE = 200, 600  # nodes: up to the first it is quicker than panels
_FAINT = 1e-15  # below this tilt × variance × noise, a lattice would lose the derivative in the tilt
_STEEPEST = 640.0  # the most that tilt × U may vary over a lattice, so that its exponential is a normal float
_FINER_LATTICE, _FINER_PER_DECADE = 0.85, 0.8  # the next spacing, after one that fails by so many decades

_Columns = Callable[[Array], Array]


class Level(NamedTuple):
    mesh: Panels | Lattice
    place: Indices | None = None  # of its panels, as `adapt` returned it


class Mesher:
    """Lays out each level, from the top down. It follows the features of U as the layers widen them."""

    def __init__(self, walk: Walk, course: Course, resolution: Resolution, scale: float) -> None:
        self._walk, self._course, self._resolution, self._scale = walk, course, resolution, scale
        self._lattice_spans = self._small_spans() if resolution.spacing and not walk.symmetry.period else []
        terminal = walk.terminal
        self._centres = np.concatenate((terminal.centres, terminal.joints))
        self._widths = np.concatenate((terminal.widths, 0 * terminal.joints))  # of the panels there
        self._smoothness = terminal.smoothness

    def _small_spans(self) -> list[Span]:
        """Of the lowest levels, as far up as each kernel allows a small lattice."""
        spans, course, resolution = [], self._course, self._resolution
        for index, (variance, tilt) in enumerate(zip(course.variances, course.tilts, strict=True)):
            lower, upper = course.likely(index)
            is_large = upper - lower > _SMALL_LATTICE * resolution.spacing * math.sqrt(variance)
            if is_large or 0 < tilt * variance * resolution.noise < _FAINT:
                break
            spans.append((lower, upper))
        return spans

    def top(self) -> Level:
        terminal, variances = self._walk.terminal, self._course.variances

        def columns_at(x: Array) -> Array:
            return terminal.columns(x).stacked

        if lattice := self._lattice(len(variances) - 1, columns_at, _SMALL_LATTICE):
            return Level(lattice)
        # Even a parabola is graded toward its joints, or the rounding of its far values would swamp the near ones.
        beside = (_AT_JOINTS_FOR_LAWS if self._resolution.is_for_law else _AT_JOINTS) * math.sqrt(variances[-1])
        widths = np.concatenate((terminal.widths, 0 * terminal.joints + beside))
        panels, place = self._panels(len(variances) - 1, self._centres, widths, columns_at)
        return Level(panels._replace(rough=terminal.rough), place)

    def below(self, above: Level, layer: Layer, index: int) -> Level:
        """The level with this index, which the layer makes from the one above."""
        variance, tilt = self._course.variances[index + 1], self._course.tilts[index + 1]
        smoothed = math.hypot(self._smoothness, math.sqrt(variance))
        crest, sharpest = _sharpest_ridge(above.mesh, variance, tilt)
        self._widen(variance)

        def anew(x: Array) -> Array:
            layer.forget()
            return layer(x)

        if not isinstance(layer, PanelLayer):
            self._smoothness = min(smoothed, max(self._smoothness, sharpest))
            if lattice := self._lattice(index, anew, _LARGEST_LATTICE):
                return Level(lattice)
            raise PanelsNeededError  # the inexact ends of the lattice above would spoil panels here
        centres, widths = ridges(layer.above, variance, tilt)
        is_new = len(centres) > 0
        if not is_new and sharpest < smoothed:  # a ridge that the tilt keeps up does not widen, and it moves
            centres, widths = np.array([crest]), np.array([sharpest])
        self._smoothness = min([smoothed, *widths.tolist()])
        centres = np.concatenate((self._centres, centres))
        widths = np.concatenate((self._widths, self._resolution.feature * widths))
        if is_new:
            self._centres, self._widths = centres, widths
        if lattice := self._lattice(index, anew, _SMALL_LATTICE):
            return Level(lattice)
        layer.forget()
        return Level(*self._panels(index, centres, widths, layer))

    def start(self) -> tuple[Array, Array]:
        """The points from which the walk begins, and their weights."""
        self._widen(self._course.variances[0])
        return self._walk.start.rule(self._centres, self._widths, self._resolution.cutoff)

    def _widen(self, variance: float) -> None:
        self._widths = np.hypot(self._widths, self._resolution.feature * math.sqrt(variance))

    def _allowance(self, index: int, error: float, core: Span) -> Allowance:
        course, squared_error = self._course, _SQUARED_ERROR * self._resolution.noise * self._scale
        is_top = index + 1 == len(course.tilts)
        return Allowance(error * self._scale, squared_error, core, course.time(index), course.tilts[index], not is_top)

    def _lattice(self, index: int, columns_at: _Columns, most_nodes: int) -> Lattice | None:
        """The level on a lattice, made finer until it is resolved; None if that takes too many nodes."""
        if index >= len(self._lattice_spans) or not self._smoothness:
            return None
        (lower, upper), course, spacing = self._lattice_spans[index], self._course, self._resolution.spacing
        allowance = self._allowance(index, _RIPPLE * math.sqrt(self._resolution.noise), course.core(index))
        while True:
            density = math.hypot(course.variances[index] ** (-1 / 2), _FEATURE / self._smoothness) / spacing
            if (count := max(math.ceil((upper - lower) * density), _FEWEST_NODES)) > most_nodes:
                return None
            nodes = np.arange(1 / 2, count) * ((upper - lower) / count) + lower
            lattice = Lattice(nodes, columns_at(nodes), self._walk.symmetry.even, course.is_cut(index, (lower, upper)))
            value = lattice.columns[:, VALUE]
            if not course.tilts[index] * (largest(value) - value[value.argmin()]) < _STEEPEST:
                return None
            if (excess := allowance.lattice_excess(lattice)) <= 1:
                return lattice
            resolved = _FEATURE * (upper - lower) / (count * spacing)
            self._smoothness = resolved * _FINER_LATTICE * _FINER_PER_DECADE ** math.log10(excess)

    def _panels(self, index: int, centres: Array, widths: Array, columns_at: _Columns) -> tuple[Panels, Indices]:
        walk, course, resolution = self._walk, self._course, self._resolution
        span = course.reached(index)
        edges = graded_edges(*span, centres, widths, _FINER_FOR_LAWS if resolution.is_for_law else 1)
        if index + 1 == len(course.tilts):
            edges = with_joints(edges, walk.terminal.joints)
        elif course.outskirts:
            edges = course.outskirts.thinned(index, edges)
        if resolution.is_for_law:
            edges = _capped(edges, *course.shown(index), resolution.widest)
        core = span if walk.symmetry.period else course.core(index)
        return adapt(edges, self._allowance(index, resolution.truncation, core), columns_at)


def _sharpest_ridge(level: Panels | Lattice, variance: float, tilt: float) -> tuple[float, float]:
    """Where a layer carries the point at which U is most convex, and how wide a ridge of that curvature is."""
    columns = level.columns.reshape(level.nodes.size, -1)
    node = int(columns[:, CURVATURE].argmax())
    foot = level.nodes.item(node) - tilt * variance * columns.item(node, SLOPE)
    return foot, max(_RIDGE * tilt * columns.item(node, CURVATURE), TINY) ** (-1 / 2)


def _capped(edges: Array, lower: float, upper: float, widest: float) -> Array:
    """No panel between `lower` and `upper` is wider than `widest`."""
    parts = np.ceil(differences(edges) / widest).astype(np.intp)
    parts[(edges[1:] <= lower) | (edges[:-1] >= upper)] = 1
    return np.append(subdivide(edges[:-1], differences(edges), parts)[1], edges[-1])
