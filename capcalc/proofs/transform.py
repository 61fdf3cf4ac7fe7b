"""One layer of the recursion, enclosed.

The line is halved into cells. On each, the integral is enclosed between two parabolas, or by a Gauss rule with its
error bound, or only bounded above. All three are rigorous on any cell on which they are allowed. Floats choose among
them, and so decide how tight a ball is, but never whether it holds the truth.
"""

import heapq
import math
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import count
from typing import NamedTuple

from flint import arb, arb_mat

from capcalc.proofs.level import Level, gauss_legendre
from capcalc.proofs.parabola import Layer, Parabola

Allowance = Callable[[float, float], float]  # the error in U that is acceptable on an interval
_NARROWEST = 2.0**-44  # relative to 1, or to the place: the ends and middles of such cells are still exact floats
_FAR_MARGIN, _LOOSEST = 6.0, 1e-2
_INHERITED = 8  # a cell is not halved for a slack of so many times the radius of its own values
_GAIN_PER_NODE = 2 * math.log(2 + math.sqrt(3))


class _Guide(NamedTuple):
    """A bound above, with its coefficients as floats."""

    parabola: Parabola
    height: float
    slope: float
    bend: float


class _Cell:
    def __init__(self, owner: "Transform", lower: float, upper: float) -> None:
        self.owner, self.level, self.lower, self.upper = owner, owner.above, lower, upper
        self.middle, self.radius, self.is_tail = (lower + upper) / 2, (upper - lower) / 2, math.isinf(upper - lower)
        self.ceiling = self.level.ceiling(1 if upper > 0 else -1, arb(0))
        self._guides = [_Guide(self.ceiling, *map(float, self.ceiling))]
        self.allowed = 0 if self.is_tail else owner.allowance(lower, upper)
        depth = None if self.is_tail else self.level.depth(lower, upper, arb(0))
        self._flat = (self.ceiling, depth) if depth is not None and depth < self.allowed else None

    @cached_property
    def chord(self) -> Parabola:
        """U + bend y²/2 is convex, and so lies below its chord."""
        bend = self.level.bend
        left, right = (self.level.at(y).upper() + bend * y * y / 2 for y in (self.lower, self.upper))
        slope = (right - left) / (2 * self.radius)
        return Parabola(left - slope * self.lower, slope, bend)

    def sharpen(self) -> bool:
        """Bring in the chord, which needs values. Return whether there was that to do."""
        if is_new := len(self._guides) == 1 and not (self.is_tail or self._flat):
            self._guides.append(_Guide(self.chord, *map(float, self.chord)))
        return is_new

    def peak(self, x: float) -> tuple[float, Parabola]:
        """Roughly the highest exponent on the cell, under the better of its bounds above, and that bound."""
        variance, tilt = self.owner.rough
        best = math.inf, self.ceiling
        for parabola, height, slope, bend in self._guides:
            y = min(max((x + tilt * variance * slope) / (1 + tilt * variance * bend), self.lower), self.upper)
            exponent = tilt * (height + y * (slope - bend * y / 2)) - (y - x) ** 2 / (2 * variance)
            best = (exponent, parabola) if exponent < best[0] else best
        return best

    @cached_property
    def _slack(self) -> arb:
        """How far U can lie below the chord: twice as far as at the middle, and no farther than a floor."""
        slack = (2 * (self.chord(arb(self.middle)) - self.level.at(self.middle))).upper()
        if floor := self.level.floor(self.middle):
            left, right = (self.chord(arb(y)) - floor(arb(y)) for y in (self.lower, self.upper))
            slack = slack.min(left.max(right).upper())
        return slack

    @cached_property
    def sandwich(self) -> tuple[Parabola, arb] | None:
        """A parabola above U and how far U can lie below it, unless the cell is better treated otherwise."""
        if self._flat or self.is_tail:
            return self._flat
        inherited = _INHERITED * min(float(self.level.at(y).rad()) for y in (self.lower, self.middle, self.upper))
        is_narrowest = self.radius <= _NARROWEST * max(abs(self.middle), 1)
        is_close = not float(self._slack) > self.allowed
        return (
            (self.chord, self._slack)
            if is_close or is_narrowest or (float(self._slack) < inherited and not self.is_analytic)
            else None
        )

    def _second_difference(self, step: float) -> arb:
        level, middle = self.level, self.middle
        change = level.at(middle - step) + level.at(middle + step) - 2 * level.at(middle)
        return level.tilt * change + level.stiffness * step * step

    @cached_property
    def is_analytic(self) -> bool:
        """Whether exp(tilt U) has no zero within two radii of the middle, on a cell the kernel does not outpace."""
        if self.is_tail or not self.radius <= self.owner.rough_deviation:
            return False
        most = 2 * (arb(4) / 3).log()
        return bool(3 * self._second_difference(self.radius) < most and self._second_difference(2 * self.radius) < most)

    @cached_property
    def rule(self) -> tuple[arb_mat, arb]:
        """Weights times exp(tilt U) at the Gauss nodes, and the rule's error as a share of the whole integral."""
        owner, radius, order = self.owner, arb(self.radius), self.owner.order
        variance, tilt = owner.layer
        values = zip(gauss_legendre(order), self.level.on(self.middle, self.radius, order), strict=True)
        scale = radius / (2 * arb.pi() * variance).sqrt()
        terms = arb_mat([[scale * weight * (tilt * value).exp()] for (_, weight), value in values])
        rho = 2 + arb(3).sqrt()
        growth = (3 * radius * radius / 2 * (tilt / self.level.tilt * self.level.stiffness + 1 / variance)).exp()
        highest = growth * (owner.precision / (2 * arb.pi())).sqrt()
        return terms, 64 * radius * highest / (15 * (rho * rho - 1) * rho ** (2 * order - 2))

    @cached_property
    def halves(self) -> tuple["_Cell", "_Cell"]:
        cut = 2 * (self.lower if self.upper > 0 else self.upper) if self.is_tail else self.middle
        return _Cell(self.owner, self.lower, cut), _Cell(self.owner, cut, self.upper)


class Transform(Level):
    """T U, for the level U above. `allowance` is for U, and `own_allowance` for the result."""

    def __init__(self, above: Level, layer: Layer, allowance: Allowance, own_allowance: Allowance) -> None:
        super().__init__()
        self.above, self.layer, self.allowance, self._own_allowance = above, layer, allowance, own_allowance
        self.tilt, self.stiffness = layer.tilt, 1 / layer.variance
        self.bend = above.bend / (1 + layer.tilt * layer.variance * above.bend)
        self.is_even, self.is_periodic = above.is_even, above.is_periodic
        self.precision = self.stiffness + layer.tilt * above.bend  # the integrand's logarithm bends down no faster
        self.rough, self.rough_deviation = (float(layer.variance), float(layer.tilt)), float(self.precision.rsqrt())
        self.order = max(math.ceil(self._digits(0) / _GAIN_PER_NODE), 2)
        self._roots = [_Cell(self, *ends) for ends in ((-math.inf, -1), (-1, 0), (0, 1), (1, math.inf))]
        self._plans: dict[float, tuple[list[_Cell], list[tuple[_Cell, Parabola]]]] = {}
        self._kernels: dict[tuple[float, float, float, int], arb_mat] = {}

    def _digits(self, x: float) -> float:
        return _FAR_MARGIN - math.log(min(self.rough[1] * self._own_allowance(x, x), _LOOSEST))

    def ceiling(self, side: int, smoothing: arb) -> Parabola:
        return self.above.ceiling(side, smoothing + self.layer.variance)

    def floor(self, near: float) -> Parabola | None:
        return (floor := self.above.floor(near)) and floor.transformed(self.layer)

    def depth(self, lower: float, upper: float, smoothing: arb) -> arb | None:
        return self.above.depth(lower, upper, smoothing + self.layer.variance)

    def _plan(self, x: float) -> tuple[list[_Cell], list[tuple[_Cell, Parabola]]]:
        """Cells that tile the line: those to integrate for points near x, and the others with a bound above each."""
        if x not in self._plans:
            ties, near, enough, digits = count(), [], -math.inf, self._digits(x)
            heap = sorted((-cell.peak(x)[0], next(ties), cell) for cell in self._roots)
            while heap and -heap[0][0] > enough:
                exponent, _, cell = heapq.heappop(heap)
                if cell.sharpen():
                    parts: Sequence[_Cell] = [cell]
                elif cell.sandwich or cell.is_analytic:
                    slack = self.rough[1] * float(cell.sandwich[1]) if cell.sandwich else 0
                    enough = max(
                        enough, math.log(min(cell.radius / self.rough_deviation, 1)) - exponent - slack - digits
                    )
                    near.append(cell)
                    parts = []
                else:
                    parts = cell.halves
                for part in parts:
                    heapq.heappush(heap, (-part.peak(x)[0], next(ties), part))
            self._plans[x] = near, [(cell, cell.peak(x)[1]) for *_, cell in heap]
        return self._plans[x]

    def _kernel(self, cell: _Cell, middle: float, radius: float, order: int) -> arb_mat:
        """exp(−(y − x)²/2s), from the nodes x of one cell to the nodes y of another."""
        offset = cell.middle - middle
        key, is_exact = (offset, cell.radius, radius, order), math.fsum((cell.middle, -middle, -offset)) == 0
        if key not in self._kernels or not is_exact:
            ys, rate = (
                [arb(cell.middle) - middle + cell.radius * y for y, _ in gauss_legendre(self.order)],
                -self.stiffness / 2,
            )
            rows = [
                [(rate * (y - x) * (y - x)).exp() for y in ys] for x in (radius * x for x, _ in gauss_legendre(order))
            ]
            if not is_exact:
                return arb_mat(rows)
            self._kernels[key] = arb_mat(rows)
        return self._kernels[key]

    def value(self, x: float) -> arb:
        return self.values_on(x, 0, 1)[0]

    def values_on(self, middle: float, radius: float, order: int) -> list[arb]:
        (near, far), layer = self._plan(middle), self.layer
        sums, share = arb_mat(order, 1), arb(0)
        for cell in near:
            if not cell.sandwich:
                sums += self._kernel(cell, middle, radius, order) * cell.rule[0]
                share += cell.rule[1]

        def remote(x: arb) -> arb:
            """The logarithm of a bound on the far cells, plus x²/2s. What it bounds is convex in x."""
            total = sum((ceiling.mass_ceiling(layer, x, cell.lower, cell.upper) for cell, ceiling in far), arb(0))
            return total.log() + self.stiffness * x * x / 2

        left = remote(arb(middle) - radius)
        right = remote(arb(middle) + radius) if radius else left
        found = []
        for (node, _), ruled in zip(gauss_legendre(order), sums.entries(), strict=True):
            x = middle + radius * node
            low, high = (
                ruled.lower().max(0),
                ruled + ((left + right + node * (right - left) - self.stiffness * x * x) / 2).exp(),
            )
            for cell in near:
                if cell.sandwich:
                    mass = cell.sandwich[0].mass(layer, x, cell.lower, cell.upper)
                    low, high = low + mass * (-layer.tilt * cell.sandwich[1]).exp(), high + mass
            # The logarithm is NaN, which proves nothing, if the rules' errors could be the whole integral.
            found.append((low.log() - share.log1p()).union(high.log() - (-share).log1p()) / layer.tilt)
        return found
