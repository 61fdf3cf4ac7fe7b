"""The engine's own objects, for the tests that look inside it."""

import math

from capcalc.channels.formula import FormulaChannel
from capcalc.channels.sets import SetChannel
from capcalc.constraints.named import FAMILIES
from capcalc.formulas.expression import Expression
from capcalc.parisi.model import Model, Sum
from capcalc.parisi.objective import Objective
from capcalc.parisi.priors import prior_named
from capcalc.parisi.temperature import FINITE
from capcalc.quantities.constraint import Constraint

half_space, u_function, wedge, slab, square_wave = (
    FAMILIES[name].build for name in ("halfspace", "ufunc", "wedge", "slab", "squarewave")
)


def ratio_of(spins, closed):
    return Objective(Constraint.of(spins, closed).ratio())


def sum_of(spins, channel, alpha, temperature=FINITE, field=0):
    return Objective(Model(prior_named(spins), channel, temperature, Sum(load=alpha, field=field)))


def penalised(closed, penalty="linear", beta=math.inf):
    return SetChannel(closed, penalty, beta)


def tree_of(formula, *marks):
    return Expression(formula, "potential", ["x", *marks]).tree()


def formula_channel(formula, factor=1):
    return FormulaChannel(Expression(formula, "potential", ["x"]), factor)
