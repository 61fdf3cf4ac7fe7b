"""The law of the walk when the path begins: at 0, or spread out by a teacher."""

import math
from dataclasses import dataclass

import numpy as np

from capcalc.numerics.arrays import Array, differences
from capcalc.quadrature.panels import WEIGHTS, graded_edges, interpolate, nodes_of, with_joints

_GAUSS_REACH = 3.0  # a panel integrates a feature this many times narrower than one that it can interpolate
_UNLIKELY = 1e-6  # of the least weight of a kernel: a point that weighs less is left out


class Start:
    """At the origin."""

    time = 0.0  # the overlap at which the path begins
    span = (0.0, 0.0)

    def rule(self, centres: Array, widths: Array, cutoff: float = math.inf) -> tuple[Array, Array]:
        """Sorted points and their weights, for a function that has features of these widths."""
        return np.zeros(1), np.ones(1)


ORIGIN = Start()


@dataclass(frozen=True, eq=False)
class Spread(Start):
    """At overlap × g, where g has a density that is given on panels. It may be a signed one."""

    edges: Array
    density: Array
    overlap: float

    @property
    def time(self) -> float:  # type: ignore[override]
        return self.overlap**2

    @property
    def span(self) -> tuple[float, float]:  # type: ignore[override]
        ends = self.overlap * self.edges[[0, -1]]
        return float(ends.min()), float(ends.max())

    def rule(self, centres: Array, widths: Array, cutoff: float = math.inf) -> tuple[Array, Array]:
        if not self.overlap:
            return super().rule(centres, widths, cutoff)
        edges, density = self.edges, self.density
        graded = graded_edges(edges[0], edges[-1], centres / self.overlap, _GAUSS_REACH * widths / abs(self.overlap))
        # Only a panel that is wider than the features allow needs to be cut.
        own = differences(edges)[np.clip(edges.searchsorted(graded[1:-1]) - 1, 0, len(density) - 1)]
        needed = graded[1:-1][np.minimum(differences(graded)[1:], differences(graded)[:-1]) < own]
        edges = with_joints(edges, needed)
        g = nodes_of(edges[:-1], differences(edges))
        if len(needed):
            density = interpolate(self.edges, density, g.ravel()).reshape(g.shape)
        weights = (density * differences(edges)[:, None] * WEIGHTS).ravel()
        kept = (np.abs(weights) > _UNLIKELY * math.exp(-cutoff)).nonzero()[0][:: 1 if self.overlap > 0 else -1]
        return self.overlap * g.ravel()[kept], weights[kept]
