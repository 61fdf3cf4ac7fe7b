"""The first-order test: would a new level, of weight 0, lower the objective at some overlap t?

Levels of weight 0 are put between the real ones, and one pass of the recursion gives the exact derivative G(t) in
each new weight.
"""

import math
from functools import cached_property

import numpy as np

from capcalc.arrays import Array, Indices, Mask
from capcalc.errors import UnreachableError
from capcalc.parisi.probes import PLACES, probe_places, with_probes
from capcalc.parisi.problem import Iterate
from capcalc.parisi.valley import Valley

_MOST_REFINEMENTS = 4


class Scan:
    """G(t) around a path. `places` are the probes; use `first_order_test` to choose them."""

    def __init__(self, at: Iterate, places: list[Array]) -> None:
        self.at, self._places = at, places
        self.point, self._place = with_probes(at.point, places)
        self.fine = fine = at.problem.evaluate(self.point, at.resolution)
        path, count = fine.path, len(self._place)
        self.real: Mask = np.isinf(self._place)
        self.overlaps: Array = at.problem.start_time + path.times
        self.length_index = self.real.cumsum() - self.real  # of the length that a probe cuts, or that a level ends

        # A new weight raises γ from its own time to the top's, and at finite temperature it is taken from the top.
        top = path.steps if path.cold else int(self.real.nonzero()[0][-1])
        layers = np.arange(path.steps)
        self.directions = (layers >= np.arange(count)[:, None]) - 1.0 * (layers >= top)
        self.free = self.real & (np.arange(count) != top)
        gradient = fine.raw_gradient[path.steps + 1 :]
        self.raw_derivative = self.directions @ gradient

        # G is measured from the nearest real level, where it is 0, so that its noise is relative to the distance.
        anchors = np.append(self.real.nonzero()[0], [count] * path.cold).astype(np.intp)
        remaining = np.append(path.remaining, 0)
        times = np.append(path.times, path.lengths.sum())
        apart = np.abs(
            np.where(
                times[:count, None] < 0.5,
                times[:count, None] - times[anchors],
                remaining[:count, None] - remaining[anchors],
            )
        )
        nearest = anchors[apart.argmin(axis=1)]
        self.distance: Array = apart.min(axis=1)
        self.derivative: Array = self.raw_derivative - np.append(self.raw_derivative, 0)[nearest]
        force = (fine.cost.force + fine.rest.force) / fine.divisor
        self._descent = 0.5 * force[:count]  # −dG/dt
        magnitude = np.abs(fine.cost.force) / fine.divisor
        # Where the top is frozen or q_0 rests at 0, the force there is a constraint's, not a residual.
        residual = np.abs(force) * (np.append(path.times, 1)[: len(force)] > 0)
        if path.tail == 0:
            residual[-1] = 0
        blur = self.distance * 30 * fine.resolution.noise * np.maximum(magnitude[:count], magnitude[nearest])
        self.blur = blur + 1e-3 * fine.noise / np.maximum(np.append(path.tilts[1:], 1)[:count], 1)
        noise = self.blur + self.distance * residual[nearest]
        self.failing: Mask = ~self.real & (self.derivative < -noise)
        self.clear: Mask = ~self.real & (self.derivative > noise)

        self.unstable: Mask = self.real & (fine.replicon > 1e4 * fine.resolution.noise) & (path.remaining > 0)

    @property
    def passed(self) -> bool:
        return not (self.failing.any() or self.unstable.any())

    @cached_property
    def _valleys(self) -> list[Valley]:
        """The local minima of G that lie between two probes."""
        path = self.fine.path
        slope = -self._descent * path.times * path.remaining  # in the logit
        turns = (~self.real[:-1] & ~self.real[1:] & (slope[:-1] < 0) & (slope[1:] > 0)).nonzero()[0]
        return [
            Valley(
                left,
                path.logits[left + 1] - path.logits[left],
                *self.derivative[left : left + 2],
                *slope[left : left + 2],
            )
            for left in turns.tolist()
        ]

    @property
    def lowest_dip(self) -> float:
        """The least value of G at a local minimum away from the levels; ∞ if it has none."""
        at_zero = self.derivative[:1][~self.real[:1] & (self._descent[:1] <= 0)]
        return min([*at_zero, *(valley.bottom for valley in self._valleys)], default=math.inf)

    def closer_places(self, exact: bool = False) -> list[Array] | None:
        """More probes, where G may be negative between the present ones. If `exact`, until such dips are located."""
        extra: list[tuple[int, float]] = []
        place, length, last = self._place, self.length_index, len(self._place) - 1
        for level in self.unstable.nonzero()[0]:
            beside = [other for other in (level - 1, level + 1) if 0 <= other <= last and not self.real[other]]
            if self.clear[beside].all():
                extra += [(length[other], place[other] + 1.5 * (level - other)) for other in beside]
        for valley in self._valleys:
            left = valley.left
            if valley.lower_bound < 0 and (not valley.is_located if exact else self.clear[left : left + 2].all()):
                extra.append((length[left], place[left] + valley.cubic_minimum[0] * (place[left + 1] - place[left])))
        if exact and not self.real[0] and self._descent[0] < 0 and place[0] > PLACES[0]:
            extra.append((0, PLACES[0]))
        if not extra or len(extra) > 12:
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
        """How many levels would split. At zero temperature the top counts as one."""
        return int(self.unstable.sum() + (self.at.path.cold and self.failing[-1]))

    @property
    def is_connected(self) -> bool:
        """Whether G is nowhere clearly positive between the lowest and the highest overlap that carries weight."""
        real = self.real.nonzero()[0]
        return not self.clear[real[0] : None if self.at.path.cold else real[-1]].any() if len(real) else True


def first_order_test(at: Iterate, exact: bool = False) -> Scan:
    places = probe_places(at)
    while True:
        try:
            scan = Scan(at, places)
            break
        except UnreachableError:
            # The overlaps nearest to 1 can be beyond the arithmetic, though the path itself is not.
            if len(places[-1]) < 2:
                raise
            places[-1] = places[-1][: len(places[-1]) // 2]
    for _ in range(_MOST_REFINEMENTS * (1 + exact)):
        if (closer := scan.closer_places(exact)) is None:
            break
        scan = Scan(at, closer)
    return scan
