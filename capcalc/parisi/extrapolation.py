"""From the rungs of a ladder to their limit, with an error.

At each rung the first-order test predicts a gain: the sum, over the dips of G, of what one new level would win alone.
On a continuous part, the distance to the limit is a nearly constant multiple of that gain, whichever regions the
levels lie in. The multiple is measured from the last rungs, and the error allows for how far it is from settled.
"""

from typing import NamedTuple

import numpy as np

from capcalc.parisi.prospects import Prospects

_TYPICAL = 2.25  # the multiple on a continuous part with three levels or more, measured over all the named sets
_YOUNG, _YOUNG_SPREAD = 3.3, 3.0  # where a region has only one or two levels
_NEW_SPREAD = 300.0  # a region with no level yet can gain far more than any quadratic model says
_CAUTION = 1.35  # without it, the error is exceeded in about 2% of random cases
_TOP_SPREAD = 4.0  # a heavy level can stand just below overlap 1, where no small weight leads to it


class Outlook(NamedTuple):
    """A rung's value, and its predicted gain by the age of the regions that promise it."""

    value: float
    steps: int
    mature: float
    young: float
    new: float
    topmost: float  # the part of these that lies above every level, at zero temperature and where U has ridges

    @classmethod
    def of(cls, prospects: Prospects, value: float) -> "Outlook":
        scan, candidates = prospects.scan, prospects.candidates
        gains, levels = prospects.gains[candidates], scan.levels_beside(candidates)
        new, young, mature = np.bincount(np.digitize(levels, [1, 3]), gains, 3)
        if scan.at.path.cold and scan.at.path.steps:  # the top nearly stands for a level in its own region
            known = 0.9 * gains[(levels == 0) & (scan.regions[candidates] == scan.regions[-1])].sum()
            new, young = new - known, young + known
        # On a well resolved part the dips are about equal. One that stands out lies where there are too few levels.
        if len(settled := np.sort(gains[levels > 2])) > 3:
            excess = np.maximum(settled - 3 * settled[len(settled) // 2], 0).sum()
            young, mature = young + excess, mature - excess
        has_ridges = scan.at.path.cold and not scan.at.problem.concave
        is_topmost = candidates > scan.real.nonzero()[0].max(initial=-1)
        return cls(value, scan.at.path.steps, mature, young, new, gains[is_topmost].sum() * has_ridges)

    @property
    def gain(self) -> float:
        return self.mature + self.young + self.new


def _multiple(earlier: Outlook, later: Outlook) -> float | None:
    """The multiple that two rungs measure, if both are mostly continuous and the gain has fallen well."""
    if earlier.mature < 0.9 * earlier.gain or later.gain > 0.5 * earlier.gain:
        return None
    return (earlier.value - later.value) / (earlier.gain - later.gain)


def _power_law(first: Outlook, second: Outlook, last: Outlook) -> float | None:
    """The last rung's distance from the limit, if the three values fall as b/(n + shift)⁴."""
    is_regular = first.steps < second.steps < last.steps and first.value > second.value > last.value
    if not is_regular or min(each.mature - 0.9 * each.gain for each in (first, second, last)) <= 0:
        return None
    distance = _TYPICAL * last.gain
    for _ in range(200):
        early, late = ((each.value - last.value + distance) ** -0.25 for each in (first, second))
        distance = (late + (late - early) * (last.steps - second.steps) / (second.steps - first.steps)) ** -4
        if not last.gain < distance < 5 * last.gain:
            return None
    return distance


def remainder(rungs: list[Outlook]) -> tuple[float, float]:
    """How far the last rung lies above the limit, and the error of that. The best-founded estimate is taken."""
    last = rungs[-1]
    estimates = [(0.8 * last.mature, _TYPICAL * last.mature)]
    if len(rungs) > 1 and (multiple := _multiple(*rungs[-2:])):
        blend = (_TYPICAL + min(max(multiple, 2.0), 2.5)) / 2
        estimates = [((0.2 + abs(multiple - _TYPICAL)) * last.mature, blend * last.mature)]
    if len(rungs) > 2 and (by_law := _power_law(*rungs[-3:])):
        by_law -= _YOUNG * last.young
        if multiple and (before := _multiple(*rungs[-3:-1])):
            # Two estimates of different kinds must agree, and the measured multiple must have nearly settled.
            doubt = (0.03 + 0.15 * abs(multiple - before)) * last.mature + abs(by_law - multiple * last.mature)
            estimates.append((doubt, (2 * by_law + multiple * last.mature) / 3))
        if len(rungs) > 3 and (earlier := _power_law(*rungs[-4:-1])):
            drift = abs(rungs[-2].value - earlier - last.value + by_law)
            estimates.append((0.02 * by_law + drift * max(by_law / earlier, 0.3), by_law))
    error, distance = min(estimates)
    error += _YOUNG_SPREAD * last.young + _NEW_SPREAD * last.new + _TOP_SPREAD * last.topmost
    return distance + _YOUNG * last.young + last.new, _CAUTION * error
