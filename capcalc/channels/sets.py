"""The channel of a set: a hard wall, or a penalty on the distance from it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from capcalc.channels.base import GivenChannel, Mark, Rule
from capcalc.constraints.closed_set import ClosedSet
from capcalc.potentials.penalties import SetPotential, require_likely

_DEGREES = {"count": 0, "linear": 1, "quadratic": 2}


@dataclass(frozen=True)
class SetChannel(GivenChannel):
    """u = −β × loss, where the loss is d, d²/2 or 1 at a distance d > 0 from the set. β = ∞ is the hard wall."""

    closed: ClosedSet
    penalty: str = "linear"
    beta: float = math.inf

    @property
    def is_hard(self) -> bool:
        return math.isinf(self.beta)

    @cached_property
    def _marks(self) -> tuple[Mark, ...]:
        require_likely(self.closed, self.is_hard)
        return (Mark(1, SetPotential(self.closed, self.penalty, self.beta)),)

    def marks(self, rule: Rule) -> tuple[Mark, ...]:
        return self._marks

    def scaled(self, factor: float = 1, stretch: float = 1) -> "SetChannel":
        closed = self.closed if stretch == 1 else self.closed.scaled(1 / stretch)
        return replace(self, closed=closed, beta=self.beta * factor * stretch ** _DEGREES[self.penalty])

    @property
    def _has_bounded_gaps(self) -> bool:
        return bool(self.closed.period) or all(math.isfinite(upper - lower) for lower, upper in self.closed.gaps)

    def is_lipschitz(self) -> bool:
        return self.penalty == "linear" or (self.penalty == "quadratic" and self._has_bounded_gaps)

    def is_integrable(self) -> bool:
        return True

    def is_bounded_and_continuous(self) -> bool:
        return self.penalty != "count" and self._has_bounded_gaps

    def is_half_space_quadratic(self) -> bool:
        return self.penalty == "quadratic" and self.closed.is_half_space
