"""Where the first-order test looks: on a grid that is logarithmic toward both overlap 0 and overlap 1."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import expit

from capcalc.numerics.arrays import EMPTY, Array
from capcalc.parisi.functional.path import Path
from capcalc.parisi.objective import Iterate
from capcalc.parisi.priors.base import Cost
from capcalc.parisi.search import steering
from capcalc.parisi.search.steering import PLACES, SPACING

_SHORTEST = 1e-100


def _below_frozen_top(at: Iterate, index: int, logits: Array, from_zero: bool) -> Array:
    """The walk escapes in a time 1/γ², and the overlap is soon too close to 1 to tell."""
    path = at.path
    if from_zero:
        escape = path.tilts[index] ** 2 * at.point.lengths[index]
        lower, depth = np.interp(-steering.ESCAPE_LOGIT - math.log(escape), PLACES, logits), Cost.closest_probe + 3
    else:
        lower, depth = logits[0], max(steering.FROZEN_DEPTH * (Cost.closest_probe - path.logits[index - 1]), 2)
    return lower + np.arange(steering.ABOVE_TOP[0], depth, SPACING)


def _above_last_level(at: Iterate, index: int, logits: Array, from_zero: bool) -> Array:
    if from_zero:
        return np.interp(at.cost.middle_place, PLACES, logits) + steering.AROUND_MIDDLE
    last = at.path.logits[-1]
    depth = max(steering.DEEPEST_PROBE - last, steering.LEAST_DEPTH)
    heights = steering.ABOVE_TOP[: steering.ABOVE_TOP.searchsorted(depth) + 1]
    return logits[0] + heights[heights + last < at.cost.closest_probe]


def _below_a_level(at: Iterate, index: int, logits: Array, from_zero: bool) -> Array:
    own = at.path.logits[index]
    lower = logits[-1] - steering.FROM_ZERO - min(max(own, 0), steering.HIGHEST_LOGIT) if from_zero else logits[0]
    upper = min(logits[-1], lower + steering.WIDEST_SPAN)
    if index == 0 and own < 2:
        return upper + steering.BELOW_LOWEST
    span = max(upper - lower, 0 if from_zero else min(own - at.path.logits[index - 1], steering.HIGHEST_LOGIT))
    return np.linspace(lower, upper, max(math.ceil(span / SPACING), 2) + 1)[1:-1]


def probe_places(at: Iterate) -> list[Array]:
    """For each length of the path, the places of its probes."""
    lengths, path = at.point.lengths, at.path
    safe = np.maximum(lengths, _SHORTEST)[:, None]
    places = []
    for index, logits in enumerate(at.cost.logits_between(safe * expit(PLACES), safe * expit(-PLACES))):
        is_last = index == len(lengths) - 1
        if lengths[index] == 0 or (is_last and path.lengths[-1] < steering.LOST_FROZEN_TAIL):
            places.append(EMPTY)
            continue
        from_zero = index == 0 or path.times[index - 1] < steering.NEARLY_ZERO * path.lengths[index]
        is_frozen = path.tail == 0 and index == path.steps
        rule = _below_frozen_top if is_frozen else _above_last_level if is_last else _below_a_level
        wanted = rule(at, index, logits, from_zero)
        places.append(np.interp(wanted[wanted < logits[-1]], logits, PLACES))
    # Once A's force is stronger than all the others can be, G only rises.
    needed = expit(places[-1]).searchsorted(at.cost.share_until(at.strongest_force), side="right") + 1
    places[-1] = places[-1][: max(needed, steering.FEWEST_ABOVE_TOP)]
    return places


def with_probes(point: Path, places: list[Array]) -> tuple[Path, Array]:
    """The same path with levels of weight 0 at the probes, and each level's place (+∞ for a real one)."""
    counts = [len(each) + 1 for each in places]
    after = np.concatenate([part for each in places for part in (each, [np.inf])])
    before = np.concatenate([part for each in places for part in ([-np.inf], each)])
    lengths = point.lengths.repeat(counts) * expit(after) * expit(-before) * -np.expm1(before - after)
    weights = np.zeros(len(lengths) - 1)
    weights[np.isinf(after[:-1])] = point.weights
    return replace(point, lengths=lengths, weights=weights), after[:-1]
