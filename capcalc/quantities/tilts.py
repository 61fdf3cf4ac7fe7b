"""The family of potentials that tilt the means of observables."""

import math

import numpy as np

from capcalc.arrays import Array
from capcalc.case import Case
from capcalc.parisi.ladder import Goal
from capcalc.parisi.outer import Landscape, Point
from capcalc.parisi.problem import Problem, single
from capcalc.potentials import regularity
from capcalc.potentials.base import Potential
from capcalc.potentials.expression import Expression
from capcalc.potentials.formulas import combination
from capcalc.quadrature.rules import composite, distinct
from capcalc.quantities.report import build, guarantee
from capcalc.results import Rate


class Tilts:
    """The potentials λ·f. The search runs over λ = basis · p, where the basis whitens f under the Gaussian."""

    def __init__(self, case: Case) -> None:
        self.case, self.alpha = case, case.alpha
        self.expressions = [Expression(formula, "observable", ["x"]) for formula in case.observable]
        alone = [combination([(1.0, expression)]) for expression in self.expressions]
        self.proved = all(
            regularity.is_bounded(each) and math.isfinite(regularity.lipschitz_bound(each)) for each in alone
        )
        for expression in self.expressions:  # a tilt of either sign must be allowed
            combination([(-1.0, expression)])
        breaks = np.concatenate(
            [np.linspace(-10, 10, 41), *(each.joints for each in alone), *(each.features()[0] for each in alone)]
        )
        x, weights = composite(distinct(np.clip(breaks, -10, 10), 1e-12), 24)
        weights = weights * np.exp(-x * x / 2) / math.sqrt(2 * math.pi)
        values = np.array([each(x) for each in alone])
        self.typical = values @ weights
        centred = values - self.typical[:, None]
        self.sizes = np.sqrt(values**2 @ weights) + 1e-300
        spreads, axes = np.linalg.eigh((centred * weights) @ centred.T / np.outer(self.sizes, self.sizes))
        varying = spreads > 1e-14
        self.basis = axes[:, varying] / np.sqrt(spreads[varying]) / self.sizes[:, None]
        self.constant = axes[:, ~varying] / self.sizes[:, None]  # the combinations of f that do not vary

    def potential(self, parameters: Array) -> Potential:
        return combination(list(zip((self.basis @ parameters).tolist(), self.expressions, strict=True)))

    def landscape(self, target: Array, goal: Goal) -> Landscape:
        """λ·y − P(λ·f)/α, which is concave in λ."""

        def problem(parameters: Array) -> Problem:
            return Problem(self.case.spins, single(self.potential(parameters)), self.alpha)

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
