"""The standard Gaussian restricted to an interval, accurate for narrow and for distant intervals."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import numpy as np
from scipy.special import erfcx

from capcalc.numerics.arrays import Array

LOG_ROOT_2PI = 0.5 * math.log(2 * math.pi)
_FAR = 1e150  # stands for an infinite end, so that no product is inf × 0
_NARROW = 0.5  # below this change of the exponent across an interval, its two tails would cancel
_LEAST_ANCHOR = 1e-3
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)

_record: ContextVar[list[tuple[Array, Array]] | None] = ContextVar("intervals", default=None)


class Truncated(NamedTuple):
    """Z on an interval, measured from the interval's point nearest to 0 (its anchor), where nothing cancels."""

    log_scaled_mass: Array  # log P(Z in the interval) + anchor²/2
    mean: Array  # of Z − anchor
    lost_variance: Array  # 1 − Var Z


def scaled_tail(z: Array) -> Array:
    """P(Z ≥ z) exp(z²/2), for z ≥ 0."""
    return erfcx(z * math.sqrt(1 / 2)) / 2


def truncate(lower: Array, width: Array, upper: Array) -> Truncated:
    """Restrict Z to [lower, upper]. The width is given too, since upper − lower can have lost its digits."""
    if (record := _record.get()) is not None:
        record.append((lower, upper))
    # Mirror, so that `near` is the end closer to 0 and `far` is positive.
    mirrored = upper < -lower
    near = np.maximum(np.where(mirrored, -upper, lower), -_FAR)
    far = np.minimum(np.where(mirrored, -lower, upper), _FAR)
    width = np.minimum(width, _FAR)
    inside = near < 0
    anchor = np.maximum(near, 0)
    near_density = np.exp(np.minimum(near, 0) ** 2 / -2)
    far_density = np.exp(np.where(inside, far * far, width * (near + far)) / -2)
    near_tail = near_density * scaled_tail(np.abs(near))
    far_tail = far_density * scaled_tail(far)
    narrow = width * np.maximum(far, 1) < _NARROW
    outside = np.where(inside & ~narrow, near_tail + far_tail, 0)
    mass = np.where(inside | narrow, 1 - outside, near_tail - far_tail)
    log_mass = np.where(inside, np.log1p(-outside), np.log(mass))
    norm = math.exp(-LOG_ROOT_2PI) / mass
    mean = (near_density - far_density) * norm
    lost = mean * mean - (near * near_density - far * far_density) * norm
    mean -= anchor
    # Far out these differences are all rounding; the exponential law's moments bound them.
    reach = 1 / np.maximum(anchor, _LEAST_ANCHOR)
    mean = np.minimum(np.maximum(mean, 0), reach)
    lost = np.minimum(np.maximum(lost, 1 - reach * reach), 1)
    if narrow.any():
        half = width[narrow, None] / 2
        offset = np.minimum(near[narrow, None], 0) + half * (1 + _NODES)
        weight = half * _WEIGHTS * np.exp(-offset * (anchor[narrow, None] + offset / 2))
        total = weight.sum(axis=1)
        log_mass[narrow] = np.log(total) - LOG_ROOT_2PI
        mean[narrow] = (weight * offset).sum(axis=1) / total
        lost[narrow] = 1 - (weight * offset**2).sum(axis=1) / total + mean[narrow] ** 2
    return Truncated(log_mass, np.where(mirrored, -mean, mean), lost)


def log_mass(lower: Array, upper: Array) -> Array:
    """log P(lower ≤ Z ≤ upper)."""
    anchor = np.clip(0, lower, upper)
    return truncate(lower, upper - lower, upper).log_scaled_mass - anchor * anchor / 2


@contextmanager
def recording() -> Iterator[list[tuple[Array, Array]]]:
    """Collect the ends of every interval evaluated inside the block, for the audit."""
    record: list[tuple[Array, Array]] = []
    token = _record.set(record)
    try:
        yield record
    finally:
        _record.reset(token)
