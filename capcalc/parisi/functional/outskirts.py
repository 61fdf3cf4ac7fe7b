"""Beyond a set's outermost ends, a level near overlap 1 is never visited, or is flat. Neither needs many nodes."""

import math
from itertools import accumulate, pairwise

import numpy as np

from capcalc.numerics.arrays import TINY, Array
from capcalc.parisi.functional.path import Path
from capcalc.potentials.terminal import Ends


class Outskirts:
    """Of a potential that is −∞ beyond its `walls`, and at its highest beyond its `plateaus`."""

    def __init__(
        self, walls: Ends, plateaus: Ends, path: Path, variances: list[float], lowest: tuple[float, float], reach: float
    ) -> None:
        """`lowest` is the span of the lowest level, and `reach` that of a kernel, in standard deviations."""
        self._walls, self._plateaus, self._reach = walls, plateaus, reach
        above, tilts = variances[:0:-1], path.tilts.tolist()[:0:-1]
        self._times_left = list(accumulate(above, initial=0 if path.end_levels else path.tail))[::-1]
        # Beyond a wall U falls at least as fast as −depth²/2λ, where λ is the tail plus the ∫γ above the level.
        freedoms = list(accumulate(map(math.prod, zip(above, tilts, strict=True)), initial=path.tail))[::-1]
        self._depths = [max(walls.left - lowest[0], lowest[1] - walls.right, 0)]
        for variance, (below, own) in zip(variances[1:], pairwise(freedoms), strict=True):
            self._depths.append(self._depths[-1] * own / (below + TINY) + reach * math.sqrt(variance))

    def visited(self, index: int) -> Ends:
        """At a level, by the kernels of the one below it."""
        return self._walls.widened(self._depths[index])

    def thinned(self, index: int, edges: Array) -> Array:
        """With one panel on each plateau, from where no walk can leave it."""
        left, right = self._plateaus.widened(self._reach * math.sqrt(self._times_left[index]))
        inner = edges[max(edges.searchsorted(left) - 1, 1) : min(edges.searchsorted(right) + 1, len(edges) - 1)]
        return np.concatenate((edges[:1], inner, edges[-1:]))
