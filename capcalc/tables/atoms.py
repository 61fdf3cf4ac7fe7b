"""The point masses of a law that is given as a table."""

from collections.abc import Sequence

_WIDEST, _LIGHTEST = 2e-5, 1e-3


def point_masses(places: Sequence[float], density: Sequence[float], cdf: Sequence[float]) -> list[tuple[float, float]]:
    """Each place at which the cdf jumps by more than the density explains, and that jump."""
    steps = ((k, places[k] - places[k - 1], cdf[k] - cdf[k - 1]) for k in range(1, len(places)))
    return [
        (places[k], mass)
        for k, width, mass in steps
        if width < _WIDEST and mass > _LIGHTEST + 2 * density[k - 1] * width
    ]
