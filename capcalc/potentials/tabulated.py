"""Potentials given by a formula. Those that turn out to be piecewise quadratic get the closed form."""

import math
from functools import cached_property, lru_cache

import numpy as np

from capcalc.basics.errors import UnreachableError
from capcalc.numerics.arrays import TINY, Array, Indices, Mask, differences, largest
from capcalc.numerics.roots import rising_roots
from capcalc.potentials.admission import square_coefficients
from capcalc.potentials.base import Arcs, Potential
from capcalc.potentials.quadratic import PiecewiseQuadratic
from capcalc.potentials.tabulation import Function, far_peaks, require_no_spike, survey, tabulate
from capcalc.potentials.terminal import Terminal, TopColumns
from capcalc.quadrature.kernel import Kernel
from capcalc.quadrature.panels import ORDER, Panels, Symmetry, graded_edges, lagrange, nodes_of, with_joints
from capcalc.quadrature.resolution import Resolution

_MARGIN = 24.0  # the panels reach this far past the walk's farthest centre; beyond them u counts as −∞
_FIRST_RANGE, _WIDEST_RANGE = 32.0, 4096.0
_LIKELY = 4.0
_MIRRORED, _FAR_MIRRORED = 1e-14, 1e-13
_CONCAVE, _CONTINUOUS = 1e-7, 1e-10  # relative to the largest value
_CURVED, _FEATURE = 1e-7, 1.5  # a panel that is this far from a parabola marks a feature this many times its width
_MOMENT_SPAN, _MOMENT_CUTOFF = 5.0, 8  # derivatives come from the kernel's moments, which need a more exact kernel
_LEAST_STIFFNESS, _LOCATED, _ROUNDING = 1e-3, 1e-8, 1e-14
_MOST_PARABOLAS = 16
_BETWEEN_NODES = 1.1  # how much more a resolved function can be there
_SPAN, _BESIDE, _FLAT = 0.49, 0.125, 1e-12  # where a piece's parabola is read, and what counts as no change
_FITS, _FITS_FAR = 1e-11, 1e-8


class Tabulated(Potential):
    """u on polynomial panels, out to ±`half_range`."""

    def __init__(self, function: Function, half_range: float) -> None:
        self._function, self._half_range = function, half_range
        y, value = survey(function)
        self._panels, breaks = tabulate(function, max(y[0], -half_range), min(y[-1], half_range))
        panels, edges = self._panels, self._panels.edges
        self.lower, self.upper = np.append(edges[0], breaks), np.append(breaks, edges[-1])
        self._first, self._last = edges.searchsorted(self.lower), edges.searchsorted(self.upper) - 1
        self._shape = np.stack((panels.value, panels.slope, panels.curvature), axis=2)
        nodes, size = panels.nodes.ravel(), np.abs(panels.value).max(axis=1)
        mirrored = np.abs(function(-nodes) - panels.value.ravel()) <= _MIRRORED * size.repeat(ORDER)
        self.symmetry = Symmetry(
            bool(y[0] == -y[-1] and mirrored.all() and np.allclose(value, value[::-1], _FAR_MIRRORED, 0))
        )
        (jump, bend), slack = self.steps, _CONCAVE * self._likely_size
        is_curved_down = (panels.curvature.max(axis=1) <= slack + _CONCAVE * size).all()
        self.concave = bool(
            is_curved_down and (bend <= slack).all() and (np.abs(jump) <= _CONTINUOUS * self._likely_size).all()
        )
        # The best node of each panel stands for whatever the even samples would miss.
        best = panels.nodes[np.arange(len(size)), panels.value.argmax(axis=1)]
        y = np.union1d(y, best)
        y = np.union1d(y, far_peaks(function, y, function(y), half_range))
        self.survey = y, function(y)

    @cached_property
    def _likely_size(self) -> float:
        return float(np.abs(self._panels.value[np.abs(self._panels.edges[:-1]) <= _LIKELY]).max(initial=0))

    @cached_property
    def square_coefficients(self) -> tuple[float, float]:
        return square_coefficients(self._function.tree)

    @property
    def _steepest_piece(self) -> float:
        return _BETWEEN_NODES * largest(np.abs(self._panels.slope))

    def anywhere(self, y: Array) -> Array:
        found = self._function(y)
        return np.where(found < np.inf, found, -np.inf)

    def covering(self, drift: tuple[float, float]) -> Potential:
        needed = max(-drift[0], drift[1]) + _MARGIN
        if needed > _WIDEST_RANGE:
            raise UnreachableError("the potential carries the projections too far")
        return self if needed <= self._half_range else _tabulated(self._function, 2 ** math.ceil(math.log2(needed)))

    def on_piece(self, y: Array, piece: Indices) -> tuple[Array, Array, Array]:
        edges = self._panels.edges
        panel = np.minimum(np.maximum(edges.searchsorted(y) - 1, self._first[piece]), self._last[piece])
        local = np.minimum(np.maximum((y - edges[panel]) / (edges[panel + 1] - edges[panel]), 0), 1)
        found = (lagrange(local)[:, None, :] @ self._shape[panel])[:, 0]
        return found[:, 0], found[:, 1], found[:, 2]

    @cached_property
    def features(self) -> tuple[Array, Array]:
        edges, width = self._panels.edges, differences(self._panels.edges)
        curved = np.ptp(self._panels.curvature, axis=1) * width**2 > _CURVED * self._likely_size
        return (edges[:-1] + width / 2)[curved], _FEATURE * width[curved]

    def smoothed(self, variance: float, resolution: Resolution) -> Terminal:
        # The transform runs on the potential's own panels, cut further beside each jump and cusp.
        bare = self.unsmoothed(variance, 1, resolution)
        edges, rough = self._panels.edges, bare.rough
        if len(rough):
            edges = with_joints(edges, graded_edges(edges[0], edges[-1], rough, bare.widths[-len(rough) :]))
        value, slope, curvature, *_ = bare.columns(nodes_of(edges[:-1], differences(edges)).ravel())
        panels = Panels.of(edges, value, slope, curvature, rough)
        exact = resolution._replace(span=min(resolution.span, _MOMENT_SPAN), cutoff=resolution.cutoff + _MOMENT_CUTOFF)

        def columns(x: Array) -> TopColumns:
            kernel = Kernel(panels, x, variance, 1, exact)
            return TopColumns.of(
                kernel.transform(kernel.mean(), self._likely_size < 1)[0], *kernel.derivatives_from_moments()
            )

        centres, widths = self.features
        widths = np.hypot(np.append(widths, 0 * rough), resolution.feature * math.sqrt(variance))
        return Terminal(columns, np.append(centres, rough), widths, smoothness=math.sqrt(variance))

    def arcs(self, c: float) -> Arcs:
        y, concave = self._panels.nodes.ravel(), c * self._panels.curvature.ravel() < 1
        piece = self.upper.searchsorted(y)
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
        y = self._panels.nodes.ravel()
        owner = np.minimum(arcs.upper.searchsorted(y), len(arcs.upper) - 1)
        on_arc = (arcs.lower[owner] <= y) & (y <= arcs.upper[owner])
        keys = np.maximum.accumulate((4 * owner + np.arctan(y - c * self._panels.slope.ravel()))[on_arc])
        start = np.interp(4 * arc + np.arctan(x), keys, y[on_arc]) if len(keys) else x
        precision = _LOCATED * np.minimum(upper - lower, 1)

        def newton(best: Array, _: int) -> tuple[Array, Array, Mask]:
            slope, curvature = self.on_piece(best, piece)[1:]
            miss = best - c * slope - x
            guess = np.minimum(np.maximum(best - miss / np.maximum(1 - c * curvature, _LEAST_STIFFNESS), lower), upper)
            return miss, guess, np.abs(guess - best) <= precision + _ROUNDING * np.abs(guess)

        return rising_roots(newton, np.minimum(np.maximum(start, lower), upper), lower, upper)[0]

    def as_quadratic(self) -> PiecewiseQuadratic | None:
        """The same potential in closed form, if every piece is a parabola, and none a bounded convex one."""
        if len(self.lower) > _MOST_PARABOLAS:
            return None
        width, origin = self.upper - self.lower, np.clip(0, self.lower, self.upper)
        middle, step = (self.lower + self.upper) / 2, _SPAN * width
        before, at, after = self._function(np.array([middle - step, middle, middle + step]))
        noise = _FLAT * (np.abs(before) + np.abs(at) + np.abs(after))
        curvature = np.where(np.abs(before + after - 2 * at) > noise, before + after - 2 * at, 0) / step**2
        slope = np.where(np.abs(after - before) > noise, after - before, 0) / (2 * step) + curvature * (origin - middle)
        # The height is read beside the origin, since a value from far away would have lost its last digits.
        beside = np.sign(middle - origin + TINY) * np.minimum(width / 4, _BESIDE)
        height = self._function(origin + beside) - beside * (slope + curvature * beside / 2)
        lower, upper = np.append(-np.inf, self.lower[1:]), np.append(self.upper[:-1], np.inf)
        if (curvature[np.isfinite(upper - lower)] > 0).any():
            return None
        found = PiecewiseQuadratic(
            np.array([lower, upper, origin, height, slope, curvature]).T, self.symmetry, self.concave
        )
        y, value = self.survey
        far = np.abs(y) > self._half_range
        samples = (self._panels.nodes.ravel(), self._panels.value.ravel(), _FITS), (y[far], value[far], _FITS_FAR)
        fits = (np.abs(found(y) - value) <= slack * (np.abs(value) + self._likely_size) for y, value, slack in samples)
        return found if all(each.all() for each in fits) else None


_tabulated = lru_cache(maxsize=32)(Tabulated)


@lru_cache(maxsize=256)  # the rules for a mark share many of their nodes
def potential_of(function: Function, is_cold: bool) -> Potential:
    """`is_cold` says that it is for zero temperature."""
    tabulated = Tabulated(function, _FIRST_RANGE)
    if is_cold:
        y = tabulated.survey[0]
        require_no_spike(function, function.cuts(max(y[0], -_FIRST_RANGE), min(y[-1], _FIRST_RANGE)).switches.at)
    return tabulated.as_quadratic() or tabulated
