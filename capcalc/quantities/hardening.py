"""β-hardening: the penalty −β dist(h, set) on its way to the hard wall."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from capcalc.case import Case
from capcalc.constraints.named import SetLike
from capcalc.errors import InputError
from capcalc.options import MOST_BETA
from capcalc.parisi.ladder import Goal, Solution, climb
from capcalc.parisi.problem import Problem, single
from capcalc.potentials.penalties import SetPotential
from capcalc.quantities.capacity import capacity_guarantee, ratio_problem, with_load
from capcalc.quantities.entropy import hard_limit
from capcalc.quantities.report import build, command, goal_of, guarantee
from capcalc.results import Frozen, Hardening, Results

_LADDER = (1.0, 4.0, 16.0, 64.0, 256.0, 1024.0, 4096.0, MOST_BETA)
_FITTED = 5


@command
def harden(
    spins: str,
    set: SetLike = "halfspace",
    *,
    margin: float | None = None,
    kappa: float | None = None,
    K: float | None = None,
    delta: float | None = None,
    alpha: float | str | None = None,
    beta: float | None = None,
    rsb: int | str = "full",
    tol: float = 1e-6,
    show: str | None = None,
) -> Hardening | Results[Hardening]:
    """P_β(α) or, without `alpha`, the least Ising ratio at this β.

    Without `beta` there are several rows: a ladder of β, its extrapolation in 1/β, and the exact limit.
    """
    case = with_load(Case("harden", locals()))
    if case.alpha is None and case.spins != "ising":
        raise InputError("on the sphere a soft constraint has no capacity: give alpha, for the free energy", "alpha")
    goal = Goal(case.most_steps, case.tol) if case.alpha is None else goal_of(case)
    if case.beta is not None:
        return _row(case, case.beta, goal)
    # The fit magnifies the rungs' errors, so they are solved more exactly.
    tighter = goal.tightened(0.25)
    ladder = [_row(case, each, tighter if each in _LADDER[-_FITTED:] else goal) for each in _LADDER]
    exact = _row(case, math.inf, goal)
    rows = [*ladder, _extrapolated(case, ladder[-_FITTED:], exact.headline), exact]
    return Results(replace(row, part=index + 1, parts=len(rows)) for index, row in enumerate(rows))


def _row(case: Case, beta: float, goal: Goal) -> Hardening:
    fields: dict[str, Any]
    solution: Solution | None
    if case.alpha is None:
        solution = climb(ratio_problem("ising", case.closed, beta), goal)
        proved = (
            capacity_guarantee("ising", case.closed, solution)
            if math.isinf(beta)
            else guarantee(True, solution.optimal)
        )
        fields = {"ratio": solution.value, "guarantee": proved}
    elif math.isfinite(beta):
        solution = climb(Problem(case.spins, single(SetPotential(case.closed, beta=beta)), case.alpha), goal)
        fields = {"free_energy": solution.value, "guarantee": guarantee(True, solution.optimal)}
    else:
        solution, fields = hard_limit(case, goal)
        fields["free_energy"] = solution.value if solution else -math.inf
    bound = solution.best.value if solution else math.nan
    row = build(Hardening, case, solution, kind="exact" if math.isinf(beta) else "finite", upper_bound=bound, **fields)
    return replace(row, inputs=Frozen({**row.inputs, "beta": beta}))


def _extrapolated(case: Case, rows: list[Hardening], headline: str) -> Hardening:
    """A polynomial in 1/β through the last rows. Its error is its distance from the one through a row fewer."""
    inverse, values, errors = np.array([(1 / row.beta, row.value, row.error) for row in rows]).T
    weights = [
        np.linalg.solve(np.vander(points / points[-1], increasing=True).T, np.eye(len(points))[0])
        for points in (inverse, inverse[1:])
    ]
    value = float(weights[0] @ values)
    fields: dict[str, Any] = {
        headline: value,
        "error": abs(value - weights[1] @ values[1:]) + np.abs(weights[0]) @ errors,
    }
    if values[-1] < 2 * values[-2] < 0:  # the penalty is paid in proportion to β
        fields = {headline: -math.inf, "error": 0.0, "phase": "unsatisfiable"}
    row = build(Hardening, case, None, kind="extrapolated", guarantee="prediction", **fields)
    return replace(row, inputs=Frozen({**row.inputs, "beta": math.inf}))
