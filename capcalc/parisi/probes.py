"""Where the first-order test looks: on a grid that is logarithmic toward both overlap 0 and overlap 1."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import expit

from capcalc.arrays import Array
from capcalc.parisi.path import Path
from capcalc.parisi.problem import Iterate

# A probe is placed by the logit of its fraction of the length that it cuts. Spacings are in the logit of the overlap.
PLACES = np.linspace(-30, 30, 121)
_SPACING = 1.3
_BELOW = np.array([-4.5, -2.0, -0.7])
_ABOVE = np.array([0.6, 1.6, 2.8, 4.2, 5.8, 7.6, 9.6, 11.8, 14.0, 16.5, 19.0])
_DEEPEST = 11.0
_CLOSEST = 22.0


def probe_places(at: Iterate) -> list[Array]:
    """For each length of the path, the places of its probes."""
    lengths, path = at.point.lengths, at.path
    safe = np.maximum(lengths, 1e-100)[:, None]
    logits = at.cost.logits_between(safe * expit(PLACES), safe * expit(-PLACES))
    places = []
    for index, row in enumerate(logits):
        is_last, from_zero = index == len(lengths) - 1, index == 0 or path.times[index - 1] < 1e-6 * path.lengths[index]
        if lengths[index] == 0 or (is_last and path.lengths[-1] < 1e-9):
            marks = np.empty(0)
        elif path.tail == 0 and index == path.steps:
            # Below a frozen top the walk escapes in a time 1/γ², and the overlap is soon too close to 1 to tell.
            escape = path.tilts[index] ** 2 * lengths[index]
            lower = np.interp(-7 - math.log(escape), PLACES, row) if from_zero else row[0]
            depth = _CLOSEST + 3 if from_zero else max(0.8 * (_CLOSEST - path.logits[index - 1]), 2)
            marks = lower + np.arange(0.6, depth, _SPACING)
        elif is_last and from_zero:
            middle = np.interp(0 if path.cold or at.problem.spins == "spherical" else -4.6, PLACES, row)
            marks = middle + np.concatenate(([-5.0, -3.0, -1.7, -0.5], _ABOVE[:8]))
        elif is_last:
            depth = max(_DEEPEST - path.logits[-1], 4.0)
            marks = row[0] + _ABOVE[: _ABOVE.searchsorted(depth) + 1]
            marks = marks[marks - row[0] + path.logits[-1] < _CLOSEST - 3 * (at.problem.spins == "ising")]
        else:
            lower = row[-1] - 5.5 - min(max(path.logits[index], 0), 20) if from_zero else row[0]
            upper = min(row[-1], lower + 26)
            span = (
                upper - lower if from_zero else max(upper - lower, min(path.logits[index] - path.logits[index - 1], 20))
            )
            marks = np.linspace(lower, upper, max(math.ceil(span / _SPACING), 2) + 1)[1:-1]
            if index == 0 and path.logits[0] < 2:
                marks = upper + _BELOW
        places.append(np.interp(marks[marks < row[-1]], row, PLACES))
    return places


def with_probes(point: Path, places: list[Array]) -> tuple[Path, Array]:
    """The same path with levels of weight 0 at the probes, and each level's place (+∞ for a real one)."""
    counts = [len(each) + 1 for each in places]
    after = np.concatenate([np.append(each, np.inf) for each in places])
    before = np.concatenate([np.append(-np.inf, each) for each in places])
    lengths = point.lengths.repeat(counts) * expit(after) * expit(-before) * -np.expm1(before - after)
    weights = np.zeros(len(lengths) - 1)
    weights[np.isinf(after[:-1])] = point.weights
    return replace(point, lengths=lengths, weights=weights), after[:-1]
