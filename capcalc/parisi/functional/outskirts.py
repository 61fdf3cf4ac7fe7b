"""Beyond a set's outermost ends, a level near overlap 1 is never visited, or is a parabola. Neither needs nodes."""

import math
from itertools import accumulate, pairwise

import numpy as np

from capcalc.numerics.arrays import TINY, Array
from capcalc.parisi.functional.path import Path
from capcalc.potentials.terminal import Ends

_THINNING = 4  # one edge in so many stays on a parabola, or the rounding of its far values would swamp the near ones


class Outskirts:
    """Of a potential that is −∞ beyond its `walls`, and at its highest beyond its `plateaus`.

    Beyond a wall U is −depth²/2λ, where λ is the tail plus the ∫γ above the level, so a layer contracts the depth.
    """

    def __init__(
        self,
        walls: Ends,
        plateaus: Ends,
        layers: list[tuple[float, float]],
        path: Path,
        lowest: tuple[float, float],
        reach: float,
    ) -> None:
        """`layers` are the variances and tilts, from the bottom up, and `lowest` is the span of the lowest level."""
        self._walls, self._plateaus, self._layers, self._reach = walls, plateaus, layers, reach
        above, self._is_cold = layers[:0:-1], bool(path.end_levels)
        self._freedoms = list(accumulate((variance * tilt for variance, tilt in above), initial=path.tail))[::-1]
        top = 0 if self._is_cold else path.tail
        self._times_left = list(accumulate((variance for variance, _ in above), initial=top))[::-1]
        self._depths = [max(walls.left - lowest[0], lowest[1] - walls.right, 0)]
        for (variance, _), (below, own) in zip(layers[1:], pairwise(self._freedoms), strict=True):
            self._depths.append(self._depths[-1] * own / (below + TINY) + reach * math.sqrt(variance))

    def visited(self, index: int) -> Ends:
        """At a level, by the kernels of the one below it."""
        return self._walls.widened(self._depths[index])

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
