"""A law that the projections are asked to have, given by its density."""

import math
from functools import cached_property
from itertools import pairwise

import numpy as np

from capcalc.basics.errors import InputError
from capcalc.constraints.closed_set import ClosedSet
from capcalc.formulas import regularity
from capcalc.formulas.expression import Expression
from capcalc.formulas.tree import Node, X, apply, constant, larger
from capcalc.numerics.arrays import Array, Mask
from capcalc.numerics.tails import LOG_ROOT_2PI
from capcalc.potentials.base import SURVEY
from capcalc.potentials.tabulation import Function, tabulate
from capcalc.quadrature.rules import composite

_REACH, _SEARCHED = 24.0, 1e4  # a law must all but lie within the first, and is looked at out to the second
_NEGLIGIBLE = 1e-13  # of the highest density: where it is lower, it counts as 0
_NEGATIVE, _UNSEEN, _FALLING = 1e-12, 1e-9, 1e-2
_WALL = 2e3  # the depth of the potential outside the support
_ORDER, _INSET, _VANISHING, _LOCATED = 24, 3e-11, 1e-3, 1e-15
_NARROWEST = 1e-6  # the least mass over the highest density


class TargetLaw:
    def __init__(self, formula: str) -> None:
        self._density = density = Function(Expression(formula, "law", ["x"]).tree(), "law")
        if np.isnan(density(SURVEY)).any():
            raise InputError("the density is undefined at some x: write, for example, sqrt(max(1-x^2,0))", "law")
        x, lengths = composite(np.union1d(tabulate(density, -_SEARCHED, _SEARCHED)[0].edges, [-_REACH, _REACH]), _ORDER)
        values = density(x)
        if values.min() < -_NEGATIVE * abs(values.max()):
            raise InputError(f"the density is negative at x = {x[values.argmin()]:.3g}: write max(…, 0)", "law")
        self._mass, self._peak = float(values @ lengths), float(values.max())
        if not (self._mass > 0 and (values * np.abs(x))[[0, -1]].sum() < _FALLING * self._mass):
            raise InputError("the density must have a finite, positive mass", "law")
        if self._mass < _NARROWEST * self._peak or regularity.pole_of(density.tree) is not None:
            raise InputError(f"the density must be bounded, and the law wider than {_NARROWEST:g}", "law")
        weights, self._least = values * lengths / self._mass, _NEGLIGIBLE * self._peak
        self.mean, self._far_square = float(weights @ x), float(weights @ (x * x * (np.abs(x) > _REACH)))
        self.spread = math.sqrt(weights @ (x - self.mean) ** 2)

    @property
    def doubt(self) -> float:
        """The mass that may lie on the wrong side of the ends of the support."""
        return _LOCATED * self._peak / self._mass

    def require_light_tails(self) -> None:
        if self._far_square > _UNSEEN:
            raise InputError(f"the law has too much weight beyond ±{_REACH:g}", "law")

    @cached_property
    def support(self) -> ClosedSet:
        """Drawn in a little where the density vanishes at an end, since its logarithm is singular there."""
        switches = Function(apply("step", self._density.tree - self._least), "law").cuts(-_REACH, _REACH).switches.at
        edges = np.concatenate(([-_REACH], switches, [_REACH]))
        is_inside = self._density((edges[:-1] + edges[1:]) / 2) > self._least
        whole = ClosedSet.union(ends for ends, kept in zip(pairwise(edges.tolist()), is_inside, strict=True) if kept)
        inward = np.array([_INSET, -_INSET])
        vanishes = self._density(whole.intervals + inward) < _VANISHING * self._peak
        return ClosedSet.union(map(tuple, (whole.intervals + inward * vanishes).tolist()))

    def _is_inside(self, x: Array) -> Mask:
        return np.ravel(self.support.intervals).searchsorted(x) % 2 == 1

    def mass_outside(self, x: Array, weights: Array) -> float:
        return float(weights[~self._is_inside(x)].sum())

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
        is_inside = self._is_inside(x)
        weights = (self._density(x) * lengths)[is_inside]
        return x[is_inside], weights / weights.sum()
