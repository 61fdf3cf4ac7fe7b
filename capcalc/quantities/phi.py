"""The two terms of the functional on a path that the user gives."""

import math
from collections.abc import Sequence

import numpy as np

from capcalc.case import Case
from capcalc.constraints.named import SetLike
from capcalc.errors import InputError
from capcalc.parisi.path import Path
from capcalc.parisi.problem import Problem, single
from capcalc.parisi.spins import ising_cost_of
from capcalc.potentials.penalties import SetPotential, log_probability
from capcalc.quadrature.resolution import FINE, FINEST
from capcalc.quantities.report import build, command, path_fields
from capcalc.quantities.show import shown_table
from capcalc.results import Phi


@command
def phi(
    set: SetLike = "halfspace",
    *,
    q: Sequence[float] | float,
    gamma: Sequence[float] | float,
    margin: float | None = None,
    kappa: float | None = None,
    K: float | None = None,
    delta: float | None = None,
    beta: float = math.inf,
    spins: str | None = None,
    show: str | None = None,
) -> Phi:
    """Φ for u = −β dist(h, set) on a step path, exactly at β = ∞. With `spins`, the spin cost A too."""
    case = Case("phi", locals())
    path = path_from(case.q, case.gamma)
    # Φ alone is wanted, so the spin type and α only set the scale of the errors.
    alpha = 1 / min(-log_probability(case.closed), 1) / min(case.beta, 1)
    problem = Problem("spherical", single(SetPotential(case.closed, beta=case.beta)), alpha)
    coarse, fine = (problem.evaluate(path, resolution) for resolution in (FINE, FINEST))
    value = fine.channel.value
    cost = (
        math.nan
        if case.spins is None
        else fine.cost.value
        if case.spins == "spherical"
        else ising_cost_of(path, FINEST).value
    )
    return build(
        Phi,
        case,
        phi=value,
        cost=cost,
        error=abs(value - coarse.channel.value) + 1e-13 * abs(value),
        guarantee="theorem",
        shown=shown_table(case.show, fine) if case.show else None,
        **path_fields(fine),
    )


def path_from(q: Sequence[float], gamma: Sequence[float]) -> Path:
    """A finite-temperature path. Equal overlaps are merged, and levels of no weight dropped."""
    if len(q) != len(gamma):
        raise InputError(f"q has {len(q)} values and gamma has {len(gamma)}: give one gamma for each q", "gamma")
    lengths, weights = np.diff([0, *q, 1]), np.diff([0, *gamma])
    if (lengths < 0).any() or lengths[-1] < 1e-14:
        raise InputError("q must not decrease, and must lie in [0, 1)", "q")
    if (weights < 0).any() or gamma[-1] != 1:
        raise InputError("gamma must not decrease or be negative, and must end at 1", "gamma")
    for level in range(len(q) - 1):
        if lengths[level + 1] == 0:
            weights[level : level + 2] = 0, weights[level] + weights[level + 1]
    return Path(lengths, weights).with_weights(weights)
