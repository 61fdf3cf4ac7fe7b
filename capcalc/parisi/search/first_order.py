"""The first-order test: would a new level, of weight 0, lower the objective at some overlap t?

Levels of weight 0 are put between the real ones, and one pass of the recursion gives the exact derivative G(t) in
each new weight.
"""

import math
from functools import cached_property

import numpy as np

from capcalc.basics.errors import UnreachableError
from capcalc.numerics.arrays import Array, Indices, Mask
from capcalc.parisi.error import margins
from capcalc.parisi.objective import Iterate
from capcalc.parisi.search import steering
from capcalc.parisi.search.dip import Dip
from capcalc.parisi.search.probes import probe_places, with_probes


class Scan:
    """G(t) around a path. `places` are the probes; use `first_order_test` to choose them."""

    def __init__(self, at: Iterate, places: list[Array], has_hessian: bool) -> None:
        self.at, self._places = at, places
        self.point, self._place = with_probes(at.point, places)
        self.fine = fine = at.objective.evaluate(self.point, at.resolution._replace(has_hessian=has_hessian))
        path, count = fine.path, len(self._place)
        self.real: Mask = np.isinf(self._place)
        self.length_index = self.real.cumsum() - self.real  # of the length that a probe cuts, or that a level ends
        anchors = np.append(self.real, [True] * path.end_levels).nonzero()[0]

        # A new weight raises γ from its own time to the top's, and at finite temperature it is taken from the top.
        self.top = top = int(anchors[-1])
        layers = np.arange(path.steps)
        self.directions = np.subtract(layers >= np.arange(count)[:, None], layers >= top, dtype=float)
        self.free = self.real & (np.arange(count) != top)
        self.raw_derivative = self.directions @ fine.raw_gradient[path.steps + 1 :]

        # G is measured from the nearest real level, where it is 0, so that its noise is relative to the distance.
        times, remaining = np.append(path.times, path.lengths.sum()), np.append(path.remaining, 0)
        by_time, by_rest = times[:count, None] - times[anchors], remaining[:count, None] - remaining[anchors]
        apart = np.abs(np.where(2 * times[:count, None] < 1, by_time, by_rest))
        nearest, distance = anchors[apart.argmin(axis=1)], apart.min(axis=1)
        self.derivative: Array = self.raw_derivative - np.append(self.raw_derivative, 0)[nearest]
        force = (fine.cost.force + fine.rest.force) / fine.divisor
        self._descent = force[:count] / 2  # −dG/dt
        magnitude = np.abs(fine.cost.force) / fine.divisor
        # Where the top is frozen or q_0 rests at 0, the force there is a constraint's, not a residual.
        residual = np.abs(force) * (np.append(path.times, 1)[: len(force)] > 0)
        if path.tail == 0:
            residual[-1] = 0
        self.blur = (
            distance * margins.SLOPE_NOISES * fine.resolution.noise * np.maximum(magnitude[:count], magnitude[nearest])
        )
        self.blur += margins.VALUE_NOISES * fine.noise / np.maximum(np.append(path.tilts[1:], 1)[:count], 1)
        noise = self.blur + distance * residual[nearest]
        self.failing: Mask = ~self.real & (self.derivative < -noise)
        self.clear: Mask = ~self.real & (self.derivative > noise)
        would_split = fine.replicon > margins.REPLICON_NOISES * fine.resolution.noise
        self.unstable: Mask = self.real & would_split & (path.remaining > 0)

    @cached_property
    def with_hessian(self) -> Iterate:
        fine, wanted = self.fine, self.fine.resolution._replace(has_hessian=True)
        return fine if fine.resolution == wanted else fine.objective.evaluate(self.point, wanted)

    @property
    def passed(self) -> bool:
        """A level at the end of time can be unstable nearer to it than any probe lies."""
        rates = self.fine.rest.force_rate[-1], -self.fine.cost.force_rate[-1]
        is_end_unstable = self.fine.path.end_levels and rates[0] > (1 + margins.END_REPLICON) * rates[1]
        return not (self.failing.any() or self.unstable.any() or is_end_unstable)

    @cached_property
    def _dips(self) -> list[Dip]:
        """The local minima of G that lie between two probes."""
        path = self.fine.path
        slope = -self._descent * path.times * path.remaining  # in the logit
        turns = (~self.real[:-1] & ~self.real[1:] & (slope[:-1] < 0) & (slope[1:] > 0)).nonzero()[0]
        widths = np.diff(path.logits)
        return [
            Dip(left, widths[left], *self.derivative[left : left + 2], *slope[left : left + 2])
            for left in turns.tolist()
        ]

    @property
    def lowest_dip(self) -> float:
        """The least value of G at a local minimum away from the levels; ∞ if it has none."""
        at_zero = self.derivative[:1][~self.real[:1] & (self._descent[:1] <= 0)]
        return min([*at_zero, *(dip.bottom for dip in self._dips)], default=math.inf)

    def closer_places(self, exact: bool = False) -> list[Array] | None:
        """More probes, where G may be negative between the present ones. If `exact`, until such dips are located."""
        extra: list[tuple[int, float]] = []
        place, length, last = self._place, self.length_index, len(self._place) - 1
        for level in self.unstable.nonzero()[0]:
            beside = [other for other in (level - 1, level + 1) if 0 <= other <= last and not self.real[other]]
            if self.clear[beside].all():
                extra += [(length[other], place[other] + steering.CLOSER * (level - other)) for other in beside]
        for dip in self._dips:
            left = dip.left
            if dip.lower_bound < 0 and (not dip.is_located if exact else self.clear[left : left + 2].all()):
                extra.append((length[left], place[left] + dip.cubic_minimum[0] * (place[left + 1] - place[left])))
        if exact and not self.real[0] and self._descent[0] < 0 and place[0] > steering.PLACES[0]:
            extra.append((0, steering.PLACES[0]))
        if not 0 < len(extra) <= steering.MOST_EXTRA_PROBES:
            return None
        return [
            np.union1d(old, [new for where, new in extra if where == index]) for index, old in enumerate(self._places)
        ]

    @cached_property
    def regions(self) -> Indices:
        """A label for each probe and level, which changes wherever G is clearly positive."""
        return self.clear.cumsum()

    def levels_beside(self, probes: Indices) -> Indices:
        """How many real levels share each probe's region."""
        return np.bincount(self.regions[self.real], minlength=self.regions[-1] + 1)[self.regions[probes]]

    @property
    def unstable_levels(self) -> int:
        """How many levels would split. One at the end of time would if G is negative just below it."""
        return int(self.unstable.sum() + self.at.path.end_levels * self.failing[-1])

    @property
    def is_connected(self) -> bool:
        """Whether G is nowhere clearly positive between the lowest and the highest overlap that carries weight."""
        return not self.clear[self.real.nonzero()[0].min(initial=self.top) : self.top].any()


def first_order_test(at: Iterate, exact: bool = False, for_gains: bool = False) -> Scan:
    """Gains need the Hessian, which is taken at once if the test is likely to fail, and otherwise when asked for."""
    freezes = at.path.end_levels and at.objective.model.prior.is_discrete
    is_doubtful = at.path.steps or freezes or (at.rest.force_rate > -at.cost.force_rate).any()
    places, has_hessian = probe_places(at), for_gains and bool(is_doubtful)
    while True:
        try:
            scan = Scan(at, places, has_hessian)
            break
        except UnreachableError:
            # The overlaps nearest to 1 can be beyond the arithmetic, though the path itself is not.
            if len(places[-1]) < 2:
                raise
            places[-1] = places[-1][: len(places[-1]) // 2]
    for _ in range(steering.MOST_REFINEMENTS * (1 + exact)):
        if (closer := scan.closer_places(exact)) is None:
            break
        scan = Scan(at, closer, has_hessian)
    return scan
