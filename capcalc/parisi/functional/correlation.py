"""How the overlap q of two configurations becomes the correlation ξ(q) of their projections."""

import numpy as np

from capcalc.numerics.arrays import Array, differences
from capcalc.parisi.functional.expansion import Expansion
from capcalc.parisi.functional.path import Path


class Correlation:
    """A perceptron's: ξ(q) = q."""

    is_linear = True
    top_slope = 1.0  # ξ′(1)
    is_flat_at_zero = False
    accuracy = 0.0  # relative, of Φ through ξ

    def loss(self, distance: Array) -> Array:
        """1 − ξ(q), for distance = 1 − q. Both keep their relative accuracy near 0."""
        return distance

    def seen(self, path: Path) -> Path:
        """The path on which the channel runs."""
        return path

    def pulled_back(self, channel: Expansion, path: Path) -> Expansion:
        """From the expansion around that path to the one around the overlaps."""
        return channel


class CurvedCorrelation(Correlation):
    is_linear = False

    def derivatives(self, distance: Array) -> tuple[Array, Array]:
        """ξ′ and ξ″."""
        raise NotImplementedError

    def seen(self, path: Path) -> Path:
        losses = np.concatenate(([1], self.loss(path.remaining), [0]))
        lengths = np.maximum(-differences(losses), 0) * (path.lengths > 0)
        return path.with_unknowns(lengths, path.weights, path.free_tail * self.top_slope)

    def pulled_back(self, channel: Expansion, path: Path) -> Expansion:
        # A unit of ∫γ at the overlap q is ξ′(q) units for the channel.
        slope, curvature = self.derivatives(np.append(path.remaining, [0] * path.end_levels))
        units = np.append(slope, np.ones(path.steps))
        return channel._replace(
            force=channel.force * slope,
            force_rate=channel.force_rate * slope**2 + channel.force * curvature,
            hessian=channel.hessian * np.outer(units, units),
        )


LINEAR = Correlation()
