"""The one root finder for a parameter outside the path: a load, or the parameter of a set."""

from collections.abc import Callable

_MOST_STEPS = 200


def root_between(
    function: Callable[[float], float], low: float, high: float, precision: float, by_sign: bool = False
) -> float:
    """Of a function that has opposite signs at the ends. With `by_sign`, nothing but its signs is trusted."""
    from scipy.optimize import bisect, brentq  # slow to import, and most commands do without it

    return float((bisect if by_sign else brentq)(function, low, high, xtol=precision, maxiter=_MOST_STEPS))
