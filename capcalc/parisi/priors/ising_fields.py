"""The recursion on an Ising field path: from log cosh, or at zero temperature from |x|."""

import math

import numpy as np

from capcalc.formulas.tree import log_cosh
from capcalc.numerics.arrays import EMPTY, Array
from capcalc.parisi.functional.expansion import Expansion
from capcalc.parisi.functional.path import GroundPath, Path
from capcalc.parisi.functional.recursion import Outcome, recurse
from capcalc.parisi.functional.walk import Walk
from capcalc.potentials.terminal import Terminal, TopColumns
from capcalc.quadrature.panels import Symmetry
from capcalc.quadrature.resolution import Resolution

_CENTRES, _WIDTHS = np.array([0.0, 4.0, 9.0]), np.array([0.25, 0.9, 2.0])  # the features of log cosh
_SMOOTHNESS = 0.45
_EXTRA_CUTOFF = 8  # an unlikely return to 0 decides the tail, and a wide kernel must still see log cosh's narrow core
_ACCURACY = 0.1  # of the field's recursion, relative to that of the channel
_LEAST_SCALE = 1e-12
_SLIVER = 1e-11


def _log_cosh(resolution: Resolution) -> Terminal:
    def columns(x: Array) -> TopColumns:
        decay = np.exp(-2 * np.abs(x))
        slope, sech_squared = np.tanh(x), 4 * decay / (1 + decay) ** 2
        # The source (U′² − 1)/2 gives 1 − q_n with relative accuracy.
        return TopColumns(log_cosh(x), slope, sech_squared, -sech_squared / 2, slope * slope * sech_squared)

    return Terminal(columns, _CENTRES, resolution.feature * _WIDTHS, smoothness=_SMOOTHNESS)


def _absolute_value(sliver: float) -> Terminal:
    def columns(x: Array) -> TopColumns:
        # The limit of −sech²/2 is minus a point mass at 0, spread here over one thin panel.
        return TopColumns(np.abs(x), np.sign(x), 0 * x, (np.abs(x) < sliver) / (-2 * sliver), 0 * x)

    return Terminal(columns, EMPTY, EMPTY, joints=np.array([sliver]))


def _from(
    terminal: Terminal, point: Path, resolution: Resolution, scale: float, largest: float = 1, is_even: bool = True
) -> Outcome:
    drift, pace = largest * float(point.tilts @ point.variances), largest * point.freedom  # |U′| ≤ largest
    walk = Walk(terminal, Symmetry(even=is_even), (-drift, drift), far_drift=(-pace, pace), moves_probes=True)
    wider = resolution._replace(cutoff=resolution.cutoff + _EXTRA_CUTOFF)
    return recurse(walk, point, wider, _ACCURACY * scale)


def from_log_cosh(point: Path, resolution: Resolution) -> Outcome:
    total = float(point.variances.sum())
    return _from(_log_cosh(resolution), point, resolution, max(min(total, math.sqrt(total)), _LEAST_SCALE))


def from_site(terminal: Terminal, largest: float, is_even: bool, point: Path, resolution: Resolution) -> Outcome:
    """For a weight whose size is at most `largest`."""
    return _from(terminal, point, resolution, 1, largest, is_even)


def from_absolute_value(point: Path, resolution: Resolution) -> Outcome:
    """|x| has no scale, and the fields can have any, so they are solved at a_n = 1 and scaled back."""
    total, n = float(point.variances.sum()), point.steps
    unit = math.sqrt(total)
    scaled = GroundPath(point.lengths / total, point.weights * unit)
    outcome = _from(_absolute_value(_SLIVER * math.sqrt(scaled.lengths[-1])), scaled, resolution, 1)
    found, rates = outcome.expansion, np.repeat([1 / unit, 1 / total, unit], [n, 1, n])
    expansion = Expansion(
        unit * found.value,
        unit * found.force * rates[: n + 1],
        found.force_rate / total,
        total * found.tilt_gradient,
        unit * found.hessian * np.outer(rates, rates),
    )
    return outcome._replace(expansion=expansion)
