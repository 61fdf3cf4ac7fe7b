"""A law that the projections are asked to have, given by its density."""

import math
from functools import cached_property
from itertools import pairwise

import numpy as np

from capcalc.basics.errors import InputError
from capcalc.constraints.closed_set import ClosedSet
from capcalc.formulas.expression import Expression
from capcalc.formulas.tree import Node, X, apply, constant, larger
from capcalc.numerics.arrays import Array
from capcalc.numerics.tails import LOG_ROOT_2PI
from capcalc.potentials.tabulation import Function, tabulate
from capcalc.quadrature.rules import composite

_REACH, _FAR = 24.0, np.geomspace(24, 1e6, 200)
_NEGLIGIBLE = 1e-13  # of the highest density: where it is lower, it counts as 0
_NEGATIVE, _UNSEEN, _FALLING = 1e-12, 1e-9, 1e-3
_WALL = 2e3  # the depth of the potential outside the support
_ORDER, _INSET = 24, 3e-11


class TargetLaw:
    def __init__(self, formula: str) -> None:
        self._density = density = Function(Expression(formula, "law", ["x"]).tree(), "law")
        x, lengths = composite(tabulate(density, -_REACH, _REACH)[0].edges, _ORDER)
        values = density(x)
        if values.min() < -_NEGATIVE * abs(values.max()):
            raise InputError(f"the density is negative at x = {x[values.argmin()]:.3g}: write max(…, 0)", "law")
        self._mass, self._least = float(values @ lengths), _NEGLIGIBLE * float(values.max())
        tails = np.nan_to_num(density(_FAR) + density(-_FAR), nan=0, posinf=math.inf) * _FAR
        if not (self._mass > 0 and tails[-1] < _FALLING * self._mass):
            raise InputError(f"the density must have a finite mass, and some of it within ±{_REACH:g}", "law")
        self._far_square = float(np.trapezoid(tails * _FAR, _FAR)) / self._mass
        self._far_mass = float(np.trapezoid(tails / _FAR, _FAR)) / self._mass
        self.mean_square = (float(values * x * x @ lengths) / self._mass + self._far_square) / (1 + self._far_mass)

    def require_light_tails(self) -> None:
        if self._far_square > _UNSEEN:
            raise InputError(f"the law has too much weight beyond ±{_REACH:g}", "law")

    @cached_property
    def support(self) -> ClosedSet:
        """Drawn in a little, since the logarithm of a density that vanishes at an end is singular there."""
        switches = Function(apply("step", self._density.tree - self._least), "law").cuts(-_REACH, _REACH).switches.at
        edges = np.concatenate(([-_REACH], switches, [_REACH]))
        is_inside = self._density((edges[:-1] + edges[1:]) / 2) > self._least
        whole = ClosedSet.union(ends for ends, kept in zip(pairwise(edges.tolist()), is_inside, strict=True) if kept)
        return ClosedSet.union((lower + _INSET, upper - _INSET) for lower, upper in whole.intervals)

    @cached_property
    def potential(self) -> Node:
        """log of the density over the Gaussian's: where the law is annealed, this potential makes it typical."""
        ratio = apply("log", larger(self._density.tree, constant(self._least))) + 1 / 2 * X * X
        found = constant(-_WALL)
        for lower, upper in self.support.intervals:
            found = apply("where", (X - lower) * (upper - X), ratio + LOG_ROOT_2PI - math.log(self._mass), found)
        return found

    @cached_property
    def rule(self) -> tuple[Array, Array]:
        """Points and weights that give means under the law."""
        x, lengths = composite(tabulate(Function(self.potential, "law"), -_REACH, _REACH)[0].edges, _ORDER)
        is_inside = np.ravel(self.support.intervals).searchsorted(x) % 2 == 1
        weights = (self._density(x) * lengths)[is_inside]
        return x[is_inside], weights / weights.sum()
