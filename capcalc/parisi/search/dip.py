"""A local minimum of the first-order test's G, known only from a probe on either side of it."""

from typing import NamedTuple

import numpy as np

from capcalc.parisi.search import steering

_ACROSS = np.linspace(0.002, 0.998, 499)


class Dip(NamedTuple):
    """G and its slope at two neighbouring probes, which are `width` apart in the logit."""

    left: int
    width: float
    low: float
    high: float
    fall: float
    rise: float

    @property
    def cubic_minimum(self) -> tuple[float, float]:
        """The fraction of the way across at which the cubic through these values is least, and its value there."""
        x, step, fall, rise = _ACROSS, self.high - self.low, self.fall * self.width, self.rise * self.width
        cubic = x * step + x * (1 - x) * ((1 - x) * (fall - step) - x * (rise - step))
        return float(x[cubic.argmin()]), self.low + float(cubic.min())

    @property
    def lower_bound(self) -> float:
        """Where the two tangents meet. That is no bound unless G is convex, so twice the cubic's dip counts too."""
        meeting = (self.high - self.low - self.rise * self.width) / (self.fall - self.rise)
        ends = min(self.low, self.high)
        return min(self.low + self.fall * min(max(meeting, 0), self.width), 2 * self.cubic_minimum[1] - ends, ends)

    @property
    def _lower_end(self) -> tuple[float, float]:
        return min((self.low, self.fall), (self.high, self.rise))

    @property
    def is_located(self) -> bool:
        return abs(self._lower_end[1]) * self.width < steering.LOCATED * (self.rise - self.fall)

    @property
    def bottom(self) -> float:
        value, slope = self._lower_end
        return max(value - slope**2 * self.width / (2 * (self.rise - self.fall)), self.lower_bound)
