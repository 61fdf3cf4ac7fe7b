"""The two terms of the functional on a path that the user gives."""

import math
from dataclasses import dataclass
from itertools import pairwise

from capcalc.basics.errors import InputError
from capcalc.basics.overlap_path import OverlapPath
from capcalc.commands.of_sets import Phi
from capcalc.constraints.closed_set import ClosedSet
from capcalc.parisi.functional.path import ThermalPath
from capcalc.parisi.objective import Objective
from capcalc.parisi.priors import prior_named
from capcalc.parisi.temperature import FINITE
from capcalc.potentials.penalties import log_probability
from capcalc.quadrature.resolution import FINE, FINEST
from capcalc.quantities.constraint import Constraint
from capcalc.quantities.question import Settings

_HIGHEST_OVERLAP = 1 - 1e-14
_ROUNDING = 1e-13


def thermal_path(q: tuple[float, ...], gamma: tuple[float, ...]) -> OverlapPath:
    if len(q) != len(gamma):
        raise InputError(f"q has {len(q)} values and gamma has {len(gamma)}: give one gamma for each q", "gamma")
    if any(after < before for before, after in pairwise((0, *q, _HIGHEST_OVERLAP))):
        raise InputError("q must not decrease, and must lie in [0, 1)", "q")
    if any(after < before for before, after in pairwise((0, *gamma))) or gamma[-1] != 1:
        raise InputError("gamma must not decrease or be negative, and must end at 1", "gamma")
    return OverlapPath(q, gamma)


@dataclass(frozen=True)
class PhiQuestion:
    closed: ClosedSet
    path: OverlapPath
    beta: float
    spins: str | None
    show: str | None

    def solve(self) -> Phi:
        path = ThermalPath.of(self.path)
        # Φ alone is wanted: the sphere's unknowns are the overlaps themselves, and α only sets the scale of the errors.
        alpha = 1 / min(-log_probability(self.closed), 1) / min(self.beta, 1)
        objective = Objective(Constraint.of("spherical", self.closed).free_energy(alpha, self.beta))
        coarse, fine = (objective.evaluate(path, resolution) for resolution in (FINE, FINEST))
        value = fine.channel.value
        return Phi(
            phi=value,
            cost=prior_named(self.spins).cost_at(FINITE).at(path, FINEST).value if self.spins else math.nan,
            error=abs(value - coarse.channel.value) + _ROUNDING * abs(value),
            guarantee="theorem",
            **Settings(path.steps, 0, self.show).path_fields(fine, is_given=True),
        )
