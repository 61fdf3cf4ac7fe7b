"""From the rungs of a ladder to their limit, with an error.

At each rung the first-order test predicts a gain: the sum, over the dips of G, of what one new level would win alone.
On a continuous part, the distance to the limit is a nearly constant multiple of that gain, whichever regions the
levels lie in. The multiple is measured from the last rungs, and the error allows for how far it is from settled.
"""

from typing import NamedTuple

from capcalc.parisi.first_order import Scan

_TYPICAL = 2.25  # the multiple on a continuous part with three levels or more, measured over all the named sets
_YOUNG, _YOUNG_SPREAD = 3.3, 3.0  # where a region has only one or two levels
_NEW_SPREAD = 300.0  # a region with no level yet can gain far more than any quadratic model says


class Outlook(NamedTuple):
    """A rung's value, and its predicted gain by the age of the regions that promise it."""

    value: float
    mature: float
    young: float
    new: float

    @classmethod
    def of(cls, scan: Scan, value: float) -> "Outlook":
        gains, levels = scan.gains[scan.candidates], scan.levels_beside(scan.candidates)
        # At zero temperature the top stands for a level in its own region.
        on_top = scan.at.path.cold & (scan.regions[scan.candidates] == scan.regions[-1])
        is_new = (levels == 0) & ~on_top
        return cls(value, gains[levels > 2].sum(), gains[(levels <= 2) & ~is_new].sum(), gains[is_new].sum())

    @property
    def gain(self) -> float:
        return self.mature + self.young + self.new


def _multiple(earlier: Outlook, later: Outlook) -> float | None:
    """The multiple that two rungs measure, if both are mostly continuous and the gain has fallen well."""
    if earlier.mature < 0.9 * earlier.gain or later.gain > 0.5 * earlier.gain:
        return None
    return (earlier.value - later.value) / (earlier.gain - later.gain)


def remainder(rungs: list[Outlook]) -> tuple[float, float]:
    """How far the last rung lies above the limit, and the error of that."""
    last = rungs[-1]
    latest = _multiple(*rungs[-2:]) if len(rungs) > 1 else None
    before = _multiple(*rungs[-3:-1]) if len(rungs) > 2 else None
    multiple, spread = _TYPICAL, 0.8
    if latest is not None:
        multiple, spread = (_TYPICAL + min(max(latest, 2.0), 2.5)) / 2, 0.2 + abs(latest - _TYPICAL)
        if before is not None and abs(latest - before) + 0.03 < spread:
            multiple, spread = latest + 0.3 * (latest - before), abs(latest - before) + 0.03
    distance = multiple * last.mature + _YOUNG * last.young + last.new
    return distance, spread * last.mature + _YOUNG_SPREAD * last.young + _NEW_SPREAD * last.new
