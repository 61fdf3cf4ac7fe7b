"""What the limit says at jamming: the share of contacts, and the exponents of gaps, forces and the path.

At the overlap t the walk still has the deviation σ = √(1 − t) to go, and forces are resolved down to σ/λ. The share
of walks that are within σ of a wall is therefore σ^(1 − γ), and also (σ/λ)^(1 + θ).
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev

from capcalc.numerics.arrays import Array, suffix_sums
from capcalc.parisi.error import margins
from capcalc.parisi.limit.equations import RESOLUTION, Sample
from capcalc.parisi.limit.shape import Part, across
from capcalc.parisi.limit.solution import Estimate, Limit
from capcalc.potentials.penalties import SetPotential

_BELOW_CUT = (0, 0.2, 0.35)  # as shares of the nodes
_POINTS = 30
_WINDOWS = ((0.25, 0.78), (0.18, 0.72), (0.32, 0.75))  # as shares of the continuum's span
_RATES = np.geomspace(0.15, 1.5, 300)  # at which the corrections to a power law may die, per unit of depth


class Exponents(NamedTuple):
    gap: Estimate
    force: Estimate
    path: Estimate


class Jammed(NamedTuple):
    contact_fraction: Estimate
    exponents: Exponents | None  # if a continuum reaches overlap 1


def _by_node(sample: Sample) -> Array:
    """λ, and the shares of contacts and of walks beside a wall: at the top continuum's nodes, or at overlap 1."""
    objective, path, mark = sample.at.objective, sample.at.channel_path, sample.at.objective.marks[0]
    outcome, wall = objective.recursion(mark, path, RESOLUTION.on_panels, sample.at.scale), mark.potential
    assert isinstance(wall, SetPotential)
    freedom, found = path.tail + np.append(suffix_sums((path.tilts * path.variances)[1:]), 0), []
    for level in sample.nodes[-1] if sample.shape.reaches_end else [path.steps]:
        panels, law = outcome.panels(level), outcome.laws[level]
        is_near = wall.distance(panels.nodes.ravel()) < wall.narrowest_gap / 4  # and so far from any ridge
        held = np.where(is_near, -freedom[level] * panels.curvature.ravel(), 1)  # 1 for a contact, and 0 in the set
        found.append((freedom[level], law @ held**2, law @ (held**2 * (1 - held))))
    return np.array(found).T


def jammed(limit: Limit) -> Jammed:
    readings = [_by_node(each) for each in limit.samples]
    if not limit.finest.shape.reaches_end:
        return Jammed(limit.combined([each[1, 0] for each in readings]), None)
    (value, lesser), (error, _) = limit.combined(list(map(_uncut_contacts, limit.samples, readings)))
    return Jammed(Estimate(value, error + abs(value - lesser)), _exponents(limit, readings))


def _uncut_contacts(sample: Sample, reading: Array) -> Array:
    """What the cut leaves out is of the order of σ. Two pairs of nodes each take that away."""
    nodes = [-1 - round(share * sample.shape.parts[-1].order) for share in _BELOW_CUT]
    deviation, contacts = np.sqrt(sample.at.path.remaining[sample.nodes[-1]][nodes]), reading[1, nodes]
    return np.asarray(contacts[:-1] - deviation[:-1] * np.diff(contacts) / np.diff(deviation))


def _final_slope(part: Part, series: Chebyshev, window: tuple[float, float]) -> float:
    """Of a logarithm against the depth: the fit has two dying corrections, and one for the cut."""
    shares = np.linspace(*window, _POINTS)
    depth, values = part.span * (shares - shares[0]), series(part.places(part.lower + part.span * shares))
    dying = np.exp(-_RATES[:, None] * depth)
    terms = np.stack(np.broadcast_arrays(depth, 1, dying, dying**2, np.exp(depth - depth[-1])), axis=2)
    fits = np.linalg.pinv(terms) @ values
    return float(fits[np.abs((terms @ fits[:, :, None])[:, :, 0] - values).max(axis=1).argmin(), 0])


def _exponents(limit: Limit, readings: list[Array]) -> Exponents:
    part = limit.finest.shape.parts[-1]

    def series(sample: Sample, reading: Array) -> Array:
        freedom, _, beside = reading
        logs = np.log(np.maximum((freedom, beside), beside[-1] / 2))
        fitted = [Chebyshev.fit(across(part.order), each, part.order, (-1, 1)).coef for each in logs]
        return np.array([*fitted, np.append(sample.shape.parts[-1].series, 0)])

    def measured(weights: Array, window: tuple[float, float]) -> Array:
        freedom, beside, height = (
            _final_slope(part, Chebyshev(each), window) for each in np.tensordot(weights, known, 1)
        )
        # Where c vanishes λ is the integral of μ, and the smoother of the two.
        powers = 1 / (1 + freedom) if limit.is_critical else 1 / height, 1 / height
        return np.array([1 + 2 * beside, beside / (-1 / 2 - freedom) - 1, *powers])

    known = np.array(list(map(series, limit.samples, readings)))
    value = measured(limit.weights, _WINDOWS[0])
    spread = np.abs([measured(limit.weights, window) - value for window in _WINDOWS[1:]]).max(axis=0)
    error = margins.EXPONENT_DOUBT * spread + np.abs(measured(limit.lesser_weights, _WINDOWS[0]) - value)
    error += margins.LEAST_EXPONENT_ERROR
    error[2] += abs(value[2] - value[3])
    return Exponents(*map(Estimate, value[:3], error[:3]))
