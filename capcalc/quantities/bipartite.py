"""The bipartite Ising spin glass, which is a perceptron once one side is summed out."""

import math

from capcalc.case import Case
from capcalc.parisi.ladder import climb
from capcalc.parisi.problem import Problem, single
from capcalc.potentials.expression import Expression
from capcalc.potentials.formulas import combination
from capcalc.quantities.capacity import with_load
from capcalc.quantities.report import build, command, goal_of, guarantee
from capcalc.results import Bipartite


@command
def bipartite(
    *,
    alpha: float,
    beta: float,
    field: float = 0.0,
    rsb: int | str = "full",
    tol: float = 1e-6,
    show: str | None = None,
) -> Bipartite:
    """lim (1/N) log (Z / 2^(N+M)) for N and M = αN spins, couplings β/√N, and a uniform `field` on the N.

    The path is that of the M spins' overlap.
    """
    case = with_load(Case("bipartite", locals()))
    summed_out = Expression("logcosh(field + x)", "potential", ["x", "field"])
    potential = combination([(1.0, summed_out)], {"field": case.field}, case.beta * math.sqrt(case.alpha))
    solution = climb(Problem("ising", single(potential), 1 / case.alpha), goal_of(case, case.alpha))
    return build(
        Bipartite,
        case,
        solution,
        free_energy=case.alpha * solution.value,
        error=case.alpha * solution.error,
        upper_bound=case.alpha * solution.best.value,
        guarantee=guarantee(True, solution.optimal),
    )
