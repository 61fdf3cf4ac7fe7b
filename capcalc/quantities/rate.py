"""Quenched large deviations of the means of observables, and free energies with a nonlinear weight on them."""

import math
from collections.abc import Sequence

import numpy as np

from capcalc.arrays import Array
from capcalc.case import Case
from capcalc.errors import ComputationError, InputError
from capcalc.parisi.ladder import Goal
from capcalc.parisi.outer import Point
from capcalc.potentials.expression import Formula
from capcalc.quantities.capacity import with_load
from capcalc.quantities.ground_state import highest_total
from capcalc.quantities.report import build, command, goal_of, guarantee
from capcalc.quantities.tilts import Tilts
from capcalc.quantities.weighted import WeightedSearch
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
    tilts = Tilts(case)
    return _rate_at(tilts, np.array(case.at)) if case.weight is None else WeightedSearch(tilts).result()


def _rate_at(tilts: Tilts, target: Array) -> Rate:
    case, reach = tilts.case, _Reach(tilts, target)
    if not reach.is_exceeded:
        landscape = tilts.landscape(target, goal_of(case))
        first = (target - tilts.typical) @ tilts.basis  # the answer, if the mean were Gaussian
        first *= min(1, 3 / (float(np.linalg.norm(first)) + 1e-300))
        best = landscape.ascend(landscape.rough(first), max(float(np.linalg.norm(first)) / 2, 1e-3), reach.ends_at)
    if reach.is_exceeded:
        proved = guarantee(tilts.proved, True)
        return build(Rate, case, rate=math.inf, error=0.0, phase="unsatisfiable", guarantee=proved)
    if np.linalg.norm(best.parameters) > _STRONGEST:
        raise ComputationError("this value lies at the very edge of the observable's reach, where the rate diverges")
    return tilts.result(best, "lower-bound", rate=max(best.value, 0.0), error=best.error, y=tuple(target.tolist()))


class _Reach:
    """Watches a search for signs that no configuration has the target mean."""

    def __init__(self, tilts: Tilts, target: Array) -> None:
        self._tilts, self._target, self._suspect = tilts, target, _SUSPECT
        self.is_exceeded = bool((np.abs((target - tilts.typical) @ tilts.constant) > 1e-9).any())

    def ends_at(self, point: Point) -> bool:
        tilts, case, strength = self._tilts, self._tilts.case, float(np.linalg.norm(point.parameters))
        if case.spins == "ising" and case.most_steps != 0:  # no configuration is rarer than 2^−N
            self.is_exceeded |= point.value - point.error > math.log(2) / case.alpha * (1 + case.tol)
        if strength > self._suspect and not self.is_exceeded:
            self._suspect, direction = 8 * strength, point.parameters / strength
            goal = Goal(case.most_steps, 1e-6, 1e-9, name_phase=False)
            highest = highest_total(case.spins, tilts.potential(direction), case.alpha, goal)
            self.is_exceeded = (
                case.alpha * float(self._target @ tilts.basis @ direction) > highest.value + highest.error
            )
        return self.is_exceeded or strength > _STRONGEST
