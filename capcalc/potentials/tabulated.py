"""Potentials given as a function. Those that turn out to be piecewise quadratic get the closed form."""

import math
from functools import cached_property

import numpy as np

from capcalc.arrays import Array, Indices, differences
from capcalc.errors import UnreachableError
from capcalc.potentials.base import Arcs, Potential
from capcalc.potentials.quadratic import PiecewiseQuadratic
from capcalc.potentials.tabulation import Function, survey, tabulate
from capcalc.potentials.terminal import Terminal, TopColumns
from capcalc.quadrature.kernel import Kernel
from capcalc.quadrature.panels import ORDER, Symmetry, Table, graded_edges, lagrange, nodes_of, with_joints
from capcalc.quadrature.resolution import Resolution

_MARGIN = 24.0  # the table reaches this far past the walk's farthest centre; beyond it u counts as −∞
_CACHED = ("joints", "steps", "_features")


class Tabulated(Potential):
    """u on polynomial panels. The table grows when a path carries the walk toward its end."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self.survey = y, value = survey(function)
        self._cover(_MARGIN + 8)
        nodes, size = self._table.nodes.ravel(), np.abs(self._table.value).max(axis=1).repeat(ORDER)
        mirrored = np.abs(function.values(-nodes) - self._table.value.ravel()) <= 1e-14 * size
        self.symmetry = Symmetry(
            even=bool(y[0] == -y[-1] and mirrored.all() and np.allclose(value, value[::-1], 1e-13, 0))
        )
        jump, bend = self.steps
        slack = 1e-7 * np.abs(self._table.value).max()
        self.concave = bool(
            self._table.curvature.max() <= slack and (bend <= slack).all() and (np.abs(jump) <= 1e-3 * slack).all()
        )

    def _cover(self, half_range: float) -> None:
        y = self.survey[0]
        self._half_range = half_range
        self._table, breaks = tabulate(self._function, max(y[0], -half_range), min(y[-1], half_range))
        edges = self._table.edges
        self.lower, self.upper = np.append(edges[0], breaks), np.append(breaks, edges[-1])
        self._first, self._last = edges.searchsorted(self.lower), edges.searchsorted(self.upper) - 1
        self._shape = np.stack((self._table.value, self._table.slope, self._table.curvature), axis=2)
        for name in _CACHED:
            self.__dict__.pop(name, None)

    def drift(self, freedom: float, reach: float) -> tuple[float, float]:
        left, right = super().drift(freedom, reach)
        if max(-left, right) + _MARGIN > self._half_range:
            if max(-left, right) > 2000:
                raise UnreachableError("the potential carries the projections too far")
            self._cover(2 * max(-left, right) + _MARGIN)
        return left, right

    def on_piece(self, y: Array, piece: Indices) -> tuple[Array, Array, Array]:
        edges = self._table.edges
        panel = np.minimum(np.maximum(edges.searchsorted(y) - 1, self._first[piece]), self._last[piece])
        local = np.minimum(np.maximum((y - edges[panel]) / (edges[panel + 1] - edges[panel]), 0), 1)
        found = (lagrange(local)[:, None, :] @ self._shape[panel])[:, 0]
        return found[:, 0], found[:, 1], found[:, 2]

    @cached_property
    def _features(self) -> tuple[Array, Array]:
        edges, curvature = self._table.edges, self._table.curvature
        width = differences(edges)
        # A panel that is nearly a parabola says nothing about the mesh.
        curved = np.ptp(curvature, axis=1) * width**2 > 1e-7 * np.abs(self._table.value[np.abs(edges[:-1]) < 4]).max(
            initial=0
        )
        return (edges[:-1] + width / 2)[curved], 1.5 * width[curved]

    def features(self) -> tuple[Array, Array]:
        return self._features

    def smoothed(self, variance: float, resolution: Resolution) -> Terminal:
        # The transform runs on the table's own panels, cut further beside each jump and cusp.
        bare = self.unsmoothed(variance, 1.0, resolution)
        edges, rough = self._table.edges, bare.rough
        if len(rough):
            edges = with_joints(edges, graded_edges(edges[0], edges[-1], rough, bare.widths[-len(rough) :]))
        value, slope, curvature, *_ = bare.columns(nodes_of(edges[:-1], differences(edges)).ravel())
        table = Table(edges, *(each.reshape(-1, ORDER) for each in (value, slope, curvature)), rough)  # type: ignore[call-arg]
        # Derivatives come from the kernel's moments, which need a more exact kernel than values do.
        exact = resolution._replace(span=min(resolution.span, 5.0), cutoff=resolution.cutoff + 8)
        small = np.abs(value[np.abs(table.nodes.ravel()) < 4]).max() < 1

        def columns(x: Array) -> TopColumns:
            kernel = Kernel(table, x, variance, 1.0, exact)
            return TopColumns.of(kernel.transform(kernel.mean(), small)[0], *kernel.derivatives_from_moments())

        centres, widths = self.features()
        widths = np.hypot(np.append(widths, 0 * rough), resolution.feature * math.sqrt(variance))
        return Terminal(columns, np.append(centres, rough), widths)

    def arcs(self, c: float) -> Arcs:
        piece = self.upper.searchsorted(self._table.nodes.ravel())
        y, concave = self._table.nodes.ravel(), c * self._table.curvature.ravel() < 1
        opens, closes = np.append(True, differences(piece) > 0), np.append(differences(piece) > 0, True)
        # A piece's end can hold the maximum even where the piece is convex, so it is an arc of its own there.
        begins = (opens | (concave & ~np.roll(concave, 1)) | (closes & ~concave)).nonzero()[0]
        ends = (closes | (concave & ~np.roll(concave, -1)) | (opens & ~concave)).nonzero()[0]
        lower = np.where(
            opens[begins], self.lower[piece[begins]], np.where(concave[begins], y[begins], self.upper[piece[begins]])
        )
        upper = np.where(
            closes[ends], self.upper[piece[ends]], np.where(concave[ends], y[ends], self.lower[piece[ends]])
        )
        return Arcs(piece[begins], lower, upper)

    def maximiser(self, x: Array, c: float, arcs: Arcs, arc: Indices) -> Array:
        lower, upper, piece = arcs.lower[arc], arcs.upper[arc], arcs.piece[arc]
        # One sorted key, of the arc and the foot within it, gives every point a first guess.
        y = self._table.nodes.ravel()
        owner = np.minimum(arcs.upper.searchsorted(y), len(arcs.upper) - 1)
        on_arc = (arcs.lower[owner] <= y) & (y <= arcs.upper[owner])
        keys = np.maximum.accumulate((4 * owner + np.arctan(y - c * self._table.slope.ravel()))[on_arc])
        best = np.minimum(
            np.maximum(np.interp(4 * arc + np.arctan(x), keys, y[on_arc]) if len(keys) else x, lower), upper
        )
        below, above = np.full(len(x), -np.inf), np.full(len(x), np.inf)
        for _ in range(80):
            _, slope, curvature = self.on_piece(best, piece)
            miss = best - c * slope - x
            below, above = np.where(miss < 0, best, below), np.where(miss > 0, best, above)
            step = np.minimum(np.maximum(best - miss / np.maximum(1 - c * curvature, 1e-3), lower), upper)
            overshot = ((step < below) | (step > above)).nonzero()[0]
            step[overshot] = (below[overshot] + above[overshot]) / 2
            moved, best = np.abs(step - best), step
            if (moved <= 1e-8 * np.minimum(upper - lower, 1) + 1e-14 * np.abs(best)).all():
                break
        return best

    def as_quadratic(self) -> PiecewiseQuadratic | None:
        """The same potential in closed form, if every piece is a parabola, and none a bounded convex one."""
        if len(self.lower) > 16:
            return None
        width = self.upper - self.lower
        origin = np.clip(0.0, self.lower, self.upper)
        middle, step = (self.lower + self.upper) / 2, 0.49 * width
        before, at, after = self._function.values(np.array([middle - step, middle, middle + step]))
        noise = 1e-12 * (np.abs(before) + np.abs(at) + np.abs(after))
        curvature = np.where(np.abs(before + after - 2 * at) > noise, before + after - 2 * at, 0) / step**2
        slope = np.where(np.abs(after - before) > noise, after - before, 0) / (2 * step) + curvature * (origin - middle)
        # The height is read beside the origin, since a value from far away would have lost its last digits.
        beside = np.sign(middle - origin + 1e-300) * np.minimum(width / 4, 0.125)
        height = self._function.values(origin + beside) - beside * (slope + 0.5 * curvature * beside)
        lower, upper = np.append(-np.inf, self.lower[1:]), np.append(self.upper[:-1], np.inf)
        if (curvature[np.isfinite(upper - lower)] > 0).any():
            return None
        found = PiecewiseQuadratic(np.array([lower, upper, origin, height, slope, curvature]).T)
        size = np.abs(self._table.value[np.abs(self._table.edges[:-1]) < 4]).max(initial=0)
        y, value = self.survey
        far = np.abs(y) > self._half_range
        for points, values, slack in (
            (self._table.nodes.ravel(), self._table.value.ravel(), 1e-11),
            (y[far], value[far], 1e-8),
        ):
            if (np.abs(found(points) - values) > slack * (np.abs(values) + size)).any():
                return None
        found.symmetry, found.concave = self.symmetry, self.concave
        return found


def potential_of(function: Function) -> Potential:
    tabulated = Tabulated(function)
    return tabulated.as_quadratic() or tabulated
