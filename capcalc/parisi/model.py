"""What is asked: a prior, a channel and a temperature, and how the spin cost A and the channel term Φ combine."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

from capcalc.basics.errors import InputError, UnreachableError
from capcalc.channels.base import Channel
from capcalc.numerics.arrays import Array
from capcalc.parisi.priors.base import Prior
from capcalc.parisi.temperature import Temperature


class Combined(NamedTuple):
    """The objective, whose derivatives are those of (offset + A + multiplier × Φ + the field's term) / divisor."""

    value: float
    multiplier: float
    divisor: float


@dataclass(frozen=True, kw_only=True)
class Combination(ABC):
    load: float  # α; for a ratio, a guess at it, which says how small a Φ must be resolved
    offset: float = 0.0
    field: float = 0.0  # adds (field²/2) ∫γ

    @abstractmethod
    def combined(self, spin_side: float, phi: float, area: float) -> Combined:
        """From offset + A, Φ and ∫γ."""

    def divisor_change(self, cost: tuple[float, Array], phi: tuple[float, Array]) -> Array | None:
        """For the quotient rule, from the values and gradients of offset + A and of Φ: −∇ log of the denominator."""
        return None


class Sum(Combination):
    """offset + A + α Φ + (field²/2) ∫γ."""

    def combined(self, spin_side: float, phi: float, area: float) -> Combined:
        return Combined(spin_side + self.load * phi + self.field**2 * area / 2, self.load, 1)


class Ratio(Combination):
    """(offset + A) / (−Φ): the load at which the sum changes sign."""

    def combined(self, spin_side: float, phi: float, area: float) -> Combined:
        if not phi < 0 < spin_side:
            raise UnreachableError("the ratio is not positive on this path")
        return Combined(spin_side / -phi, spin_side / -phi, -phi)

    def divisor_change(self, cost: tuple[float, Array], phi: tuple[float, Array]) -> Array:
        return phi[1] / -phi[0]


class RelativeSum(Combination):
    """1 + α Φ/A. It has the sign of the sum, and a minimum even where c scales out and the sum has none."""

    def combined(self, spin_side: float, phi: float, area: float) -> Combined:
        return Combined(1 + self.load * phi / spin_side, spin_side / -phi, spin_side**2 / -(self.load * phi))

    def divisor_change(self, cost: tuple[float, Array], phi: tuple[float, Array]) -> Array:
        return cost[1] / -cost[0]


@dataclass(frozen=True)
class Model:
    prior: Prior
    channel: Channel
    temperature: Temperature
    combination: Combination

    def __post_init__(self) -> None:
        if self.temperature.pick(False, math.isinf(self.prior.correlation.top_slope)):
            reason = (
                "with an activation that jumps, the capacity on the sphere is infinite and zero temperature is singular"
            )
            raise InputError(f"{reason}: use a steep one, such as tanh(10*x)", "activation")
