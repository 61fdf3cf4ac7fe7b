"""Parabolas, whose Gaussian integrals are in closed form."""

import math
from fractions import Fraction
from typing import NamedTuple

from flint import arb, fmpq

Exact = Fraction | float  # a float is taken at its exact binary value, and may be infinite


def ball(number: Exact) -> arb:
    return arb(fmpq(number.numerator, number.denominator)) if isinstance(number, Fraction) else arb(number)


class Layer(NamedTuple):
    """The transform T U(x) = (1/tilt) log E exp(tilt U(x + √variance Z)). Both numbers are positive."""

    variance: arb
    tilt: arb


class Parabola(NamedTuple):
    """height + slope y − bend y²/2, with bend ≥ 0."""

    height: arb
    slope: arb
    bend: arb

    def __call__(self, y: arb) -> arb:
        return self.height + y * (self.slope - self.bend * y / 2)

    def transformed(self, layer: Layer) -> "Parabola":
        pull = layer.tilt * layer.variance
        stiffness = 1 + pull * self.bend
        rise = pull * self.slope * self.slope / (2 * stiffness) - stiffness.log() / (2 * layer.tilt)
        return Parabola(self.height + rise, self.slope / stiffness, self.bend / stiffness)

    def _centre(self, layer: Layer, x: arb) -> tuple[arb, arb]:
        """Of the Gaussian exp(tilt p(y) − (y − x)²/2 variance), and how much stiffer it is than the layer's own."""
        pull = layer.tilt * layer.variance
        stiffness = 1 + pull * self.bend
        return (x + pull * self.slope) / stiffness, stiffness

    def _exponent(self, layer: Layer, x: arb, y: arb) -> arb:
        return layer.tilt * self(y) - (y - x) * (y - x) / (2 * layer.variance)

    def mass(self, layer: Layer, x: arb, lower: Exact, upper: Exact) -> arb:
        """E[exp(tilt p(Y)); lower ≤ Y ≤ upper], for Y = x + √variance Z."""
        centre, stiffness = self._centre(layer, x)
        scale = (stiffness / (2 * layer.variance)).sqrt()
        # Either side gives the same number. That of the smaller tails does not cancel.
        side = 1 if lower + upper > 2 * float(centre) else -1
        near, far = (_twice_tail(side * end, side * centre, scale) for end in (lower, upper)[::side])
        return self._exponent(layer, x, centre).exp() * (near - far) / (2 * stiffness.sqrt())

    def mass_ceiling(self, layer: Layer, x: arb, lower: float, upper: float) -> arb:
        """A quick upper bound on `mass`: the exponential of the highest exponent on the interval."""
        y = self._centre(layer, x)[0]
        y = y.max(lower) if lower > -math.inf else y
        return self._exponent(layer, x, y.min(upper) if upper < math.inf else y).upper().exp()


def _twice_tail(end: Exact, centre: arb, scale: arb) -> arb:
    return arb(2 * (end < 0)) if math.isinf(end) else ((ball(end) - centre) * scale).erfc()


FLAT = Parabola(arb(0), arb(0), arb(0))
