"""The free energy of any potential, for Ising, spherical and Gaussian spins."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from capcalc.arrays import Array
from capcalc.case import Case
from capcalc.constraints.named import SetLike
from capcalc.errors import InputError
from capcalc.parisi.averaging import ORDERS, climb_averaged
from capcalc.parisi.ladder import Goal, Solution, climb
from capcalc.parisi.outer import Landscape
from capcalc.parisi.problem import Mark, Problem
from capcalc.potentials import regularity
from capcalc.potentials.base import Potential
from capcalc.potentials.expression import Expression, Formula
from capcalc.potentials.formulas import combination
from capcalc.potentials.marks import mark_values, parse_mark
from capcalc.potentials.penalties import SetPotential
from capcalc.quantities.capacity import with_load
from capcalc.quantities.report import build, command, goal_of, guarantee
from capcalc.results import FreeEnergy

_NUDGE = 1e-4
_RADII = 0.7 * np.array(sorted(range(-18, 19), key=abs))  # log ρ, around its value with no potential


@command
def free_energy(
    spins: str,
    potential: Formula | None = None,
    *,
    alpha: float | str,
    set: SetLike | None = None,
    margin: float | None = None,
    kappa: float | None = None,
    K: float | None = None,
    delta: float | None = None,
    penalty: str | None = None,
    beta: float = 1.0,
    field: float = 0.0,
    mark: str | Sequence[str] | None = None,
    mass: float | None = None,
    rsb: int | str = "full",
    tol: float = 1e-6,
    show: str | None = None,
) -> FreeEnergy:
    """lim (1/N) log Z for u = β × `potential`, or u = −β × the `penalty` of a set.

    Ising and spherical priors have mass 1. Gaussian spins have the weight exp(−mass ‖x‖²) on Lebesgue measure.
    `mean_potential` is the Gibbs mean of u per pattern.
    """
    case = with_load(Case("free-energy", locals()))
    if (case.spins == "gaussian") != (case.mass is not None):
        raise InputError("gaussian spins need a mass, as in --mass 0.5, and the other spins take none", "mass")
    model, goal, stretch, offset = _Model(case), goal_of(case), 1.0, 0.0
    if case.spins == "gaussian":
        solution, stretch, offset, order = _best_radius(model, goal)
    else:
        solution, order = model.solve(goal)
    best = solution.best
    below, above = (
        model.problem(order, stretch, 1 + side * _NUDGE).phi(best.path, best.resolution, best.scale) for side in (-1, 1)
    )
    return build(
        FreeEnergy,
        case,
        solution,
        free_energy=offset + solution.value,
        upper_bound=offset + best.value,
        mean_potential=(above - below) / (2 * _NUDGE),
        rho=stretch**2 if case.spins == "gaussian" else math.nan,
        guarantee=guarantee(model.is_proved(), solution.optimal),
    )


class _Model:
    def __init__(self, case: Case) -> None:
        self.case = case
        if any(callable(text) for text in case.mark or ()):
            raise InputError("a mark is text, such as 't=normal(0,1)'", "mark")
        self.laws = [parse_mark(text) for text in case.mark or ()]
        names = [law.name for law in self.laws]
        if names and case.has_set:
            raise InputError("a set's penalty cannot use a mark: write it as a potential, such as '-relu(t-x)'", "mark")
        self.expression = Expression("0" if case.has_set else case.potential, "potential", ["x", *names])
        for name in names:
            if name not in self.expression.uses or names.count(name) > 1:
                raise InputError(f"the mark {name} must be given once, and appear in the potential", "mark")
        if case.beta and any(law.kind == "normal" for law in self.laws):
            near, far = (partial(self._far_out, reach=reach) for reach in (100, 300))
            regularity.require_bounded_growth(near, far, "potential")

    def _far_out(self, x: Array, reach: float) -> Array:
        """The potential with the normal marks this many deviations out, and the others at their extremes."""
        ends = [
            law.first + np.array([-reach, reach]) * law.second
            if law.kind == "normal"
            else (law.support if law.kind == "uniform" else (law.first.min(), law.first.max()))
            for law in self.laws
        ]
        names = [law.name for law in self.laws]
        return np.array([self.expression({"x": x, **dict(zip(names, each, strict=True))}) for each in product(*ends)])

    @property
    def is_continuous(self) -> bool:
        return any(law.kind != "discrete" for law in self.laws)

    def potential(self, values: dict[str, float], stretch: float = 1.0, factor: float = 1.0) -> Potential:
        case, strength = self.case, self.case.beta * factor
        if not (case.has_set and strength):
            return combination([(strength, self.expression)], values, stretch)
        closed = case.closed if stretch == 1 else case.closed.scaled(1 / stretch)
        power = {"count": 0, "linear": 1, "quadratic": 2}[case.penalty]
        return SetPotential(closed, case.penalty, strength * stretch**power)

    def problem(self, order: int, stretch: float = 1.0, factor: float = 1.0) -> Problem:
        case = self.case
        joint = mark_values(self.laws, self.expression, order)
        marks = tuple(Mark(probability, self.potential(values, stretch, factor)) for probability, values in joint)
        return Problem(
            "ising" if case.spins == "ising" else "spherical",
            marks,
            case.alpha,
            field_squared=(case.field * stretch) ** 2,
        )

    def solve(self, goal: Goal, stretch: float = 1.0) -> tuple[Solution, int]:
        if self.is_continuous:
            return climb_averaged(lambda order: self.problem(order, stretch), goal)
        return climb(self.problem(ORDERS[0], stretch), goal), ORDERS[0]

    def is_proved(self) -> bool:
        case = self.case
        if (
            case.has_set
            and case.penalty == "quadratic"
            and case.closed.is_half_space
            and case.spins != "gaussian"
            and not case.field
        ):
            return True
        joint = [values for _, values in mark_values(self.laws, self.expression, 3)]
        bound = max(regularity.lipschitz_bound(self.potential(values)) for values in joint)
        if (
            case.spins == "ising"
            and not (self.laws or case.field)
            and regularity.has_exponential_moment(self.potential({}))
        ):
            return True
        for law in self.laws:  # the marks must share one Lipschitz bound, which unbounded ones need not
            if law.kind == "normal" and math.isfinite(bound):
                middle, half = sum(law.support) / 2, (law.support[1] - law.support[0]) / 2
                near, far = (
                    max(
                        regularity.lipschitz_bound(self.potential({**joint[0], law.name: middle + side * reach * half}))
                        for side in (-1, 1)
                    )
                    for reach in (0.5, 1.0)
                )
                bound = math.inf if far > 1.02 * max(near, bound) else bound
        return math.isfinite(bound) and not (self.laws and case.spins == "gaussian")


def _best_radius(model: _Model, goal: Goal) -> tuple[Solution, float, float, int]:
    """Gaussian spins live on the best sphere, of squared radius ρ N. Return its solution, √ρ, offset and order."""
    case = model.case
    order = ORDERS[3] if model.is_continuous else ORDERS[0]

    def stretch(parameters: Array) -> float:
        return math.sqrt(math.exp(parameters[0]) / (2 * case.mass))

    def offset(parameters: Array) -> float:
        return (
            0.5 * math.log(2 * math.pi * math.e) + math.log(stretch(parameters)) - case.mass * stretch(parameters) ** 2
        )

    surveys = [(mark.probability, *mark.potential.survey) for mark in model.problem(order).marks]

    def ceiling(parameters: Array) -> float:
        # The projections' mean square is at most ρ (1 + 1/√α)², which bounds the potential through any multiplier.
        multipliers = np.append(0, np.geomspace(1e-6, 1e6, 120) * case.mass / case.alpha)[:, None]
        peaks = sum(probability * (value - multipliers * y * y).max(axis=1) for probability, y, value in surveys)
        bound = case.alpha * peaks + multipliers[:, 0] * (stretch(parameters) * (1 + math.sqrt(case.alpha))) ** 2
        return offset(parameters) + float(bound.min()) + abs(case.field) * stretch(parameters) + 0.1

    # Terms that are linear in the spins move the best radius out by about their strength over the mass.
    slope = max(np.abs(np.diff(value) / np.diff(y))[np.abs(y[1:]) < 3].max() for _, y, value in surveys)
    farthest = _RADII.max() + math.log1p((case.field**2 + case.alpha * slope**2) / case.mass)

    def diverges(parameters: Array) -> bool:
        return bool(parameters[0] >= farthest)

    landscape = Landscape(lambda parameters: model.problem(order, stretch(parameters)), offset, 1.0, goal)
    peaks = landscape.peaks(_RADII[:, None], 0.75, ceiling)
    best = max(
        (landscape.ascend(peak, 0.35, lambda point: diverges(point.parameters)) for peak in peaks),
        key=lambda each: each.value,
    )
    if diverges(best.parameters):
        raise InputError(
            "Z diverges: the potential grows faster than the mass confines the spins; raise the mass", "mass"
        )
    shift = offset(best.parameters)
    solution = replace(best.solution, value=best.value - shift, error=best.error)
    if model.is_continuous:
        averaged, order = model.solve(goal._replace(shift=shift), stretch(best.parameters))
        solution = replace(
            averaged,
            error=averaged.error + best.error - best.solution.error + 0.01 * abs(averaged.value - solution.value),
        )
    return solution, stretch(best.parameters), shift, order
