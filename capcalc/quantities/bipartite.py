"""The bipartite Ising spin glass, which is a perceptron once one side is summed out."""

import math
from dataclasses import dataclass

from capcalc.channels.formula import FormulaChannel
from capcalc.commands.of_potentials import Bipartite
from capcalc.formulas.expression import Expression
from capcalc.parisi.model import Model, Sum
from capcalc.parisi.objective import Objective
from capcalc.parisi.priors import prior_named
from capcalc.parisi.search.ladder import climb
from capcalc.parisi.temperature import FINITE
from capcalc.quantities.question import Settings, guarantee


@dataclass(frozen=True)
class BipartiteQuestion:
    alpha: float
    beta: float
    field: float
    settings: Settings

    def solve(self) -> Bipartite:
        alpha, summed_out = self.alpha, Expression(f"logcosh({self.field!r} + x)", "potential", ["x"])
        channel = FormulaChannel(summed_out, stretch=self.beta * math.sqrt(alpha))
        solution = climb(
            Objective(Model(prior_named("ising"), channel, FINITE, Sum(load=1 / alpha))), self.settings.goal(alpha)
        )
        return Bipartite(
            free_energy=alpha * solution.value,
            upper_bound=alpha * solution.bound,
            guarantee=guarantee(True, solution.optimal),
            **self.settings.fields(solution, error=alpha * solution.error),
        )
