"""Damped Newton descent on a path with a given number of levels. Levels that merge or vanish are dropped."""

import math
from typing import NamedTuple

import numpy as np

from capcalc.numerics.arrays import TINY, Array, largest, length
from capcalc.parisi.functional.path import Path
from capcalc.parisi.objective import Iterate
from capcalc.parisi.search import steering
from capcalc.quadrature.resolution import FINEST


class Descent(NamedTuple):
    best: Iterate
    shortfall: float  # how much lower Newton's model puts the minimum


class _Step(NamedTuple):
    move: Array
    gain: float  # as the model predicts it
    shortfall: float


def _solve(gradient: Array, hessian: Array, radius: float, lowest: Array) -> _Step:
    """Damping by |gradient|/radius bounds the step, and hides the flat directions until the steep ones settle."""
    if not len(gradient):
        return _Step(gradient, 0, 0)
    curvatures, axes = np.linalg.eigh(hessian)
    slopes = gradient.dot(axes)
    # Away from the minimum the flat directions' curvatures have either sign, so only their sizes are trusted.
    sizes = np.abs(curvatures)
    damping = length(slopes) / radius + steering.FLAT_CURVATURE * largest(sizes) + TINY
    # Near the minimum the damping should cost nothing, so it falls with the length of the step.
    damping *= min(max(length(slopes / (sizes + damping)) / radius, steering.LEAST_DAMPING), 1)
    along = slopes / (-damping - sizes)
    move = axes.dot(along)
    share = 1 / max(1, length(along) / radius, largest(move / lowest))
    gain = -share * (slopes.dot(along) + share * curvatures.dot(along * along) / 2)
    shortfall = slopes.dot(slopes / (np.maximum(2 * curvatures, np.abs(slopes)) + TINY))
    return _Step(share * move, float(gain), float(shortfall))


def _newton_step(current: Iterate, radius: float) -> _Step:
    """The lowest overlap may come to rest at exactly 0, and may leave it again."""
    gradient, hessian = current.derivatives
    lowest, floor = current.cost.coordinates.lowest, current.cost.coordinates.floor
    step, at_zero = _solve(gradient, hessian, radius, lowest), floor == 0
    slope, curvature = gradient[0], hessian[0, 0]
    # By symmetry 0 can be a maximum, beside which the slope is too slight to lead away.
    if floor > -steering.BESIDE_ZERO and _is_maximum(slope, curvature, current.noise):
        rise = min(radius, 1 / 2)
        if (gain := -curvature * rise**2 / 2) > step.gain:
            return _Step(np.append(rise, 0 * gradient[1:]), gain, max(gain, step.shortfall))
    if step.move[0] >= steering.TOWARD_ZERO * floor and not at_zero:
        return step
    rest = _solve(gradient[1:] + floor * hessian[1:, 0], hessian[1:, 1:], radius, lowest[1:])
    move = np.append(floor, rest.move)
    gain = -float(gradient @ move + move @ hessian @ move / 2)
    pinned = _Step(move, gain, max(gain - rest.gain, 0) + rest.shortfall)
    if not at_zero:
        return pinned if gain > 0 or step.move[0] < floor else step
    return step if step.move[0] > 0 and slope < -steering.LEAVES_ZERO * abs(curvature) else pinned


def _is_maximum(slope: float, curvature: float, noise: float) -> bool:
    return curvature < -steering.SADDLE_NOISES * noise and abs(slope) < -steering.BESIDE_ZERO * curvature


def _sizes(current: Iterate) -> Array:
    """The logarithm of each level's weight, and of the length that follows it."""
    path = current.path
    is_apart = path.remaining > (steering.LOST_TAIL if path.tail else steering.LOST_FROZEN_TAIL)
    shares = path.lengths[1:] / np.maximum(path.remaining, TINY) * is_apart
    return np.log(np.maximum(np.array((path.weights, shares)), TINY))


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
    simpler = None if partner is None else current.moved_to(current.point.without(int(level), partner))
    if simpler is None:
        return None
    excess = simpler.value - current.value - current.noise
    if excess > 0 and excess > min(_newton_step(simpler, 1).shortfall - shortfall / 2, steering.BLURRED * shortfall):
        return None
    return simpler


def _taken(current: Iterate, step: _Step, radius: float) -> tuple[Iterate, float, bool]:
    """The iterate after trying a step, the next radius, and whether the step was lost in rounding."""
    trial, distance = current.moved_to(current.cost.coordinates.moved(step.move)), length(step.move)
    wanted = current.value - steering.ACCEPTED * step.gain + current.noise
    if trial and trial.value > wanted:
        trial = _corrected(trial, current.value, distance)
    if not trial or trial.value > wanted:
        return current, distance / 3, step.gain < steering.BLURRED * current.noise
    fall = current.value - trial.value
    if step.shortfall < current.noise:  # values no longer tell steps apart, but gradients still do
        return trial, radius, True
    if fall < 0:  # within the noise, but the steps may be going round in circles
        return trial, radius, True
    if fall > steering.GOOD * step.gain:
        return trial, min(max(radius, steering.WIDENING * distance), steering.LONGEST_STEP), False
    return trial, radius, False


def _corrected(trial: Iterate, to_beat: float, distance: float) -> Iterate:
    """The troughs are narrow and curved, so a good step often lands on a wall. A short second step comes down it."""
    step = _newton_step(trial, distance / 2)
    if trial.value - 2 * step.gain > to_beat:
        return trial
    second = trial.moved_to(trial.cost.coordinates.moved(step.move))
    return second if second and second.value < trial.value else trial


def descend(current: Iterate, precision: float = 0, stop_below: float = -math.inf) -> Descent:
    """Descend until the model promises less than `precision` (0: until rounding), or a value is below `stop_below`."""
    if current.objective.is_scale_free and not current.path.steps:  # nothing is left to vary
        return Descent(current, 0)
    radius = steering.FIRST_STEP
    reference, polished = np.maximum(_sizes(current), steering.SMALLEST_LOG), 0
    # Where every pattern can reach its best value, the infimum lies at c = ∞.
    farthest = math.inf if current.path.steps else steering.RUNAWAY * current.path.free_tail.min(initial=math.inf)
    for _ in range(steering.MOST_NEWTON_STEPS):
        step = _newton_step(current, radius)
        if current.value < stop_below or current.path.tail > farthest:
            break
        shrunk = reference - _sizes(current) if current.path.steps else reference * 0
        is_stuck = polished >= steering.POLISHING_STEPS or radius < steering.SHORTEST_STEP
        is_done = is_stuck or step.shortfall <= max(precision, steering.EXACT * current.noise)
        if shrunk.max(initial=0) > steering.SHRUNK / (1 + is_done):
            if simpler := _simplified(current, shrunk, step.shortfall):
                current, reference, polished = simpler, _sizes(simpler), 0
            else:
                reference.flat[shrunk.argmax()] -= shrunk.max()
            if simpler or is_done:
                continue
        if is_done:
            break
        current, radius, is_blurred = _taken(current, step, radius)
        polished += is_blurred
    else:
        step = _newton_step(current, radius)
    return Descent(current, step.shortfall)


def stationary(near: Iterate) -> Iterate:
    """After a descent, solve the path's own equations. They stay sharp where the value is flat to rounding."""
    best = current = near.objective.evaluate(near.point, FINEST)
    shortest = steering.NEARLY_STATIONARY
    for _ in range(steering.POLISHING_STEPS + 1):
        (gradient, hessian), free = current.derivatives, slice(int(current.cost.coordinates.floor == 0), None)
        step = np.zeros(len(gradient))
        step[free] = -np.linalg.lstsq(hessian[free, free], gradient[free])[0]
        if not (longest := np.abs(step).max()) < shortest / 2:
            break
        best, shortest = current, longest
        if longest < steering.STATIONARY or not (moved := current.moved_to(current.cost.coordinates.moved(step))):
            break
        current = moved
    return best
