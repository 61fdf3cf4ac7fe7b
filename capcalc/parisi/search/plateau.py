"""A second solution above an RS optimum, of weight 0: the plateau of the dynamics, and the complexity of its states.

It exists at an overlap t where the channel's force has grown, since the RS overlap, as much as the cost's has.
"""

from typing import NamedTuple

import numpy as np

from capcalc.basics.errors import ComputationError
from capcalc.numerics.arrays import EMPTY, Array
from capcalc.parisi.objective import Iterate
from capcalc.parisi.outer.roots import root_between
from capcalc.parisi.search.probes import probe_places, with_probes

_CLOSER = np.array([-3.0, -2.0, -1.0])  # more probes, between the RS overlap and the first-order test's first
_LOCATED = 1e-7
_HOPELESS = -0.9  # a peak this low may be rounding, and is far from being a solution


class Plateau(NamedTuple):
    excess: float  # the ratio of the two growths, less 1, where it is greatest
    at: Iterate  # the RS path with that overlap added

    @property
    def overlap(self) -> float:
        return float(self.at.path.times[-1])

    @property
    def complexity(self) -> float:
        """Per spin: minus the derivative in Parisi's parameter, at 1."""
        return -float(self.at.raw_gradient[-1])


def _probed(symmetric: Iterate, places: Array) -> tuple[Iterate, Array, Array]:
    """The excess at each probe, and what has the sign of its slope."""
    at = symmetric.objective.evaluate(with_probes(symmetric.point, [EMPTY, places])[0], symmetric.resolution)
    channel, cost = at.rest.force, at.cost.force
    excess = (channel[1:] - channel[0]) / (cost[0] - cost[1:]) - 1
    return at, excess, at.replicon[1:] - excess


def likeliest_plateau(symmetric: Iterate) -> Plateau | None:
    """The highest peak of the excess away from the RS overlap, at which the excess tends to the replicon."""
    places = probe_places(symmetric)[-1]
    places = np.concatenate((places[0] + _CLOSER, places))
    _, excess, slope = _probed(symmetric, places)
    if slope[-1] > 0 and excess[-1] > 0:
        raise ComputationError("the second solution lies too close to overlap 1 to be found")

    def slope_at(place: float) -> float:
        known = slope[places == place]  # so that rounding cannot turn a sign at the ends of a bracket
        return float(known[0] if len(known) else _probed(symmetric, np.array([place]))[2][0])

    def peak(left: int) -> Plateau:
        at, found, _ = _probed(symmetric, np.array([root_between(slope_at, places[left], places[left + 1], _LOCATED)]))
        return Plateau(float(found[0]), at)

    turns = ((slope[:-1] > 0) & (slope[1:] <= 0) & (excess[:-1] > _HOPELESS)).nonzero()[0]
    return max(map(peak, turns.tolist()), key=lambda each: each.excess, default=None)
