"""The family of potentials that tilt the means of observables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from capcalc.basics.errors import InputError
from capcalc.channels.formula import FormulaChannel
from capcalc.formulas import regularity
from capcalc.formulas.expression import Expression, Formula
from capcalc.formulas.intervals import LINE
from capcalc.formulas.tree import ZERO, Node, affine
from capcalc.numerics.arrays import TINY, Array, read_only
from capcalc.parisi.model import Model, Sum
from capcalc.parisi.objective import Budget, Objective
from capcalc.parisi.outer.maximiser import Maximiser
from capcalc.parisi.priors import prior_named
from capcalc.parisi.search import steering
from capcalc.parisi.search.goal import Goal
from capcalc.parisi.temperature import FINITE, Temperature
from capcalc.potentials.admission import require_potential
from capcalc.potentials.base import SURVEY
from capcalc.potentials.tabulation import Function, tabulate
from capcalc.quadrature.rules import composite, distinct, normal_density

STRONGEST = 1e8  # the largest tilt, in units of 1 / the observable's standard deviation
_REACH = 15.0
_NODES, _APART = 24, 1e-12
_TAIL_WEIGHT = 1e-3  # a rare event has almost no variance, though a tilt of order 1 changes it
_LEAST_SPREAD, _DEPENDENT, _ROUNDING = 1e-5, 1e-14, 1e-12


@dataclass(frozen=True)
class _Tilt:
    """λ·(f − centre)."""

    observables: tuple[Expression, ...]
    multipliers: tuple[float, ...]
    centres: tuple[float, ...]
    option = "observable"

    def tree(self, **bound: Node | float) -> Node:
        terms = zip(self.observables, self.multipliers, self.centres, strict=True)
        return sum((multiplier * (each.tree(**bound) - centre) for each, multiplier, centre in terms), ZERO)


class Tilts:
    """The search runs over λ = basis · p, where the basis whitens the observables f under the Gaussian.

    A mean y is then held as m = (y − typical) · basis.
    """

    def __init__(self, spins: str, observables: Sequence[Formula], alpha: float) -> None:
        self.prior, self.alpha, self.budget = prior_named(spins), alpha, Budget(steering.OUTER_WORK)
        self.observables = tuple(Expression(formula, "observable", ["x"]) for formula in observables)
        self.trees = [each.tree() for each in self.observables]
        for tree in self.trees:  # a tilt of either sign must be allowed
            require_potential(tree, "observable")
            require_potential(-tree, "observable")
        offsets = np.array([affine(tree)[0] for tree in self.trees])
        varying = [
            Function(tree - offset, "observable") for tree, offset in zip(self.trees, offsets.tolist(), strict=True)
        ]
        edges = [tabulate(each, -_REACH, _REACH)[0].edges for each in varying]
        x, lengths = composite(distinct(np.concatenate(edges), _APART), _NODES)
        gaussian, values = lengths * normal_density(x), np.array([each(x) for each in varying])
        means = values @ gaussian
        centred, weights = values - means[:, None], gaussian + _TAIL_WEIGHT * lengths / (2 * _REACH)
        sizes = np.maximum(np.sqrt(centred**2 @ weights), _LEAST_SPREAD * np.abs(means)) + TINY
        spreads, axes = np.linalg.eigh((centred / sizes[:, None] * weights) @ (centred.T / sizes))
        is_varying = spreads > _DEPENDENT
        self.typical: Array = offsets + means
        self.basis: Array = axes[:, is_varying] / np.sqrt(spreads[is_varying]) / sizes[:, None]
        self.constant: Array = (
            axes[:, ~is_varying] / np.where(sizes > TINY, sizes, 1)[:, None]
        )  # the combinations that do not vary
        far = np.array([each(SURVEY) for each in varying]).T
        if (
            np.abs((far - means) @ self.constant) > _ROUNDING * (np.abs(far) + np.abs(means)) @ np.abs(self.constant)
        ).any():
            raise InputError(f"the observable varies too little, or only beyond |x| = {_REACH:g}", "observable")

    @property
    def size(self) -> int:
        return int(self.basis.shape[1])

    def is_proved(self) -> bool:
        return all(
            regularity.is_bounded(tree, {"x": LINE}) and regularity.is_lipschitz(tree, {"x": LINE})
            for tree in self.trees
        )

    def objective(self, parameters: Array, temperature: Temperature = FINITE) -> Objective:
        channel = FormulaChannel(_Tilt(self.observables, read_only(self.basis @ parameters), read_only(self.typical)))
        return Objective(Model(self.prior, channel, temperature, Sum(load=self.alpha)), budget=self.budget)

    def maximiser(self, mean: Array, goal: Goal) -> Maximiser:
        """Of p·m − P(p)/α, which is concave in p."""
        return Maximiser(self.objective, goal, lambda parameters: float(mean @ parameters), -1 / self.alpha)

    def fields(self, parameters: Array, y: Array) -> dict[str, Any]:
        return {"tilt": read_only(self.basis @ parameters + 0), "y": read_only(y)}
