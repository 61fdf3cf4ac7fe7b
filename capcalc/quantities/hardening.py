"""β-hardening: the penalty −β dist(h, set) on its way to the hard wall."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from capcalc.basics.errors import ComputationError, InputError
from capcalc.commands.declaration import allowed_error
from capcalc.commands.of_sets import Hardening
from capcalc.commands.options import MOST_BETA
from capcalc.commands.results import Frozen, Results
from capcalc.parisi.objective import Objective
from capcalc.parisi.search.goal import Goal
from capcalc.parisi.search.ladder import climb
from capcalc.quantities.constraint import Constraint, Load
from capcalc.quantities.entropy import hard_limit
from capcalc.quantities.question import Settings, guarantee

_LADDER = (1.0, 4.0, 16.0, 64.0, 256.0, 1024.0, 4096.0, MOST_BETA)
_FURTHER = tuple(MOST_BETA * 4**power for power in range(1, 10))  # not shown, and solved only if the fit needs them
_FITTED = 5
_FITTED_SHARE = 0.15  # of the tolerance, since the fit magnifies the rungs' errors


@dataclass(frozen=True)
class HardeningQuestion:
    constraint: Constraint
    alpha: float | str | None
    beta: float | None
    settings: Settings

    @cached_property
    def load(self) -> Load | None:
        return None if self.alpha is None else Load.of(self.alpha, self.constraint, _FITTED_SHARE * self.settings.tol)

    def solve(self) -> Hardening | Results[Hardening]:
        if self.alpha is None and not self.constraint.prior.is_discrete:
            raise InputError(
                "on the sphere a soft constraint has no capacity: give alpha, for the free energy", "alpha"
            )
        goal = self.settings.goal() if self.load else self.settings.relative_goal
        if self.beta is not None:
            return self._row(self.beta, goal)
        tighter = goal.tightened(_FITTED_SHARE)
        ladder = [self._row(beta, tighter if beta in _LADDER[-_FITTED:] else goal) for beta in _LADDER]
        exact = self._row(math.inf, tighter)
        rows = [*ladder, self._extrapolated(dict(zip(_LADDER, ladder, strict=True)), exact, tighter), exact]
        return Results(replace(row, part=index + 1, parts=len(rows)) for index, row in enumerate(rows))

    def _labelled(self, beta: float, **fields: Any) -> Hardening:
        return Hardening(
            inputs=Frozen({**(self.load.fields.get("inputs", {}) if self.load else {}), "beta": beta}), **fields
        )

    def _row(self, beta: float, goal: Goal) -> Hardening:
        constraint, load, kind = self.constraint, self.load, "exact" if math.isinf(beta) else "finite"
        fields: dict[str, Any]
        if load is None:
            solution = climb(Objective(constraint.ratio(beta)), goal)
            proved = constraint.guarantee(solution.optimal) if math.isinf(beta) else guarantee(True, solution.optimal)
            fields = {"ratio": solution.value, "guarantee": proved}
        elif math.isfinite(beta):
            solution = load.including_error(
                climb(Objective(constraint.free_energy(load.alpha, beta)), load.tightened(goal))
            )
            fields = {"free_energy": solution.value, "guarantee": guarantee(True, solution.optimal)}
        else:
            found, fields = hard_limit(constraint, load, goal)
            if found is None:
                return self._labelled(beta, kind=kind, free_energy=-math.inf, **fields)
            solution, fields["free_energy"] = found, found.value
        return self._labelled(beta, kind=kind, upper_bound=solution.bound, **self.settings.fields(solution, **fields))

    def _extrapolated(self, rows: dict[float, Hardening], exact: Hardening, goal: Goal) -> Hardening:
        """Near a capacity, or for a narrow set, the approach in 1/β begins late. So the ladder goes on until it has."""
        if exact.value == -math.inf:  # then no power of 1/β describes it
            return self._labelled(
                math.inf,
                kind="extrapolated",
                free_energy=-math.inf,
                error=0.0,
                phase=exact.phase,
                guarantee="prediction",
            )
        fits = [_fit(rows, exact)]
        for beta in _FURTHER:
            if fits[-1][0] <= allowed_error(exact, self.settings.tol):
                break
            try:
                rows = rows | {beta: self._row(beta, goal)}
            except ComputationError:  # the best fit so far stands, with its own error
                break
            fits.append(_fit(rows, exact))
        error, value = min(fits)
        return self._labelled(
            math.inf, kind="extrapolated", guarantee="prediction", error=error, **{exact.headline: value}
        )


def _fit(rows: dict[float, Hardening], exact: Hardening) -> tuple[float, float]:
    """The error and the value at 1/β = 0 of a polynomial through the last rows.

    The error is its distance from the one through a row fewer or, if that is more, from the exact limit.
    """
    inverse, values, errors = np.array([(1 / beta, row.value, row.error) for beta, row in rows.items()])[-_FITTED:].T
    weights, fewer = (
        np.linalg.solve(np.vander(points / points[-1], increasing=True).T, np.eye(len(points))[0])
        for points in (inverse, inverse[1:])
    )
    value = float(weights @ values)
    own = abs(value - fewer @ values[1:]) + np.abs(weights) @ errors
    return max(float(own), abs(value - exact.value) + exact.error), value
