"""The first-order test: would a new level, of weight 0, lower the objective at some overlap t?

Levels of weight 0 are put between the real ones, and one pass of the recursion gives the exact derivative G(t) in
each new weight. The same pass gives the Hessian in the weights, and so the gain to expect from adding levels.
"""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import expit

from capcalc.arrays import Array, Indices, Mask
from capcalc.errors import UnreachableError
from capcalc.parisi.path import Path
from capcalc.parisi.problem import Iterate
from capcalc.parisi.valley import Valley

# A probe is placed by the logit of its fraction of the length that it cuts. Spacings are in the logit of the overlap.
_PLACES = np.linspace(-30, 30, 121)
_SPACING = 1.3
_BELOW = np.array([-4.5, -2.0, -0.7])
_ABOVE = np.array([0.6, 1.6, 2.8, 4.2, 5.8, 7.6, 9.6, 11.8, 14.0, 16.5, 19.0])
_DEEPEST = 11.0
_CLOSEST = 22.0
_MOST_REFINEMENTS = 4
_NATURAL_SHARE = 0.22  # of the harmonic mean of the neighbours' weights; 0.24 on a fine and even mesh


def _probe_places(at: Iterate) -> list[Array]:
    lengths, path = at.point.lengths, at.path
    safe = np.maximum(lengths, 1e-100)[:, None]
    logits = at.cost.logits_between(safe * expit(_PLACES), safe * expit(-_PLACES))
    places = []
    for index, row in enumerate(logits):
        is_last, from_zero = index == len(lengths) - 1, index == 0 or path.times[index - 1] < 1e-6 * path.lengths[index]
        if lengths[index] == 0 or (is_last and path.lengths[-1] < 1e-9):
            marks = np.empty(0)
        elif path.tail == 0 and index == path.steps:
            # Below a frozen top the walk escapes in a time 1/γ², and the overlap is soon too close to 1 to tell.
            escape = path.tilts[index] ** 2 * lengths[index]
            lower = np.interp(-7 - math.log(escape), _PLACES, row) if from_zero else row[0]
            depth = _CLOSEST + 3 if from_zero else max(0.8 * (_CLOSEST - path.logits[index - 1]), 2)
            marks = lower + np.arange(0.6, depth, _SPACING)
        elif is_last and from_zero:
            middle = np.interp(0 if path.cold or at.problem.spins == "spherical" else -4.6, _PLACES, row)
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
        places.append(np.interp(marks[marks < row[-1]], row, _PLACES))
    return places


def _with_probes(point: Path, places: list[Array]) -> tuple[Path, Array]:
    """The same path with levels of weight 0 at the probes, and each level's place (+∞ for a real one)."""
    counts = [len(each) + 1 for each in places]
    after = np.concatenate([np.append(each, np.inf) for each in places])
    before = np.concatenate([np.append(-np.inf, each) for each in places])
    lengths = point.lengths.repeat(counts) * expit(after) * expit(-before) * -np.expm1(before - after)
    weights = np.zeros(len(lengths) - 1)
    weights[np.isinf(after[:-1])] = point.weights
    return replace(point, lengths=lengths, weights=weights), after[:-1]


class Scan:
    """G(t) around a path. `places` are the probes; use `first_order_test` to choose them."""

    def __init__(self, at: Iterate, places: list[Array]) -> None:
        self.at, self._places = at, places
        self._point, self._place = _with_probes(at.point, places)
        self._fine = fine = at.problem.evaluate(self._point, at.resolution)
        path, count = fine.path, len(self._place)
        self.real: Mask = np.isinf(self._place)
        self.overlaps: Array = at.problem.start_time + path.times
        self._length_index = self.real.cumsum() - self.real  # of the length that a probe cuts, or that a level ends

        # A new weight raises γ from its own time to the top's, and at finite temperature it is taken from the top.
        top = path.steps if path.cold else int(self.real.nonzero()[0][-1])
        layers = np.arange(path.steps)
        self._directions = (layers >= np.arange(count)[:, None]) - 1.0 * (layers >= top)
        self._free = self.real & (np.arange(count) != top)
        gradient = fine.raw_gradient[path.steps + 1 :]
        self._derivative = self._directions @ gradient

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
        self.derivative: Array = self._derivative - np.append(self._derivative, 0)[nearest]
        force = (fine.cost.force + fine.rest.force) / fine.divisor
        self._descent = 0.5 * force[:count]  # −dG/dt
        magnitude = np.abs(fine.cost.force) / fine.divisor
        # Where the top is frozen or q_0 rests at 0, the force there is a constraint's, not a residual.
        residual = np.abs(force) * (np.append(path.times, 1)[: len(force)] > 0)
        if path.tail == 0:
            residual[-1] = 0
        blur = self.distance * 30 * fine.resolution.noise * np.maximum(magnitude[:count], magnitude[nearest])
        self._blur = blur + 1e-3 * fine.noise / np.maximum(np.append(path.tilts[1:], 1)[:count], 1)
        noise = self._blur + self.distance * residual[nearest]
        self.failing: Mask = ~self.real & (self.derivative < -noise)
        self.clear: Mask = ~self.real & (self.derivative > noise)

        self.unstable: Mask = self.real & (fine.replicon > 1e4 * fine.resolution.noise) & (path.remaining > 0)

    @property
    def passed(self) -> bool:
        return not (self.failing.any() or self.unstable.any())

    @cached_property
    def _valleys(self) -> list[Valley]:
        """The local minima of G that lie between two probes."""
        path = self._fine.path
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
        place, length, last = self._place, self._length_index, len(self._place) - 1
        for level in self.unstable.nonzero()[0]:
            beside = [other for other in (level - 1, level + 1) if 0 <= other <= last and not self.real[other]]
            if self.clear[beside].all():
                extra += [(length[other], place[other] + 1.5 * (level - other)) for other in beside]
        for valley in self._valleys:
            left = valley.left
            if valley.lower_bound < 0 and (not valley.is_located if exact else self.clear[left : left + 2].all()):
                extra.append((length[left], place[left] + valley.cubic_minimum[0] * (place[left + 1] - place[left])))
        if exact and not self.real[0] and self._descent[0] < 0 and place[0] > _PLACES[0]:
            extra.append((0, _PLACES[0]))
        if not extra or len(extra) > 12:
            return None
        return [
            np.union1d(old, [new for where, new in extra if where == index]) for index, old in enumerate(self._places)
        ]

    @cached_property
    def _model(self) -> tuple[Array, Array, Array]:
        """The gradient and Hessian in the new weights, with the real ones readjusted; and that readjustment.

        Each has one more entry at its end, for c.
        """
        fine, top, free = self._fine, self._fine.path.steps, np.append(self._free, False)
        directions = np.pad(self._directions, ((0, 1), (1, 0)))
        directions[-1, 0] = 1
        hessian = (
            directions @ (fine.cost.source_hessian() + fine.rest.hessian[top:, top:]) @ directions.T / fine.divisor
        )
        scale = np.sqrt(np.abs(hessian.diagonal()[free]) + 1e-300)[:, None]
        # Where the real weights are not at a strict minimum, readjusting them would seem to stiffen the new ones.
        curvatures, axes = np.linalg.eigh(hessian[free][:, free] / (scale * scale.T))
        firm = curvatures > 1e-13 * curvatures.max(initial=0)
        response = -(axes[:, firm] / curvatures[firm]) @ axes[:, firm].T @ (hessian[free] / scale) / scale
        gradient = np.append(self._derivative, fine.raw_gradient[top])
        return gradient + gradient[free] @ response, hessian + hessian[:, free] @ response, response

    @cached_property
    def _heaviest(self) -> Array:
        """The largest new weight for which the quadratic model means anything."""
        path = self._fine.path
        if path.cold:
            freedom = path.tail + np.cumsum((path.tilts * path.variances)[::-1])[::-1][1:]
            return 2 * freedom / np.maximum(path.remaining, 1e-300)
        weights = np.append(self.at.path.weights, self.at.path.weights[-1])
        above = self._length_index
        return 0.5 * np.maximum(weights[above], weights[np.maximum(above - 1, 0)])

    def _parabolas(self, with_c: bool) -> tuple[Array, Array]:
        """The slope and curvature in each new weight alone. If `with_c`, c is readjusted too."""
        gradient, hessian, _ = self._model
        yielding = hessian[-1] / hessian[-1, -1] if with_c and hessian[-1, -1] > 0 else 0 * gradient
        slopes, curvatures = (
            (gradient - yielding * gradient[-1])[:-1],
            (hessian.diagonal() - yielding * hessian[-1])[:-1],
        )
        return slopes, np.maximum(curvatures, np.abs(slopes) / self._heaviest) + 1e-300

    @cached_property
    def gains(self) -> Array:
        """What a level at each probe would gain alone."""
        # Near the cold top a new level mostly takes the place of c, and gains little unless c gives way.
        path = self.at.path
        gradient, curvatures = self._parabolas(with_c=path.cold and path.tail > 0 and not self.at.problem.scale_free)
        # Between two levels that would both split, a slight misfit of their weights can hide the dip of G itself.
        splits = np.concatenate(([False], self.unstable[self.real], [False]))
        dips = (self.derivative < -self._blur) | (splits[:-1] & splits[1:])[self._length_index]
        promising = ~self.real & ~self.clear & dips & (gradient < -self._blur)
        return np.where(promising, np.maximum(gradient**2 / curvatures, -gradient * self._lightest) / 2, 0)

    @cached_property
    def _lightest(self) -> Array:
        """Inside a continuous part, the share of its two neighbours' weight that a new level takes at least.

        The model holds the overlaps fixed, which makes it far too stiff where the problem is nearly degenerate.
        """
        weights = np.concatenate(([0], self.at.path.weights, [0]))
        below, above = weights[self._length_index], weights[self._length_index + 1]
        is_inside = self.levels_beside(np.arange(len(self.real))) > 2
        return _NATURAL_SHARE * 2 * below * above / np.maximum(below + above, 1e-300) * is_inside

    @cached_property
    def candidates(self) -> Indices:
        """The best probe of each dip of G, the most promising first."""
        gains = np.concatenate(([0], self.gains, [0]))
        peaks = ((gains[1:-1] > gains[:-2]) & (gains[1:-1] >= gains[2:])).nonzero()[0]
        return peaks[np.argsort(-self.gains[peaks])]

    @cached_property
    def regions(self) -> Indices:
        """A label for each probe and level, which changes wherever G is clearly positive."""
        return self.clear.cumsum()

    def propose(self, chosen: Indices, damping: float = 1.0) -> Path:
        """The path with new levels at the chosen probes."""
        (_, hessian, response), (gradient, curvatures) = self._model, self._parabolas(with_c=False)
        added = -gradient[chosen] / curvatures[chosen]
        # Neighbouring new levels help each other: together they take up to twice the weight that each would alone.
        alone = added**2 @ curvatures[chosen]
        together = alone + added @ hessian[chosen][:, chosen] @ added - added**2 @ hessian.diagonal()[chosen]
        added *= alone / max(together, 0.5 * alone)
        change = np.zeros(len(gradient))
        change[chosen], change[self._free] = added, response[:, chosen] @ added
        old = self._point.weights
        if not self._point.cold:
            change[self.real & ~self._free] = -change.sum()
        # No real level loses more than most of its weight; the new ones are cut back with it.
        allowed = min(damping, (0.8 * old / np.maximum(-change, 1e-300))[self.real & (change < 0)].min(initial=1.0))
        weights = old + change * allowed if allowed < 0.5 or damping < 1 else np.maximum(old + change, 0.2 * old)
        if not self._point.cold:
            weights /= weights.sum()
        return self._point.with_weights(weights)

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
    places = _probe_places(at)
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
