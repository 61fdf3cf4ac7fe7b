"""From users' expressions to potentials."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from capcalc.arrays import Array
from capcalc.potentials.base import Potential
from capcalc.potentials.expression import Expression, Values, signature
from capcalc.potentials.tabulated import potential_of
from capcalc.potentials.tabulation import Function, require_no_spike


def combination(
    terms: Sequence[tuple[float, Expression]], fixed: Values | None = None, stretch: float = 1.0, cold: bool = False
) -> Potential:
    """u(x) = Σ factor × expression(stretch × x), with the other variables held at `fixed`.

    `cold` says that it is for zero temperature.
    """

    def evaluate(x: Array) -> tuple[Array, list[Any]]:
        total, switches = np.zeros(x.shape), []
        for factor, expression in terms:
            value, own = expression.with_switches({**(fixed or {}), "x": stretch * x})
            with np.errstate(all="ignore"):
                total += factor * value
            switches += own
        return total, switches

    function = Function(lambda x: evaluate(x)[0], lambda x: signature(evaluate(x)[1], x.shape), terms[0][1].option)
    potential = potential_of(function)
    if cold:
        require_no_spike(function)
    return potential
