"""What the recursion needs to know about a potential."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np

from capcalc.basics.errors import UnreachableError
from capcalc.numerics.arrays import EPSILON, Array, Indices
from capcalc.potentials.terminal import Ends, Terminal, TopColumns
from capcalc.quadrature.panels import Symmetry
from capcalc.quadrature.resolution import Resolution

FARTHEST = 1e4  # no projection is followed beyond this
_HALF = np.concatenate((np.arange(0.01, 10, 0.04), np.geomspace(10, FARTHEST, 200)))
SURVEY: Array = np.concatenate((-_HALF[::-1], _HALF))
_STEEPENING_AT, _STEEPENING = np.array([1, 4, 16]), 4.2  # a straight line gives 4
_UNSEEN_JUMP = 1e-11  # as a distance along the steepest slope
STARTS = np.array([-1, -0.6, -0.3, -0.1, 0, 0.1, 0.3, 0.6, 1])  # of walks, in units of the reach


def farthest_moves(moved: Array) -> tuple[float, float]:
    """Outward, to the left and to the right, of walks from the STARTS."""
    return min(moved[STARTS <= 0].min(), 0), max(moved[STARTS >= 0].max(), 0)


class Arcs(NamedTuple):
    """Stretches of the pieces on which u(y) − y²/2c is concave."""

    piece: Indices
    lower: Array
    upper: Array


class Potential(ABC):
    """A function u that is smooth on each of the sorted pieces [lower, upper], and −∞ off them."""

    lower: Array
    upper: Array
    symmetry = Symmetry()
    rarity: float = 1  # the chance that u(Z) is not at its plateau: a small one must be resolved relatively
    concave = False
    walls = plateaus = Ends()  # beyond the first u is known to be −∞, and beyond the second at its highest

    @abstractmethod
    def on_piece(self, y: Array, piece: Indices) -> tuple[Array, Array, Array]:
        """u and two derivatives, continued to the ends of the given pieces."""

    @abstractmethod
    def smoothed(self, variance: float, resolution: Resolution) -> Terminal:
        """T[variance, 1] u."""

    @abstractmethod
    def arcs(self, c: float) -> Arcs: ...

    @abstractmethod
    def maximiser(self, x: Array, c: float, arcs: Arcs, arc: Indices) -> Array:
        """The y on each point's arc that maximises u(y) − (y − x)²/2c."""

    @property
    @abstractmethod
    def square_coefficients(self) -> tuple[float, float]:
        """The most that u/x² tends to, at −∞ and at +∞."""

    @property
    @abstractmethod
    def features(self) -> tuple[Array, Array]:
        """Where u varies quickly inside its pieces, and how wide a panel may be there."""

    @property
    def hard(self) -> bool:
        return False

    @property
    def points_outward(self) -> bool:
        """Whether it lives on one half-line, which does not have 0 inside it."""
        lower, upper = self.lower[0], self.upper[-1]
        return len(self.lower) == 1 and bool((lower >= 0 and upper == np.inf) or (upper <= 0 and lower == -np.inf))

    def __call__(self, y: Array) -> Array:
        piece = self.piece_at(y)
        inside = (self.lower[piece] <= y) & (y <= self.upper[piece])
        return np.where(inside, self.on_piece(np.clip(y, self.lower[piece], self.upper[piece]), piece)[0], -np.inf)

    def anywhere(self, y: Array) -> Array:
        """u, even beyond the range on which the recursion holds it."""
        return self(y)

    def covering(self, drift: tuple[float, float]) -> "Potential":
        """The same potential, held on a range that is wide enough for a walk with this drift."""
        return self

    def piece_at(self, y: Array) -> Indices:
        return np.minimum(self.upper.searchsorted(y), len(self.upper) - 1)

    @cached_property
    def joints(self) -> Array:
        ends = np.union1d(self.lower, self.upper)
        return ends[np.isfinite(ends)]

    @cached_property
    def steps(self) -> tuple[Array, Array]:
        """The jumps of u and of u′ from each piece to the next."""
        before = np.arange(len(self.lower) - 1)
        left, right = self.on_piece(self.upper[:-1], before), self.on_piece(self.lower[1:], before + 1)
        return right[0] - left[0], right[1] - left[1]

    @cached_property
    def survey(self) -> tuple[Array, Array]:
        """Samples of u over the whole line."""
        return SURVEY, self(SURVEY)

    @cached_property
    def variance(self) -> float:
        """Roughly, under a Gaussian that is twice as wide as the projections' own."""
        y, value = self.survey
        weights = np.exp(-y * y / 4) * np.gradient(y)
        weights, value = weights[weights > 0] / weights.sum(), value[weights > 0]
        return float(weights @ (value - weights @ value) ** 2)

    @cached_property
    def steepens(self) -> bool:
        """Whether u rises faster than linearly at one end, so that a walk is carried more the farther out it is."""
        y, value = self.survey
        for end in (0, -1):
            outer, middle, inner = np.interp(y[end] / _STEEPENING_AT, y, value).tolist()
            if outer - middle > _STEEPENING * (middle - inner) > 0:
                return True
        return False

    @property
    @abstractmethod
    def _steepest_piece(self) -> float: ...

    @cached_property
    def steepest(self) -> float:
        """The most that |u′| can be: ∞ if u jumps, or keeps steepening."""
        if self.hard or self.steepens:
            return math.inf
        slope, ends = self._steepest_piece, self.upper[:-1]
        is_continuous = (np.abs(self.steps[0]) <= _UNSEEN_JUMP * slope * np.maximum(np.abs(ends), 1)).all()
        return slope if is_continuous else math.inf

    def drift(self, freedom: float, reach: float) -> tuple[float, float]:
        """How far left and right the tilt can carry a walk from within `reach` of 0. `freedom` is c + ∫μ, or ∫γ."""
        if self.steepens and 2 * freedom * max(self.square_coefficients) >= 1:
            raise UnreachableError("the potential outgrows the Gaussian weight on this path")
        y, value = self.survey
        x = reach * STARTS[:, None]
        best = (value - (y - x) ** 2 / (2 * freedom)).argmax(axis=1)
        if (best[0] == 0 and value[0] > value[1]) or (best[-1] == len(y) - 1 and value[-1] > value[-2]):
            raise UnreachableError("the potential outgrows the Gaussian weight on this path")
        return farthest_moves(y[best] - x[:, 0])

    def unsmoothed(self, variance: float, tilt: float, resolution: Resolution) -> Terminal:
        """u itself, meshed for a transform of this variance and tilt. It serves when the top overlap is 1."""
        if self.hard:
            raise UnreachableError("a hard constraint has no weight at overlap 1")
        centres, widths = self.features
        rough = self.upper[:-1]
        # Beside a jump or cusp the integrand falls exponentially, at the rate m |Δu′| or √(2 m |Δu| / s).
        jump, bend = np.abs(self.steps)
        rate = tilt * bend + np.sqrt(2 * tilt * jump / max(variance, EPSILON))
        return Terminal(
            lambda x: TopColumns.of(*self.on_piece(x, self.piece_at(x))),
            np.concatenate((centres, rough)),
            np.concatenate((widths, resolution.feature / (rate + 1))),
            joints=rough,
            rough=rough,
        )
