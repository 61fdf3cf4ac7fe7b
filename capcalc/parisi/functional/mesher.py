"""Where the nodes of each level lie: on graded panels near the top, and on lattices once those are small."""

import math
from collections.abc import Callable
from itertools import accumulate
from operator import mul
from typing import NamedTuple

import numpy as np

from capcalc.numerics.arrays import TINY, Array, Indices, differences, largest
from capcalc.parisi.functional.layer import Layer, PanelLayer
from capcalc.parisi.functional.outskirts import Outskirts
from capcalc.parisi.functional.path import Path
from capcalc.parisi.functional.refinement import Allowance, adapt, ridges
from capcalc.potentials.start import ORIGIN, Start
from capcalc.potentials.terminal import Ends, Terminal
from capcalc.quadrature.lattice import Lattice
from capcalc.quadrature.panels import CURVATURE, VALUE, Panels, Symmetry, graded_edges, subdivide, with_joints
from capcalc.quadrature.resolution import Resolution

_EMPTY, _EMPTY_AFTER_START, _EMPTY_SHARE = 1e-18, 1e-13, 1e-15  # variances too small to show in any value
_OVERHANG = 0.5  # standard deviations by which a level reaches past the kernels below it
_MOST_PUSHES = 3  # how many tilted layers may each carry the walk by the whole drift
_SQUARED_ERROR = 30  # in units of the noise
_AT_JOINTS, _AT_JOINTS_FOR_LAWS = 200, 0.1  # the panels beside a joint, in standard deviations of the top layer
_FINER_FOR_LAWS, _LAW_REACH = 3.0, 6.5  # how much finer the panels are, and within how many standard deviations

_FEATURE = 1.5  # a feature needs this many times the nodes that a Gaussian of its width does
_RIPPLE = 1.3  # that a lattice may have, in square roots of the noise
_FEWEST_NODES = 48  # fewer would save no time
_SMALL_LATTICE, _LARGEST_LATTICE = 200, 600  # nodes: up to the first it is quicker than panels
_FAINT = 1e-15  # below this tilt × variance × noise, a lattice would lose the derivative in the tilt
_STEEPEST = 640.0  # the most that tilt × U may vary over a lattice
_RIDGE = 3.2  # a ridge of curvature k, made by the tilt m, is like a feature of variance 1/(this m k)
_FINER_LATTICE, _FINER_PER_DECADE = 0.85, 0.8


class Walk(NamedTuple):
    """A recursion to run, apart from its path."""

    terminal: Terminal
    symmetry: Symmetry
    drift: tuple[float, float]  # how far the tilt can carry the walk, to the left and to the right
    start: Start = ORIGIN
    far_drift: tuple[float, float] = (0, 0)  # the same for a walk from the end of the range, if u keeps steepening
    walls: Ends = Ends()  # as for a Potential
    plateaus: Ends = Ends()
    moves_probes: bool = False  # whether the Hessian is needed in the times of the levels of weight 0


class Level(NamedTuple):
    mesh: Panels | Lattice
    place: Indices | None = None  # of its panels, as `adapt` returned it


class PanelsNeededError(Exception):
    """A level below a lattice is too sharp for one. It cannot have panels, which the lattice's ends would spoil."""


class Mesher:
    """Lays out each level, from the top down."""

    def __init__(self, walk: Walk, path: Path, resolution: Resolution, scale: float) -> None:
        self._walk, self._path, self._resolution, self._scale = walk, path, resolution, scale
        # There are few levels, so plain floats are several times faster than arrays.
        self.tilts: list[float] = path.tilts.tolist()
        least = _EMPTY_AFTER_START if walk.start.time else _EMPTY
        variances = [max(each, least) for each in path.variances.tolist()]
        self.variances: list[float] = [
            max(each, _EMPTY_SHARE * (total - each))
            for each, total in zip(variances, accumulate(variances), strict=True)
        ]
        self._times = list(accumulate(self.variances))
        self._areas = list(accumulate(map(mul, self.tilts, self.variances)))
        self._pushes = list(accumulate(each > 0 for each in self.tilts))
        self._reach, self._outskirts = resolution.reach + _OVERHANG, None
        if path.steps and not (resolution.is_for_law or walk.walls == walk.plateaus == Ends()):
            lowest = self._span(0, self._reach * math.sqrt(self._times[0]), 0)
            self._outskirts = Outskirts(walk.walls, walk.plateaus, path, self.variances, lowest, self._reach)
        self._spans = self._lattice_spans() if resolution.spacing and not walk.symmetry.period else []
        # The features of the last level, and the standard deviation of the sharpest.
        terminal = walk.terminal
        self.centres, self.widths = terminal.centres, terminal.widths
        if len(terminal.joints):
            self.centres = np.concatenate((terminal.centres, terminal.joints))
            self.widths = np.concatenate((terminal.widths, 0 * terminal.joints))
        self._smoothness = terminal.smoothness

    def _span(self, index: int, spread: float, pushes: int) -> tuple[float, float]:
        walk, share = self._walk, self._areas[index] / self._path.freedom  # of the drift, at a steady pace
        (first, last), (left, right), (far_left, far_right) = walk.start.span, walk.drift, walk.far_drift
        pushes = min(pushes, self._pushes[index])
        lower = first - spread + (share * far_left if far_left else pushes * float(left))
        return walk.symmetry.domain(lower, last + spread + (share * far_right if far_right else pushes * float(right)))

    def _visited(self, index: int, spread: float, pushes: int) -> tuple[float, float]:
        lower, upper = self._span(index, spread, pushes)
        left, right = self._outskirts.visited(index) if self._outskirts else Ends()
        return max(lower, left), min(upper, right)

    def _lattice_spans(self) -> list[tuple[float, float]]:
        """Of the lowest levels, as far up as each kernel allows a small lattice. They cover only the likely walks."""
        spans, resolution = [], self._resolution
        for index, (variance, tilt) in enumerate(zip(self.variances, self.tilts, strict=True)):
            lower, upper = self._visited(index, self._reach * math.sqrt(self._times[index]), 1)
            is_large = upper - lower > _SMALL_LATTICE * resolution.spacing * math.sqrt(variance)
            if is_large or 0 < tilt * variance * resolution.noise < _FAINT:
                break
            spans.append((lower, upper))
        return spans

    def _allowance(self, index: int, error: float, core: tuple[float, float] | None = None) -> Allowance:
        return Allowance(
            error * self._scale,
            _SQUARED_ERROR * self._resolution.noise * self._scale,
            core or (self._walk.drift if self._pushes[index] else (0, 0)),
            self._walk.start.time + self._times[index],
            self.tilts[index],
            index + 1 < len(self.tilts),
        )

    def top(self) -> Level:
        terminal, index = self._walk.terminal, len(self.tilts) - 1

        def columns_at(x: Array) -> Array:
            return terminal.columns(x).stacked

        if lattice := self._lattice(index, columns_at, _SMALL_LATTICE):
            return Level(lattice)
        # Even a parabola is graded toward its joints, or the rounding of its far values would swamp the near ones.
        beside = (_AT_JOINTS_FOR_LAWS if self._resolution.is_for_law else _AT_JOINTS) * math.sqrt(self.variances[-1])
        widths = np.concatenate((terminal.widths, 0 * terminal.joints + beside))
        panels, place = self._panels(index, self.centres, widths, columns_at)
        return Level(Panels(*panels[:-1], terminal.rough), place)

    def below(self, above: Level, layer: Layer, index: int) -> Level:
        """The level that a layer makes, which has this index."""
        variance, tilt = self.variances[index + 1], self.tilts[index + 1]
        self.widen(index + 1)
        smoothed = math.hypot(self._smoothness, math.sqrt(variance))

        def anew(x: Array) -> Array:
            layer.forget()
            return layer(x)

        # A ridge that the tilt keeps up does not widen as the other features do.
        columns = above.mesh.columns.reshape(above.mesh.nodes.size, -1)
        curvature, slope = columns[crest := columns[:, CURVATURE].argmax(), :VALUE].tolist()
        ridge = max(_RIDGE * tilt * curvature, TINY) ** (-1 / 2)
        if not isinstance(layer, PanelLayer):
            self._smoothness = min(smoothed, max(self._smoothness, ridge))
            if lattice := self._lattice(index, anew, _LARGEST_LATTICE):
                return Level(lattice)
            raise PanelsNeededError
        centres, widths = ridges(layer.above, variance, tilt)
        if len(centres):
            self.centres = np.concatenate((self.centres, centres))
            self.widths = np.concatenate((self.widths, self._resolution.feature * widths))
        is_kept = not len(centres) and ridge < smoothed
        self._smoothness = min([ridge if is_kept else smoothed, *widths.tolist()])
        if lattice := self._lattice(index, anew, _SMALL_LATTICE):
            return Level(lattice)
        layer.forget()
        centres, widths = self.centres, self.widths
        if is_kept:
            centres = np.append(centres, above.mesh.nodes.item(crest) - tilt * variance * slope)
            widths = np.append(widths, self._resolution.feature * ridge)
        return Level(*self._panels(index, centres, widths, layer))

    def widen(self, index: int) -> None:
        """The features, by a layer's Gaussian."""
        self.widths = np.hypot(self.widths, self._resolution.feature * math.sqrt(self.variances[index]))

    def _lattice(self, index: int, columns_at: Callable[[Array], Array], most_nodes: int) -> Lattice | None:
        """The level on a lattice, made finer until it is resolved; None if that takes too many nodes."""
        if index >= len(self._spans) or not self._smoothness:
            return None
        (lower, upper), resolution = self._spans[index], self._resolution
        allowance = self._allowance(index, _RIPPLE * math.sqrt(resolution.noise))
        while True:
            density = math.hypot(self.variances[index] ** (-1 / 2), _FEATURE / self._smoothness)
            if (count := max(math.ceil((upper - lower) * density / resolution.spacing), _FEWEST_NODES)) > most_nodes:
                return None
            nodes = np.arange(1 / 2, count) * ((upper - lower) / count) + lower
            lattice = Lattice(nodes, columns_at(nodes), self._walk.symmetry.even)
            value = lattice.columns[:, VALUE]
            if not self.tilts[index] * (largest(value) - value[value.argmin()]) < _STEEPEST:
                return None
            if (excess := allowance.lattice_excess(lattice)) <= 1:
                return lattice
            resolved = _FEATURE * (upper - lower) / (count * resolution.spacing)
            self._smoothness = resolved * _FINER_LATTICE * _FINER_PER_DECADE ** math.log10(excess)

    def _panels(
        self, index: int, centres: Array, widths: Array, columns_at: Callable[[Array], Array]
    ) -> tuple[Panels, Indices]:
        """They cover all that the kernels of the level below can reach."""
        walk, resolution = self._walk, self._resolution
        lower, upper = self._visited(
            index, self._reach * sum(map(math.sqrt, self.variances[: index + 1])), _MOST_PUSHES
        )
        edges = graded_edges(lower, upper, centres, widths, _FINER_FOR_LAWS if resolution.is_for_law else 1)
        if index + 1 == len(self.tilts):
            edges = with_joints(edges, walk.terminal.joints)
        elif self._outskirts:
            edges = self._outskirts.thinned(index, edges)
        if resolution.is_for_law:
            likely = self._span(index, _LAW_REACH * math.sqrt(walk.start.time + self._times[index]), _MOST_PUSHES)
            edges = _capped(edges, *likely, resolution.widest)
        core = (lower, upper) if walk.symmetry.period else None
        return adapt(edges, self._allowance(index, resolution.truncation, core), columns_at)


def _capped(edges: Array, lower: float, upper: float, widest: float) -> Array:
    """No panel between `lower` and `upper` is wider than `widest`."""
    parts = np.ceil(differences(edges) / widest).astype(np.intp)
    parts[(edges[1:] <= lower) | (edges[:-1] >= upper)] = 1
    return np.append(subdivide(edges[:-1], differences(edges), parts)[1], edges[-1])
