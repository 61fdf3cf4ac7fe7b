"""Quenched large deviations of the means of observables, and free energies with a nonlinear weight on them."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from capcalc.arrays import Array
from capcalc.commands import Case
from capcalc.errors import ComputationError, InputError
from capcalc.parisi.ladder import Goal
from capcalc.parisi.outer import Landscape, Point
from capcalc.parisi.problem import Problem, single
from capcalc.potentials import regularity
from capcalc.potentials.base import Potential
from capcalc.potentials.expression import Expression, Formula
from capcalc.potentials.formulas import combination
from capcalc.quadrature.rules import composite, distinct
from capcalc.quantities.capacity import with_load
from capcalc.quantities.ground_state import highest_total
from capcalc.quantities.report import build, command, goal_of, guarantee
from capcalc.results import Rate

_STRONGEST = 3e4  # the largest tilt, in units of 1 / the observable's standard deviation
_SUSPECT = 25.0  # beyond this tilt, the ground state is asked whether the target is in reach at all


@command
def rate(
    spins: str,
    observable: Formula | Sequence[Formula],
    *,
    alpha: float,
    at: float | Sequence[float] | None = None,
    weight: Formula | None = None,
    rsb: int | str = "full",
    tol: float = 1e-6,
    show: str | None = None,
) -> Rate:
    """The rate I, per pattern, at which (1/M) Σ observable(h_k) equals `at`. It is ∞ where that is out of reach.

    With `weight` in place of `at`, `free_energy` is α sup over y of { weight(y) − I(y) }, reached at `y`.
    `tilt` holds the multipliers λ for which the potential λ·observable makes y typical.
    """
    case = with_load(Case("rate", locals()))
    if (case.at is None) == (case.weight is None):
        raise InputError("rate needs either at, for the rate, or weight, for the nonlinear free energy", "at")
    if case.at is not None and len(case.at) != len(case.observable):
        raise InputError(
            f"there are {len(case.observable)} observables and {len(case.at)} values: give one at for each", "at"
        )
    tilts = _Tilts(case)
    return tilts.rate_at(np.array(case.at)) if case.weight is None else tilts.weighted()


class _Tilts:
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

    def finish(self, point: Point, bound: str, **fields: object) -> Rate:
        tilt = tuple((self.basis @ point.parameters + 0.0).tolist())
        return build(
            Rate,
            self.case,
            point.solution,
            tilt=tilt,
            guarantee=guarantee(self.proved, point.solution, bound),
            **fields,
        )

    def rate_at(self, target: Array) -> Rate:
        case, goal = self.case, goal_of(self.case)
        unreachable = build(
            Rate,
            case,
            rate=math.inf,
            error=0.0,
            phase="unsatisfiable",
            guarantee="theorem" if self.proved else "prediction",
        )
        if (np.abs((target - self.typical) @ self.constant) > 1e-9).any():
            return unreachable
        checked = _SUSPECT
        verdicts: list[bool] = []

        def out_of_reach(point: Point) -> bool:
            nonlocal checked
            strength = float(np.linalg.norm(point.parameters))
            # No Ising configuration is rarer than 2^−N.
            verdicts.append(
                case.spins == "ising"
                and point.value - point.error > math.log(2) / self.alpha * (1 + case.tol)
                and case.most_steps != 0
            )
            if strength > checked and not verdicts[-1]:
                checked, direction = 8 * strength, point.parameters / strength
                highest = highest_total(
                    case.spins,
                    self.potential(direction),
                    self.alpha,
                    Goal(case.most_steps, 1e-6, 1e-9, name_phase=False),
                )
                verdicts.append(self.alpha * float(target @ self.basis @ direction) > highest.value + highest.error)
            return any(verdicts) or strength > _STRONGEST

        landscape = self.landscape(target, goal)
        first = (target - self.typical) @ self.basis  # the answer, if the mean were Gaussian
        first *= min(1, 3 / (float(np.linalg.norm(first)) + 1e-300))
        best = landscape.ascend(landscape.rough(first), max(float(np.linalg.norm(first)) / 2, 1e-3), out_of_reach)
        if any(verdicts):
            return unreachable
        if np.linalg.norm(best.parameters) > _STRONGEST:
            raise ComputationError(
                "this value lies at the very edge of what the observable can reach, where the rate diverges"
            )
        return self.finish(best, "lower-bound", rate=max(best.value, 0.0), error=best.error, y=tuple(target.tolist()))

    def weighted(self) -> Rate:
        """Each λ makes one y typical, with I(y) = λ·y − P/α. So the supremum over y is one over λ."""
        from scipy.optimize import minimize, minimize_scalar  # slow to import, and needed nowhere else here

        case, count = self.case, len(self.expressions)
        names = [f"y{index + 1}" for index in range(count)]
        weight = Expression(case.weight, "weight", ["y", "y1"] if count == 1 else names)
        goal = goal_of(case, self.alpha)
        pressure = self.landscape(
            0 * self.typical, goal._replace(tolerance=0.3 * goal.tolerance, floor=0.3 * goal.floor)
        )
        unwhiten = np.linalg.pinv(self.basis)
        fixed_part = self.typical - self.typical @ self.basis @ unwhiten

        def assess(point: Point) -> tuple[float, Array]:
            whitened = -pressure.gradient(point)
            y = fixed_part + whitened @ unwhiten
            value = float(
                weight({"y": np.array(y[0]), **{name: np.array(each) for name, each in zip(names, y, strict=True)}})
            )
            if math.isnan(value) or value == math.inf:
                raise InputError(
                    f"the weight is undefined at y = {', '.join(f'{each:.4g}' for each in y)}, which the mean can reach",
                    "weight",
                )
            return value - float(whitened @ point.parameters) - point.value, y

        size = self.basis.shape[1]
        axis = {0: [0.0], 1: np.linspace(-4.5, 4.5, 13), 2: np.linspace(-3, 3, 5)}.get(size, np.linspace(-1.5, 1.5, 3))
        places = np.array(list(itertools.product(axis, repeat=size)))
        spacing = float(axis[-1] - axis[0]) / max(len(axis) - 1, 1)
        survey = [pressure.rough(np.sinh(place)) for place in places]
        heights = np.array([assess(point)[0] for point in survey])
        neighbours = np.abs(places[:, None] - places).max(axis=2, initial=0) < 1.1 * spacing
        peaks = [
            index
            for index in np.argsort(-heights)
            if heights[index] >= heights[neighbours[index]].max(initial=-math.inf)
        ][:3]

        def refine(start: Point, width: float) -> Point:
            """With the number of steps held, so that the objective is smooth."""
            steps, visited = start.solution.best.path.steps, [(-math.inf, start)]

            def loss(place: Array) -> float:
                parameters = np.sinh(np.clip(np.atleast_1d(place), -9, 9))
                point = pressure.at(
                    parameters, (max(visited, key=lambda each: each[0])[1].solution.best.point,), rsb=steps
                )
                visited.append((assess(point)[0], point))
                return -visited[-1][0]

            centre, precision = np.arcsinh(start.parameters), 0.03 * math.sqrt(case.tol)
            if size == 1:
                far = 9 if abs(centre[0]) > axis[-1] - 0.1 else 0
                bounds = (
                    min(centre[0] - width, -far if centre[0] < 0 and far else math.inf),
                    max(centre[0] + width, far if centre[0] > 0 and far else -math.inf),
                )
                minimize_scalar(
                    loss, bounds=bounds, options={"xatol": precision * (0.01 if weight.is_kinked else 1) ** 2}
                )
            elif size:
                simplex = centre + np.vstack((0 * centre, 0.5 * width * np.eye(size)))
                minimize(
                    loss,
                    centre,
                    method="Nelder-Mead",
                    options={
                        "initial_simplex": simplex,
                        "xatol": 10 * precision,
                        "fatol": 0.1 * goal.allowed(heights.max()),
                    },
                )
            return max(visited, key=lambda each: each[0])[1] if len(visited) > 1 else start

        rough = max(
            (refine(survey[index], spacing) for index in peaks),
            key=lambda point: assess(pressure.rough(point.parameters))[0] + 1e-9 * point.parameters.sum(),
        )
        best = pressure.at(rough.parameters, name_phase=True)
        value, y = assess(best)
        moved = 0.0
        if best.solution.best.path.steps != rough.solution.best.path.steps:
            best = pressure.at(refine(best, 0.1).parameters, name_phase=True)
            moved, (value, y) = value, assess(best)
            moved = 0.01 * abs(value - moved)
        # The weight's slope matches the tilt at a smooth maximum; at a kink the error of y counts too.
        error = best.error * (10 if weight.is_kinked else 1) + moved + 0.1 * goal.allowed(value)
        point = best._replace(solution=replace(best.solution, error=self.alpha * error))
        return self.finish(point, "upper-bound", free_energy=self.alpha * value, y=tuple(y.tolist()))
