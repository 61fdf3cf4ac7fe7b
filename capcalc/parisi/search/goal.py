"""What a climb must find, and what it returns."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from capcalc.parisi.functional.path import Path
from capcalc.parisi.objective import Iterate
from capcalc.parisi.search import steering
from capcalc.parisi.search.first_order import Scan


class Goal(NamedTuple):
    rsb: int | None = None  # the most steps allowed, or None for the limit
    tolerance: float = 1e-6
    floor: float = 0.0  # an absolute error that is always good enough
    shift: float = 0.0  # the tolerance is relative to the value plus this
    stop_below: float = -math.inf  # a value below this ends the climb at once
    stop_above: float = math.inf  # and so does knowing that the minimum is above this
    name_phase: bool = True
    naming_factor: float = 1.0  # times these tolerances are those at which the phase is named, whatever is asked

    def allowed(self, value: float) -> float:
        return max(self.tolerance * abs(value + self.shift), self.floor)

    def tightened(self, factor: float) -> "Goal":
        return self._replace(tolerance=factor * self.tolerance, floor=factor * self.floor)

    @property
    def most_steps(self) -> int:
        return steering.MOST_STEPS if self.rsb is None else self.rsb

    @property
    def value_only(self) -> "Goal":
        return self._replace(name_phase=False)

    @property
    def symmetric(self) -> "Goal":
        return self._replace(rsb=0, name_phase=False)

    @property
    def is_rough(self) -> bool:
        """Then quadrature and the last steps of a descent do not matter."""
        return self.tolerance >= steering.ROUGH_TOLERANCE and not self.name_phase

    @property
    def precision(self) -> float:
        """Of a descent, in tolerances. A path that is shown or tested is solved to rounding."""
        if self.name_phase or self.rsb is None:
            return 0
        return steering.ROUGH_PRECISION if self.rsb == 0 and self.is_rough else steering.VALUE_PRECISION

    @property
    def rough(self) -> "Goal":
        return self._replace(
            tolerance=max(self.tolerance, steering.ROUGH_TOLERANCE),
            floor=max(self.floor, steering.ROUGH_FLOOR),
            name_phase=False,
        )


@dataclass(frozen=True)
class Solution:
    value: float
    error: float
    bound: float  # the value at the winning path, which is an upper bound
    best: Iterate  # that path, evaluated again on finer nodes
    phase: str
    optimal: bool  # whether `value` is the minimum over all paths, as far as the first-order test can tell
    named_on: Scan | None  # the first-order test from which the phase was read
    symmetric: Iterate | None  # the best RS path, unless the climb began elsewhere
    drift: float = 0.0  # how far the parameters outside the path may be from their best values

    @classmethod
    def bounded_by(cls, at: Iterate, symmetric: Iterate | None = None) -> "Solution":
        """Where all that is wanted is that the minimum is no higher."""
        return cls(at.value, math.inf, at.value, at, "unresolved", False, None, symmetric)

    def corrected(self, change: float, doubt: float) -> "Solution":
        return replace(self, value=self.value + change, bound=self.bound + change, error=self.error + doubt)

    @property
    def point(self) -> Path:
        return self.best.point


class Satisfied(NamedTuple):
    """At zero temperature, every pattern reaches its best value. The infimum lies at c = ∞, so there is no path."""

    value: float
    error: float
    optimal: bool
