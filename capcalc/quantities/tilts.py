"""The family of potentials that tilt the means of observables."""

import math

import numpy as np

from capcalc.arrays import Array
from capcalc.case import Case
from capcalc.errors import InputError
from capcalc.parisi.ladder import Goal
from capcalc.parisi.outer import MOST_WORK, Landscape, Point
from capcalc.parisi.problem import Budget, Problem, single
from capcalc.potentials import regularity
from capcalc.potentials.base import SURVEY, Potential
from capcalc.potentials.expression import Expression
from capcalc.potentials.formulas import combination
from capcalc.quadrature.rules import composite, distinct
from capcalc.quantities.report import build, guarantee
from capcalc.results import Rate

_REACH = 15.0


class Tilts:
    """The potentials λ·f. The search runs over λ = basis · p, where the basis whitens f under the Gaussian."""

    def __init__(self, case: Case) -> None:
        self.case, self.alpha, self.budget = case, case.alpha, Budget(MOST_WORK)
        self.expressions = [Expression(formula, "observable", ["x"]) for formula in case.observable]
        alone = [combination([(1.0, expression)]) for expression in self.expressions]
        self.proved = all(
            regularity.is_bounded(each) and math.isfinite(regularity.lipschitz_bound(each)) for each in alone
        )
        for expression in self.expressions:  # a tilt of either sign must be allowed
            combination([(-1.0, expression)])
        # Overflow can cut a table short, where the Gaussian weight is long gone.
        lower, upper = (
            max(-_REACH, *(each.lower[0] for each in alone)),
            min(_REACH, *(each.upper[-1] for each in alone)),
        )
        breaks = [
            np.linspace(lower, upper, 61),
            *(each.joints for each in alone),
            *(each.features()[0] for each in alone),
        ]
        x, lengths = composite(distinct(np.clip(np.concatenate(breaks), lower, upper), 1e-12), 24)
        gaussian, values = lengths * np.exp(-x * x / 2) / math.sqrt(2 * math.pi), np.array([each(x) for each in alone])
        self.typical = values @ gaussian
        # A rare event has almost no variance, though a tilt of order 1 changes it: so the tails get some weight too.
        centred, weights = values - self.typical[:, None], gaussian + 1e-3 * lengths / (upper - lower)
        sizes = np.maximum(np.sqrt(centred**2 @ weights), 1e-5 * np.abs(self.typical)) + 1e-300
        spreads, axes = np.linalg.eigh((centred * weights) @ centred.T / np.outer(sizes, sizes))
        varying = spreads > 1e-14
        self.basis = axes[:, varying] / np.sqrt(spreads[varying]) / sizes[:, None]
        self.constant = axes[:, ~varying] / sizes[:, None]  # the combinations of f that do not vary
        far = np.array([each({"x": SURVEY}) for each in self.expressions]).T
        slack = 1e-12 * (np.abs(far) + np.abs(self.typical)) @ np.abs(self.constant)
        if (np.abs((far - self.typical) @ self.constant) > slack).any():
            raise InputError(f"the observable varies too little, or only beyond |x| = {_REACH:g}", "observable")

    def potential(self, parameters: Array) -> Potential:
        return combination(list(zip((self.basis @ parameters).tolist(), self.expressions, strict=True)))

    def landscape(self, target: Array, goal: Goal) -> Landscape:
        """λ·y − P(λ·f)/α, which is concave in λ."""

        def problem(parameters: Array) -> Problem:
            return Problem(self.case.spins, single(self.potential(parameters)), self.alpha, budget=self.budget)

        return Landscape(problem, lambda parameters: float(target @ self.basis @ parameters), -1 / self.alpha, goal)

    def result(self, point: Point, bound: str, **fields: object) -> Rate:
        tilt = tuple((self.basis @ point.parameters + 0.0).tolist())
        return build(
            Rate,
            self.case,
            point.solution,
            tilt=tilt,
            guarantee=guarantee(self.proved, point.solution.optimal, bound),
            **fields,
        )
