"""Many roots at once, by Newton's method in a bracket. scipy's array solvers take no derivative and import slowly."""

from collections.abc import Callable

import numpy as np

from capcalc.numerics.arrays import EPSILON, Array, Mask

_MOST_STEPS = 200
_PATIENCE = 12  # Newton's steps can hop between the ends of the bracket, so after these every other step halves it


def rising_roots(
    newton: Callable[[Array, int], tuple[Array, Array, Mask]], start: Array, below: Array, above: Array
) -> tuple[Array, bool]:
    """The zeros of rising functions, each between `below` and `above`, and whether all were found.

    newton(x, turn) gives the values at x, the next guesses, and which of those are final. A guess outside the bracket
    gives way to the bracket's middle, so a function with no derivative can guess NaN.
    """
    x = start
    for turn in range(_MOST_STEPS):
        value, guess, is_final = newton(x, turn)
        below, above = np.where(value < 0, x, below), np.where(value > 0, x, above)
        is_outside = ~((below <= guess) & (guess <= above))
        if turn > _PATIENCE and turn % 2:
            is_outside |= ~is_final & np.isfinite(above - below)
        outside = is_outside.nonzero()[0]
        guess[outside] = (below[outside] + above[outside]) / 2
        is_final = is_final | (guess == x) | (above - below < EPSILON * np.abs(x))
        x = guess
        if is_final.all():
            return x, True
    return x, False


def crossings(is_past: Callable[[Array], Mask], below: Array, above: Array, precision: float) -> Array:
    """By bisection, where a test that fails at `below` and holds at `above` begins to hold."""

    def halve(x: Array, turn: int) -> tuple[Array, Array, Mask]:
        is_final = (above - below) / 2**turn <= precision * np.maximum(np.abs(x), 1)
        return np.where(is_past(x), 1, -1), np.full(len(x), np.nan), is_final

    return rising_roots(halve, (below + above) / 2, below, above)[0]
