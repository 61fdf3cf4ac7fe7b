"""The recursion on an Ising field path: from log cosh, or at zero temperature from |x|."""

import math

import numpy as np

from capcalc.arrays import EMPTY, Array
from capcalc.parisi.expansion import Expansion
from capcalc.parisi.path import Path
from capcalc.parisi.recursion import Outcome, Walk, run
from capcalc.potentials.expression import log_cosh
from capcalc.potentials.terminal import Terminal, TopColumns
from capcalc.quadrature.panels import Symmetry
from capcalc.quadrature.resolution import Resolution


def _log_cosh(resolution: Resolution) -> Terminal:
    def columns(x: Array) -> TopColumns:
        decay = np.exp(-2 * np.abs(x))
        slope, sech_squared = np.tanh(x), 4 * decay / (1 + decay) ** 2
        # The source (U′² − 1)/2 gives 1 − q_n with relative accuracy.
        return TopColumns(log_cosh(x), slope, sech_squared, -0.5 * sech_squared, slope * slope * sech_squared)

    return Terminal(columns, np.array([0.0, 4.0, 9.0]), resolution.feature * np.array([0.25, 0.9, 2.0]))


def _absolute_value(sliver: float) -> Terminal:
    def columns(x: Array) -> TopColumns:
        # The limit of −sech²/2 is minus a point mass at 0, spread here over one thin panel.
        return TopColumns(np.abs(x), np.sign(x), 0 * x, (np.abs(x) < sliver) / (-2 * sliver), 0 * x)

    return Terminal(columns, EMPTY, EMPTY, joints=np.array([sliver]))


def _run(terminal: Terminal, point: Path, resolution: Resolution, scale: float) -> Outcome:
    drift = float(point.tilts @ point.variances)
    # An unlikely return to 0 decides the tail, and a wide kernel must still see log cosh's narrow core.
    wider = resolution._replace(cutoff=resolution.cutoff + 8)
    return run(Walk(terminal, Symmetry(even=True), (-drift, drift)), point, wider, 0.1 * scale)


def field_recursion(point: Path, resolution: Resolution) -> Outcome:
    total = float(point.variances.sum())
    if not point.cold:
        return _run(_log_cosh(resolution), point, resolution, max(min(total, math.sqrt(total)), 1e-12))
    # |x| has no scale, and the fields can have any, so they are solved at a_n = 1 and scaled back.
    unit, n = math.sqrt(total), point.steps
    scaled = Path(point.lengths / total, point.weights * unit, point.c)
    outcome = _run(_absolute_value(1e-11 * math.sqrt(scaled.lengths[-1])), scaled, resolution, 1.0)
    found, rates = outcome.expansion, np.repeat([1 / unit, 1 / total, unit], [n, 1, n])
    expansion = Expansion(
        unit * found.value,
        unit * found.force * rates[: n + 1],
        found.force_rate / total,
        total * found.tilt_gradient,
        unit * found.hessian * np.outer(rates, rates),
    )
    return outcome._replace(expansion=expansion)
