"""Upper bounds on a capacity, from one path of exact numbers."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import accumulate, pairwise
from typing import NamedTuple

from flint import arb, ctx

from capcalc.proofs.level import Level
from capcalc.proofs.parabola import Layer, ball
from capcalc.proofs.tops import HardWall, LogCosh, Set, SquaredDistance
from capcalc.proofs.transform import Allowance, Transform

PRECISION = 192  # bits
Numbers = Sequence[Fraction]
# These only decide how tight a ball is: how fast the allowed error grows where the walk is unlikely, and its limit.
_RARITY, _FAR_RARITY, _NEAR_ERROR, _LOOSEST, _CORE = 0.4, 0.1, 0.01, 1e100, 3


class NotAPathError(ValueError):
    pass


class Accuracy(NamedTuple):
    """What to aim for. No bound depends on it for its truth."""

    relative: float
    size: float  # roughly that of the channel term
    advance: Callable[[], None] = lambda: None  # called now and then


def _layers(times: Numbers, heights: Numbers) -> list[tuple[Fraction, Fraction]]:
    """Each height holds up to its time, from the time before it or from 0. Layers of no length are left out."""
    if (
        len(times) != len(heights)
        or any(b < a for each in (times, heights) for a, b in pairwise((Fraction(0), *each)))
        or min(heights, default=1) <= 0
    ):
        raise NotAPathError("times and heights must not decrease, and the heights must be positive")
    return [(b - a, height) for (a, b), height in zip(pairwise((Fraction(0), *times)), heights, strict=True) if b > a]


def _allowance(
    error: float, core: tuple[float, float], time: float, tilt: float, advance: Callable[[], None]
) -> Allowance:
    def allowed(lower: float, upper: float) -> float:
        advance()
        rarity = max(lower - core[1], core[0] - upper, 0) ** 2 / time if time else 0
        return min(
            error * math.exp(min(_RARITY * rarity, math.log(_LOOSEST))),
            max((_NEAR_ERROR + _FAR_RARITY * rarity) / tilt, error),
        )

    return allowed


class Recursion:
    """The value at 0 after some layers. Later paths share the levels in which they end like the first."""

    def __init__(self, top: Level, error: float, core: tuple[float, float], advance: Callable[[], None]) -> None:
        self._error, self._core, self._advance = error, core, advance
        self._levels: dict[tuple[tuple[Fraction, Fraction], ...], Level] = {(): top}

    def __call__(self, layers: Sequence[tuple[Fraction, Fraction]]) -> arb:
        times, error = [Fraction(0), *accumulate(variance for variance, _ in layers)], self._error / max(len(layers), 1)
        levels = self._levels if len(self._levels) == 1 else dict(self._levels)
        for index in reversed(range(len(layers))):
            if (key := tuple(layers[index:])) not in levels:
                above, own = (
                    _allowance(error, self._core, float(time), float(key[0][1]), self._advance)
                    for time in (times[index + 1], times[index])
                )
                levels[key] = Transform(levels[key[1:]], Layer(*map(ball, key[0])), above, own)
        return levels[tuple(layers)].at(0)


def _core(allowed: Set) -> tuple[float, float]:
    """Where the walk is likely, give or take its spread."""
    if not allowed.intervals:
        return -math.inf, math.inf
    # The tilt pushes a walk out of a gap, toward either end.
    gaps = pairwise([(-math.inf, -math.inf), *allowed.intervals, (math.inf, math.inf)])
    near = [(left, right) for (_, left), (right, _) in gaps if left < _CORE and right > -_CORE]
    lefts, rights = ([float(end) for end in ends if math.isfinite(end)] for ends in zip((0, 0), *near, strict=True))
    return min(lefts), max(rights)


def channel_at_zero_temperature(allowed: Set, unit: Fraction, q: Numbers, mu: Numbers, accuracy: Accuracy) -> arb:
    """f for the set unit × allowed. mu[0] holds from 0 to q[0], and mu[-1] from q[-1] to 1."""
    *layers, top = [(variance / unit**2, tilt * unit**2) for variance, tilt in _layers([*q, Fraction(1)], mu)]
    error = accuracy.relative * accuracy.size / float(unit**2)
    return ball(unit**2) * Recursion(
        SquaredDistance(allowed, Layer(*map(ball, top))), error, _core(allowed), accuracy.advance
    )(layers)


def hard_channel(allowed: Set, unit: Fraction, q: Numbers, gamma: Numbers, accuracy: Accuracy) -> arb:
    """Φ for the set unit × allowed. gamma[0] holds from 0 to q[0], and γ is 1 from q[-1] on."""
    *layers, top = [(variance / unit**2, tilt) for variance, tilt in _layers([*q, Fraction(1)], [*gamma, Fraction(1)])]
    if q[-1] == 1:
        raise NotAPathError("the last overlap must be below 1")
    return Recursion(
        HardWall(allowed, ball(top[0])), accuracy.relative * accuracy.size, _core(allowed), accuracy.advance
    )(layers)


def spherical_cost(q: Numbers, mu: Numbers) -> arb:
    """½ ∫ dt / (1 + ∫_t^1 μ)."""
    cost, freedom = arb(0), Fraction(1)
    for variance, tilt in reversed(_layers([*q, Fraction(1)], mu)):
        cost += ball(tilt * variance / freedom).log1p() / ball(2 * tilt)
        freedom += tilt * variance
    return cost


def ising_cost(a: Numbers, gamma: Numbers, accuracy: Accuracy) -> tuple[list[Fraction], arb]:
    """Lower bounds on ρ(a), and a ball whose upper end bounds A at every path of overlaps below those."""
    weights = [after - before for before, after in pairwise((*gamma, Fraction(1)))]
    drift, step = float(sum(variance * tilt for variance, tilt in _layers(a, gamma))), Fraction(accuracy.relative)
    if min(weights) <= 0 or any(after == before for before, after in pairwise(a)):
        raise NotAPathError("gamma must rise to below 1, and the fields must rise")
    recursion = Recursion(LogCosh(), accuracy.relative**2, (-drift, drift), accuracy.advance)

    def transform(fields: Numbers) -> arb:
        return recursion(_layers(fields, gamma)) - ball(fields[-1]) / 2

    value, overlaps = transform(a), [Fraction(0)]
    for index, (weight, (below, own)) in enumerate(zip(weights, pairwise((Fraction(0), *a)), strict=True)):
        move = min(step * own, (own - below) / 2)
        least = (
            2 * (transform([*a[:index], own - move, *a[index + 1 :]]) - value) / ball(weight * move) if move else arb(0)
        )
        # ρ does not decrease, so the bound on the level below holds here too.
        overlaps.append(max(overlaps[-1], _exact(least.lower()) if least.is_finite() else Fraction(0)))
    return overlaps[1:], value + (value - transform([(1 + step) * each for each in a])) / ball(step)


def _exact(number: arb) -> Fraction:
    mantissa, exponent = number.mid().man_exp()
    return int(mantissa) * Fraction(2) ** int(exponent)


def _upper_ratio(spin_side: arb, channel: arb) -> Fraction | None:
    ratio = spin_side.upper() / -channel.upper()
    return _exact(ratio.upper()) if channel < 0 and spin_side.upper() > 0 and ratio.is_finite() else None


def spherical_bound(allowed: Set, unit: Fraction, q: Numbers, mu: Numbers, accuracy: Accuracy) -> Fraction | None:
    """A load above which there is no solution; None if the balls are too wide to give one."""
    with ctx.workprec(PRECISION):
        return _upper_ratio(spherical_cost(q, mu), channel_at_zero_temperature(allowed, unit, q, mu, accuracy))


def ising_bound(
    allowed: Set, unit: Fraction, q: Numbers, a: Numbers, gamma: Numbers, accuracy: Accuracy
) -> tuple[list[Fraction], Fraction | None]:
    """The same for Ising spins, and its overlaps: q, lowered wherever it is not shown to be at most ρ(a)."""
    with ctx.workprec(PRECISION):
        least, cost = ising_cost(a, gamma, accuracy)
        overlaps = [min(pair) for pair in zip(q, least, strict=True)]
        return overlaps, _upper_ratio(arb.const_log2() + cost, hard_channel(allowed, unit, overlaps, gamma, accuracy))
