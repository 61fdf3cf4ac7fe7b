"""The function from which the recursion starts."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from capcalc.numerics.arrays import EMPTY, Array


class TopColumns(NamedTuple):
    value: Array
    slope: Array
    curvature: Array
    source: Array  # the derivative in the top parameter (c, or −q_n at unit weight), up to a constant
    source_change: Array  # the derivative of `source` in that parameter

    @classmethod
    def of(cls, value: Array, slope: Array, curvature: Array) -> "TopColumns":
        """The usual case, in which the source is U′²/2."""
        square = slope * slope
        return cls(value, slope, curvature, square / 2, square * curvature)

    @property
    def stacked(self) -> Array:
        """In the order in which panels hold them."""
        return np.array((self.curvature, self.slope, self.value, self.source, self.source_change)).T


class Ends(NamedTuple):
    """To the left of `left`, and to the right of `right`."""

    left: float = -math.inf
    right: float = math.inf

    def widened(self, distance: float) -> "Ends":
        return Ends(self.left - distance, self.right + distance)


class Terminal(NamedTuple):
    columns: Callable[[Array], TopColumns]  # at sorted points
    centres: Array  # where the function has features,
    widths: Array  # and how wide a panel may be there
    joints: Array = EMPTY  # where it is not smooth, so that a panel must end
    rough: Array = EMPTY  # the joints at which it jumps or has a cusp
    smoothness: float = 0.0  # if it is as smooth as a wall under a Gaussian of this standard deviation
