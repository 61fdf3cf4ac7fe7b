"""One rung of the ladder: the best path of some size, its first-order test, and the larger paths that this suggests."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from capcalc.numerics.arrays import Indices
from capcalc.parisi.error.extrapolation import Forecast
from capcalc.parisi.functional.path import Path
from capcalc.parisi.objective import Iterate
from capcalc.parisi.search import steering
from capcalc.parisi.search.first_order import Scan, first_order_test
from capcalc.parisi.search.gains import Gains
from capcalc.parisi.search.goal import Goal
from capcalc.parisi.search.resampling import resampled

_AT_ZERO = 1e-12


@dataclass(frozen=True)
class Rung:
    best: Iterate
    shortfall: float
    may_grow: bool

    @property
    def value(self) -> float:
        return self.best.value

    @property
    def steps(self) -> int:
        return self.best.path.steps

    @cached_property
    def scan(self) -> Scan:
        return first_order_test(self.best, for_gains=self.may_grow)

    @cached_property
    def gains(self) -> Gains:
        return Gains(self.scan)

    @cached_property
    def forecast(self) -> Forecast:
        return self.gains.forecast(self.value - self.shortfall)

    @property
    def gain(self) -> float:
        return self.forecast.gain

    @property
    def phase(self) -> str:
        scan, path = self.scan, self.best.path
        if scan.passed:
            # At overlap 0 the value is the annealed one, unless the marks are averaged outside the log.
            is_annealed = path.variances.sum() < _AT_ZERO and len(self.best.objective.marks) == 1
            return ("annealed" if is_annealed else "RS", "one-step", "multi-step")[min(path.steps, 2)]
        # One level may split just once. A continuous part shows as neighbouring levels that would all split.
        if path.steps == 0 or scan.unstable_levels < 2:
            return "unresolved"
        if scan.is_connected:
            return "full-RSB"
        # A gap between levels means something only if a descent could have placed them.
        return "mixed" if self.gain > self.best.noise or path.steps > 1 else "unresolved"

    def insertions(self, goal: Goal) -> list[Indices]:
        """The sets of probes at which to try new levels."""
        scan, candidates, tries = self.scan, self.gains.candidates, steering.RIVALS + 1
        leaders = np.sort(np.unique(scan.regions[candidates], return_index=True)[1])
        if self.steps == 0:
            is_large = self.gain > steering.SPLITS_BOTH_WAYS * goal.allowed(self.value)
            if len(leaders) == 1 and goal.most_steps > steering.RIVAL_STEPS and is_large:
                return [candidates[:2]]
            return [candidates[[leader]] for leader in leaders[:tries]]
        has_rivals = self.steps < steering.RIVAL_STEPS and not self.best.objective.is_concave
        if goal.rsb is not None and (len(leaders) > 1 or has_rivals):
            # With a fixed number of steps, the regions compete for each one.
            return [
                candidates[[rank]] for rank in (leaders[:tries] if len(leaders) > 1 else range(min(len(candidates), 2)))
            ]
        shares = self.gains.by_probe[candidates] / self.gains.by_probe[candidates[0]]
        return [candidates[shares > steering.WORTHWHILE][: goal.most_steps - self.steps]]

    def leap(self, goal: Goal) -> Path | None:
        """The continuous parts resampled to the size that the goal needs, if they promise nearly all the gain."""
        scan, point, candidates = self.scan, self.best.point, self.gains.candidates
        labels = scan.regions[scan.real]
        gains = np.bincount(scan.regions[candidates], self.gains.by_probe[candidates], scan.regions[-1] + 1)
        is_part = (np.bincount(labels, minlength=len(gains)) > 2) & (gains > 0)
        if not (self.forecast.is_continuous and is_part.any()) or (
            goal.rsb is not None and np.count_nonzero(gains) > 1
        ):
            return None
        doubt = next(each for steps, each in steering.LEAP_DOUBTS if self.steps < steps)
        wanted = (doubt if goal.rsb is None else steering.LEAP_DOUBT_IF_FIXED) * self.gain / goal.allowed(self.value)
        for label in is_part.nonzero()[0][::-1]:
            members = (labels == label).nonzero()[0]
            # The gain falls as the fourth power of the number of levels.
            growth = np.clip((wanted * gains[label] / gains.max()) ** (1 / 4), *steering.LEAP_GROWTH)
            levels = min(math.ceil(growth * len(members)), len(members) + goal.most_steps - point.steps)
            to_end = bool(point.end_levels and label == scan.regions[-1])
            if (found := resampled(point, members[0], members[-1], levels, to_end, self.best.cost.depth_unit)) is None:
                return None
            point = found
        return self.best.objective.fitted(point)

    def light_start(self) -> Iterate | None:
        """A light enough level at the best probe alone is sure to start lower, though it has further to go."""
        for damping in steering.LIGHT_WEIGHTS:
            start = self.best.moved_to(self.gains.propose(self.gains.candidates[:1], damping))
            if start and start.value < self.value + self.best.noise:
                return start
        return None
