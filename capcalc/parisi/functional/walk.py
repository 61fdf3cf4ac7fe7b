"""The walk whose law the recursion follows, and how far it can have gone at each level of a path."""

import math
from itertools import accumulate
from operator import mul
from typing import NamedTuple

from capcalc.parisi.functional.outskirts import Outskirts
from capcalc.parisi.functional.path import Path
from capcalc.potentials.start import ORIGIN, Start
from capcalc.potentials.terminal import Ends, Terminal
from capcalc.quadrature.panels import Symmetry
from capcalc.quadrature.resolution import Resolution

Span = tuple[float, float]
_EMPTY, _EMPTY_AFTER_START, _EMPTY_SHARE = 1e-18, 1e-13, 1e-15  # variances too small to show in any value
_OVERHANG = 0.5  # standard deviations by which a level reaches past the kernels below it
_MOST_PUSHES = 3  # how many tilted layers may each carry the walk by the whole drift
_LAW_REACH = 6.5  # standard deviations


class Walk(NamedTuple):
    """A recursion to run, apart from its path."""

    terminal: Terminal
    symmetry: Symmetry
    drift: Span  # how far the tilt can carry the walk, to the left and to the right
    start: Start = ORIGIN
    far_drift: Span = (0, 0)  # the same for a walk from the end of the range, if u keeps steepening
    walls: Ends = Ends()  # as for a Potential
    plateaus: Ends = Ends()
    moves_probes: bool = False  # whether the Hessian is needed in the times of the levels of weight 0


class Course:
    """A walk along a path. There are few levels, so plain floats are several times faster than arrays."""

    def __init__(self, walk: Walk, path: Path, resolution: Resolution) -> None:
        self._walk, self._reach = walk, resolution.reach + _OVERHANG
        self.tilts: list[float] = path.tilts.tolist()
        least = _EMPTY_AFTER_START if walk.start.time else _EMPTY
        variances = [max(each, least) for each in path.variances.tolist()]
        self.variances: list[float] = [
            max(each, _EMPTY_SHARE * (total - each))
            for each, total in zip(variances, accumulate(variances), strict=True)
        ]
        self._times = list(accumulate(self.variances))
        # Of the drift, at a steady pace.
        self._shares = [each / path.freedom for each in accumulate(map(mul, self.tilts, self.variances))]
        self._pushes = list(accumulate(each > 0 for each in self.tilts))
        self.outskirts: Outskirts | None = None
        if path.steps and not (resolution.is_for_law or walk.walls == walk.plateaus == Ends()):
            self.outskirts = Outskirts(walk.walls, walk.plateaus, path, self.variances, self.likely(0), self._reach)

    def time(self, index: int) -> float:
        return self._walk.start.time + self._times[index]

    def core(self, index: int) -> Span:
        """Around which the walk is spread like a Gaussian."""
        return self._walk.drift if self._pushes[index] else (0, 0)

    def likely(self, index: int) -> Span:
        """All but a share of the walks that is below the cutoff."""
        return self._span(index, self._reach * math.sqrt(self._times[index]), min(self._pushes[index], 1))

    def is_cut(self, index: int, span: Span) -> bool:
        """Whether a level's span ends beyond a wall, where only the tilt keeps the walks from going."""
        return self.outskirts is not None and not {*span}.isdisjoint(self.outskirts.visited(index))

    def reached(self, index: int) -> Span:
        """By the kernels from all that is reached at the level below. On a slope each layer adds to the drift."""
        pushes = min(self._pushes[index], _MOST_PUSHES) + self._shares[index]
        return self._span(index, self._reach * sum(map(math.sqrt, self.variances[: index + 1])), pushes)

    def shown(self, index: int) -> Span:
        """Where the law has digits to show."""
        return self._span(index, _LAW_REACH * math.sqrt(self.time(index)), min(self._pushes[index], _MOST_PUSHES))

    def _span(self, index: int, spread: float, pushes: float) -> Span:
        walk, share = self._walk, self._shares[index]
        (first, last), (left, right), (far_left, far_right) = walk.start.span, walk.drift, walk.far_drift
        visited = self.outskirts.visited(index) if self.outskirts else Ends()
        lower = first - spread + (share * far_left if far_left else pushes * float(left))
        upper = last + spread + (share * far_right if far_right else pushes * float(right))
        return walk.symmetry.domain(max(lower, visited.left), min(upper, visited.right))
