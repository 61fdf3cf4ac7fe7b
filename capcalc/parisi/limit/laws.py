"""The laws of the projections h and, at jamming, of the forces, in the limit of the path."""

import math
from typing import NamedTuple

import numpy as np

from capcalc.numerics.arrays import Array
from capcalc.parisi.error import margins
from capcalc.parisi.limit.equations import Sample
from capcalc.parisi.limit.jamming import jammed
from capcalc.parisi.limit.solution import Limit
from capcalc.parisi.objective import Iterate
from capcalc.parisi.projections import Projections

_FORCES = (1e-4, 12)  # in units of the mean force
_RESOLVED_GAP, _RESOLVED_FORCE = 8.0, 2.0  # in deviations of the last layer
_EARLIER = 2.0  # in depth, of the cut with which the real one is compared
_AT_WALL = 5e-6  # the density is infinite at a wall, and is given at this distance from it


class Laws(NamedTuple):
    h: Array
    projections: Array  # the density and the cdf
    error: Array  # the largest in each row
    contact_fraction: float = math.nan
    force: Array | None = None
    forces: Array | None = None


def _cut_earlier(sample: Sample) -> Iterate:
    """With the levels near the cut merged into the end of time."""
    point = sample.at.point
    for _ in range(int((point.remaining < point.lengths[-1] * math.exp(_EARLIER)).sum())):
        point = point.without(point.steps - 1, point.steps)
    return sample.at.objective.evaluate(sample.at.objective.fitted(point), sample.at.resolution)


class _Reader:
    """The laws on one step path. Below the scale of its last layer they go on as power laws, if any are given."""

    def __init__(self, limit: Limit) -> None:
        self._first = limit.samples[0].at, Projections(limit.samples[0].at)
        self.h = self._first[1].grid()
        jam = jammed(limit) if limit.finest.at.objective.is_scale_free else None
        self.contacts = jam.contact_fraction if jam else None
        self.force = np.append(0, np.geomspace(*_FORCES, len(self.h) - 1))
        self.powers = jam.exponents if jam and limit.is_critical else None

    def __call__(self, at: Iterate) -> Array:
        law = self._first[1] if at is self._first[0] else Projections(at)
        deviation = math.sqrt(at.channel_path.variances[-1])
        if self.contacts is None:
            return law(self.h)
        return np.concatenate((self._gaps(law, deviation, at), self._forces(law, deviation)))

    def _gaps(self, law: Projections, deviation: float, at: Iterate) -> Array:
        found, wall = law(self.h), at.objective.marks[0].potential
        if self.powers is None:
            return found
        power, resolved = float(self.powers.gap.value), _RESOLVED_GAP * deviation
        for end, inward in ((end, side) for side, ends in ((1, wall.lower), (-1, wall.upper)) for end in ends):
            share = inward * (self.h - end) / resolved
            if (near := (share >= 0) & (share < 1)).any():
                density, cdf = law(np.array([end + inward * resolved]))
                found[0, near] = density * np.maximum(share[near], _AT_WALL / resolved) ** -power
                is_moved = near & ((share > 0) | (inward > 0))  # at an upper wall the cdf has the contacts in it
                between = density * resolved * (1 - share[is_moved] ** (1 - power)) / (1 - power)
                found[1, is_moved] = cdf - inward * between
        return found

    def _forces(self, law: Projections, deviation: float) -> Array:
        assert self.contacts is not None
        mean = law.total_depth / self.contacts.value
        resolved = _RESOLVED_FORCE * deviation / mean
        density, deeper = law.depths(np.append(self.force, resolved) * mean) / self.contacts.value
        found = np.array((density * mean, 1 - deeper))
        if self.powers is not None:
            share, power = np.minimum(np.append(self.force / resolved, 1), 1), float(self.powers.force.value)
            found[:, share < 1] = found[:, -1:] * share[share < 1] ** np.array([[power], [1 + power]])
        return found[:, :-1]


def laws_of(limit: Limit) -> Laws:
    read = _Reader(limit)
    value, error = limit.combined(found := [read(each.at) for each in limit.samples])
    if limit.finest.shape.reaches_end:
        error += margins.CUT_DOUBT * np.abs(read(_cut_earlier(limit.samples[0])) - found[0])
    error += margins.LAW_NOISE * np.abs(value)
    value = np.maximum(value, 0)
    value[1::2] = np.minimum(np.maximum.accumulate(value[1::2], axis=1), 1)
    if read.contacts is None:
        return Laws(read.h, value, error.max(axis=0))
    if read.powers is not None:
        error[2] += value[2] * read.powers.force.error * -np.log(np.clip(read.force, _FORCES[0], 1))
    return Laws(read.h, value[:2], error.max(axis=0), float(read.contacts.value), read.force, value[2:])
