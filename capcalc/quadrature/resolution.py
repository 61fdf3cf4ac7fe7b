"""How finely the transform is computed."""

import math
from typing import NamedTuple


class Resolution(NamedTuple):
    span: float  # the width of a quadrature cell, in standard deviations of the kernel
    spacing: float  # that between the nodes of a lattice; 0 if every level must lie on panels
    cutoff: float  # kernel weights below exp(−cutoff) of the peak are dropped
    feature: float  # the width of a panel, in standard deviations of the smoothing that made its feature
    truncation: float  # the interpolation error allowed, relative to the value; Gauss nodes roughly square it
    noise: float  # the relative error to expect in a value
    most_pairs: int  # of a point and a cell. Finer nodes get more, so that a path that was found can be checked
    widest: float = math.inf  # a cap on panel widths, for when the law of the walk must be resolved too
    has_hessian: bool = True  # without it a pass costs n, not n³

    @property
    def reach(self) -> float:
        """The cutoff in standard deviations."""
        return math.sqrt(2 * self.cutoff)

    @property
    def is_for_law(self) -> bool:
        return self.widest < math.inf

    @property
    def without_hessian(self) -> "Resolution":
        return self._replace(has_hessian=False)

    @property
    def on_panels(self) -> "Resolution":
        return self._replace(spacing=0)

    def for_rare_events(self, probability: float) -> "Resolution":
        """Reach far enough to keep relative accuracy in an event of this probability."""
        return self._replace(cutoff=self.cutoff - math.log(probability))


STANDARD = Resolution(
    span=7.0, spacing=0.75, cutoff=25.0, feature=2.0, truncation=2e-6, noise=1e-11, most_pairs=400_000
)
FINE = Resolution(span=6.0, spacing=0.68, cutoff=30.0, feature=1.5, truncation=6e-8, noise=2e-13, most_pairs=900_000)
FINEST = Resolution(
    span=4.5, spacing=0.62, cutoff=36.0, feature=1.1, truncation=1e-9, noise=2e-14, most_pairs=1_500_000
)
_STANDARD_LIMIT = 5e-10


def resolutions_for(tolerance: float) -> tuple[Resolution, Resolution]:
    """The resolution to search at, and the finer one at which the winning path is evaluated again."""
    return (STANDARD, FINE) if tolerance >= _STANDARD_LIMIT else (FINE, FINEST)
