"""Beyond a set's outermost ends, a level near overlap 1 is never visited, or is a parabola. Neither needs nodes."""

import math
from itertools import accumulate

import numpy as np

from capcalc.numerics.arrays import Array
from capcalc.potentials.terminal import Ends

_THINNING = 4  # one edge in so many stays on a parabola, or the rounding of its far values would swamp the near ones


class Outskirts:
    """Of a potential that is −∞ beyond its `walls`, and at its highest beyond its `plateaus`.

    Beyond a wall U is −depth²/2λ, where λ is the tail plus the ∫γ above the level, so a layer contracts the depth.
    """

    def __init__(
        self, walls: Ends, plateaus: Ends, layers: list[tuple[float, float]], tail: float, is_cold: bool, reach: float
    ) -> None:
        """`layers` are the variances and tilts, from the bottom up."""
        self._walls, self._plateaus, self._layers, self._reach = walls, plateaus, layers, reach
        above, self._is_cold = layers[:0:-1], is_cold
        self._freedoms = list(accumulate((variance * tilt for variance, tilt in above), initial=tail))[::-1]
        self._times_left = list(accumulate((variance for variance, _ in above), initial=0 if is_cold else tail))[::-1]

    def visited(self, index: int, first: int, span: tuple[float, float]) -> Ends:
        """At a level, by the kernels of the walks that were within `span` at the level `first`."""
        depth = max(self._walls.left - span[0], span[1] - self._walls.right, 0)
        for level in range(first + 1, index + 1) if self._walls != Ends() else ():
            depth *= self._freedoms[level] / self._freedoms[level - 1]
            depth += self._reach * math.sqrt(self._layers[level][0])
        return self._walls.widened(depth)

    def thinned(self, index: int, edges: Array) -> Array:
        """Without most of the edges that lie out of reach of the set's ends."""
        left, right = self._plateaus.widened(self._reach * math.sqrt(self._times_left[index]))
        if self._is_cold and self._walls != Ends():
            # In units of λ, the depth is a Brownian motion.
            freedoms, layers = self._freedoms[index:], self._layers[index + 1 :]
            time = sum(variance / (freedoms[k] * freedoms[k + 1]) for k, (variance, _) in enumerate(layers))
            beyond = self._walls.widened(self._reach * freedoms[0] * math.sqrt(time))
            left, right = max(left, beyond.left), min(right, beyond.right)
        first, last = max(edges.searchsorted(left) - 1, 0), min(edges.searchsorted(right), len(edges) - 1)
        places = {0, *range(first, 0, -_THINNING), *range(first, last), *range(last, len(edges), _THINNING)}
        return edges[np.array(sorted({*places, len(edges) - 1}))]
