"""Damped Newton descent on a path with a given number of levels. Levels that merge or vanish are dropped."""

import math
from typing import NamedTuple

import numpy as np

from capcalc.arrays import Array
from capcalc.errors import UnreachableError
from capcalc.parisi.path import Path
from capcalc.parisi.problem import Iterate

_MOST_STEPS = 120
_LONGEST = 3.0  # a step, in the logarithmic coordinates
_SHRUNK = 2.0  # once an increment has fallen by this much in its logarithm, try the path without it


class Descent(NamedTuple):
    best: Iterate
    shortfall: float  # how much lower Newton's model puts the minimum


class _Step(NamedTuple):
    move: Array
    gain: float  # as the model predicts it
    shortfall: float


def attempt(like: Iterate, point: Path) -> Iterate | None:
    """The same objective at another point, or None if that is out of reach."""
    try:
        return like.problem.evaluate(point, like.resolution)
    except UnreachableError:
        return None


def _solve(gradient: Array, hessian: Array, radius: float, lowest: Array) -> _Step:
    """Damping by |gradient|/radius bounds the step, and hides the flat directions until the steep ones settle."""
    curvatures, axes = np.linalg.eigh(hessian)
    slopes = gradient @ axes
    # Off the valley floor the flat directions' curvatures have either sign, so only their sizes are trusted.
    sizes = np.abs(curvatures)
    damping = math.sqrt(slopes @ slopes) / radius + 1e-14 * sizes.max(initial=0) + 1e-300
    # Near the minimum the damping should cost nothing, so it falls with the length of the step.
    damping *= min(max(float(np.linalg.norm(slopes / (sizes + damping))) / radius, 0.01), 1)
    along = -slopes / (sizes + damping)
    along *= min(1, radius / (math.sqrt(along @ along) + 1e-300))
    along /= (axes @ along / lowest).max(initial=1)
    shortfall = (slopes**2 / (2 * np.maximum(curvatures, 0.5 * np.abs(slopes)) + 1e-300)).sum()
    return _Step(axes @ along, -float(slopes @ along + 0.5 * (curvatures * along) @ along), float(shortfall))


def _newton_step(current: Iterate, radius: float) -> _Step:
    """The lowest overlap may come to rest at exactly 0, and may leave it again."""
    gradient, hessian = current.derivatives
    chart = current.cost.chart
    step, floor = _solve(gradient, hessian, radius, chart.lowest), chart.floor
    at_zero = floor == 0
    if step.move[0] >= 0.9 * floor and not at_zero:
        return step
    rest = _solve(gradient[1:] + floor * hessian[1:, 0], hessian[1:, 1:], radius, chart.lowest[1:])
    move = np.append(floor, rest.move)
    gain = -float(gradient @ move + 0.5 * move @ hessian @ move)
    pinned = _Step(move, gain, max(gain - rest.gain, 0) + rest.shortfall)
    if not at_zero:
        return pinned if gain > 0 or step.move[0] < floor else step
    if gradient[0] < 0 and step.move[0] > 0 and gradient[0] < -1e-9 * abs(hessian[0, 0]):
        return step
    if hessian[0, 0] < -10 * current.noise and abs(gradient[0]) < -1e-3 * hessian[0, 0]:  # 0 is a maximum, by symmetry
        length = min(radius, 0.5)
        gain = -0.5 * hessian[0, 0] * length**2
        if gain > pinned.gain:
            return _Step(np.append(length, 0 * rest.move), gain, max(gain, pinned.shortfall))
    return pinned


def _sizes(current: Iterate) -> Array:
    """The logarithm of each level's weight, and of the length that follows it."""
    path = current.path
    # Below a frozen top, a level can come so close to overlap 1 that its length is all rounding.
    shares = path.lengths[1:] / np.maximum(path.remaining, 1e-300) * (path.remaining > (1e-13 if path.tail else 1e-9))
    return np.log(np.maximum(np.stack((path.weights, shares)), 1e-300))


def _merge_partner(path: Path, level: int, by_weight: bool) -> int | None:
    top = path.steps
    if not by_weight:
        return level + 1 if level < top else None
    neighbours = [other for other in (level - 1, level + 1) if 0 <= other <= top]
    return min(neighbours, key=lambda other: path.lengths[max(level, other)], default=None)


def _simplified(current: Iterate, shrunk: Array, shortfall: float) -> Iterate | None:
    """The path without its most shrunken increment, if that is no worse."""
    kind, level = np.unravel_index(shrunk.argmax(), shrunk.shape)
    partner = _merge_partner(current.path, int(level), by_weight=kind == 0)
    if partner is None:
        return None
    simpler = attempt(current, current.point.without(int(level), partner))
    if simpler is None:
        return None
    excess = simpler.value - current.value - current.noise
    if excess > 0 and excess > min(_newton_step(simpler, 1).shortfall - 0.5 * shortfall, 30 * shortfall):
        return None
    return simpler


def descend(current: Iterate, precision: float = 0.0, stop_below: float = -math.inf) -> Descent:
    """Descend until the model promises less than `precision` (0: until rounding), or a value is below `stop_below`."""
    radius, reference, polished = 1.0, np.maximum(_sizes(current), -100), 0
    # Where every pattern can reach its best value, the infimum lies at c = ∞.
    farthest = 1e8 * (current.path.c or math.inf) if current.path.steps == 0 else math.inf
    for _ in range(_MOST_STEPS):
        step = _newton_step(current, radius)
        if current.value < stop_below or current.path.tail > farthest:
            break
        shrunk = reference - _sizes(current)
        done = step.shortfall <= max(precision, 1e-6 * current.noise) or polished >= 3 or radius < 1e-5
        if shrunk.max(initial=0) > (_SHRUNK / 2 if done else _SHRUNK):
            if simpler := _simplified(current, shrunk, step.shortfall):
                current, reference, radius, polished = simpler, _sizes(simpler), max(radius, 0.3), 0
                continue
            reference.flat[shrunk.argmax()] -= shrunk.max()
            if done:
                continue
        if done:
            break
        trial = attempt(current, current.cost.chart.moved(step.move))
        length = float(np.linalg.norm(step.move))
        if trial and trial.value > current.value - 0.3 * step.gain + current.noise:
            trial = _corrected(trial, current.value, length)
        if not trial or trial.value > current.value - 0.01 * step.gain + current.noise:
            radius = length / 3
            polished += step.gain < 30 * current.noise
            continue
        if step.shortfall < current.noise:  # values no longer tell steps apart, but gradients still do
            polished += 1
        elif current.value - trial.value > 0.6 * step.gain:
            radius = min(max(radius, 2.5 * length), _LONGEST)
        elif current.value - trial.value < 0.2 * step.gain:
            radius = length / 2
            polished += step.gain < current.noise
        current = trial
    return Descent(current, _newton_step(current, radius).shortfall)


def _corrected(trial: Iterate, to_beat: float, length: float) -> Iterate:
    """The valleys are narrow and curved, so a good step often lands on a wall. A short second step comes down it."""
    step = _newton_step(trial, length / 2)
    if trial.value - 2 * step.gain > to_beat:
        return trial
    second = attempt(trial, trial.cost.chart.moved(step.move))
    return second if second and second.value < trial.value else trial
