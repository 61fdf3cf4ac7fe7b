"""From the rungs of a ladder to their limit, with an error.

At each rung the first-order test predicts a gain: the sum, over the dips of G, of what one new level would win alone.
On a continuous part, the distance to the limit is a nearly constant multiple of that gain, whichever regions the
levels lie in. The multiple is measured from the last rungs, and the error allows for how far it is from settled.
"""

from typing import NamedTuple

from capcalc.parisi.error import margins

_FIT_ITERATIONS = 200


class Forecast(NamedTuple):
    """A rung's value, and its predicted gain by the number of levels in the regions that promise it."""

    value: float
    steps: int
    mature: float  # three or more
    young: float = 0.0  # one or two
    new: float = 0.0  # none
    topmost: float = 0.0  # the part of these that lies above every level, at zero temperature and where U has ridges

    @property
    def gain(self) -> float:
        return self.mature + self.young + self.new

    @property
    def is_continuous(self) -> bool:
        return self.mature > margins.MATURE * self.gain


def measured_multiple(earlier: Forecast, later: Forecast) -> float | None:
    """The multiple that two rungs measure, if the first is continuous and the gain has fallen well."""
    if not earlier.is_continuous or later.gain > earlier.gain / 2:
        return None
    return (earlier.value - later.value) / (earlier.gain - later.gain)


def _power_law(first: Forecast, second: Forecast, last: Forecast) -> float | None:
    """The last rung's distance from the limit, if the three values fall as b/(n + shift)⁴."""
    is_regular = first.steps < second.steps < last.steps and first.value > second.value > last.value
    if not (is_regular and all(each.is_continuous for each in (first, second, last))):
        return None
    distance, (least, most) = margins.MULTIPLE * last.gain, margins.LAW_RANGE
    for _ in range(_FIT_ITERATIONS):
        early, late = ((each.value - last.value + distance) ** (-1 / 4) for each in (first, second))
        distance = (late + (late - early) * (last.steps - second.steps) / (second.steps - first.steps)) ** -4
        if not least * last.gain < distance < most * last.gain:
            return None
    return distance


def remainder(rungs: list[Forecast]) -> tuple[float, float]:
    """How far the last rung lies above the limit, and the error of that. The best-founded estimate is taken."""
    last, typical = rungs[-1], margins.MULTIPLE
    estimates = [(margins.UNMEASURED_DOUBT * last.mature, typical * last.mature)]
    if len(rungs) > 1 and (multiple := measured_multiple(*rungs[-2:])):
        blend = (typical + min(max(multiple, margins.MULTIPLE_RANGE[0]), margins.MULTIPLE_RANGE[1])) / 2
        estimates = [((margins.MEASURED_DOUBT + abs(multiple - typical)) * last.mature, blend * last.mature)]
    if len(rungs) > 2 and rungs[-2].steps >= margins.SETTLED_STEPS and (by_law := _power_law(*rungs[-3:])):
        by_law -= margins.YOUNG_MULTIPLE * last.young
        if multiple and (before := measured_multiple(*rungs[-3:-1])):
            # Two estimates of different kinds must agree, and the measured multiple must have nearly settled.
            doubt = (margins.SETTLED_DOUBT + margins.DRIFT_DOUBT * abs(multiple - before)) * last.mature
            estimates.append((doubt + abs(by_law - multiple * last.mature), (2 * by_law + multiple * last.mature) / 3))
        if len(rungs) > 3 and (earlier := _power_law(*rungs[-4:-1])):
            drift = abs(rungs[-2].value - earlier - last.value + by_law)
            estimates.append(
                (margins.LAW_DOUBT * by_law + drift * max(by_law / earlier, margins.LEAST_LAW_DRIFT), by_law)
            )
    error, distance = min(estimates)
    error += margins.YOUNG_DOUBT * last.young + margins.NEW_DOUBT * last.new + margins.TOP_DOUBT * last.topmost
    return distance + margins.YOUNG_MULTIPLE * last.young + last.new, margins.CAUTION * error
