"""Quenched large deviations of the means of observables."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from capcalc.basics.errors import ComputationError, InputError
from capcalc.commands.of_potentials import Rate
from capcalc.constraints.closed_set import ClosedSet
from capcalc.numerics.arrays import EPSILON, TINY, Array, length
from capcalc.parisi.objective import Objective
from capcalc.parisi.outer.maximiser import Point
from capcalc.parisi.priors.base import Prior
from capcalc.parisi.search.goal import Goal
from capcalc.parisi.search.satisfiability import climb_cold
from capcalc.parisi.temperature import ZERO, Temperature
from capcalc.potentials.summit import plateau, summit
from capcalc.potentials.tabulated import potential_of
from capcalc.potentials.tabulation import Function
from capcalc.quantities.constraint import Constraint, Load
from capcalc.quantities.entropy import hard_limit
from capcalc.quantities.question import Settings, guarantee
from capcalc.quantities.tilts import STRONGEST, Tilts

_SUSPECT, _SUSPECT_AGAIN = 25.0, 8  # beyond this tilt, the ground state is asked whether the target is in reach at all
_REACH_GOAL = Goal(tolerance=1e-6, floor=1e-9, name_phase=False)
_LONGEST_GUESS, _LEAST_RADIUS = 3, 1e-3
_OFF_CONSTANT, _AT_EDGE = 1e-9, 1e-13


@dataclass(frozen=True)
class RateQuestion:
    tilts: Tilts
    at: tuple[float, ...]
    settings: Settings

    def solve(self) -> Rate:
        tilts, target = self.tilts, np.array(self.at)
        if len(target) != len(tilts.trees):
            raise InputError(
                f"there are {len(tilts.trees)} observables and {len(target)} values: give one at for each", "at"
            )
        if (np.abs((target - tilts.typical) @ tilts.constant) > _OFF_CONSTANT).any():
            return out_of_reach(tilts.is_proved())
        if at_edge := self._at_edge():
            return at_edge
        mean = (target - tilts.typical) @ tilts.basis

        def scaled(parameters: Array, factor: float, temperature: Temperature) -> tuple[Objective, float]:
            return tilts.objective(factor * parameters, temperature), factor * float(mean @ parameters)

        maximiser = tilts.maximiser(mean, self.settings.goal())
        reach = Reach(tilts.prior, tilts.alpha, self.settings, scaled)
        first = mean * min(1, _LONGEST_GUESS / (length(mean) + TINY))  # the answer, if the mean were Gaussian
        if tilts.size:
            best = maximiser.ascend(maximiser.rough(first), max(length(first) / 2, _LEAST_RADIUS), reach.ends_at)
        else:
            best = maximiser.at(first, maximiser.goal)
        if reach.ends_at(best):
            return reach.result(tilts.is_proved())
        # A large constant in an observable costs its target some digits.
        error = best.error + EPSILON * float(np.abs(target) @ np.abs(tilts.basis @ best.parameters))
        return Rate(
            rate=max(best.value, 0.0),
            guarantee=guarantee(tilts.is_proved(), best.solution.optimal, "lower-bound"),
            **self.settings.fields(best.solution, error=error, **tilts.fields(best.parameters, target)),
        )

    def _at_edge(self) -> Rate | None:
        """The mean is an observable's own extreme only if every projection takes that value: a hard constraint."""
        tilts = self.tilts
        for tree, typical, target in zip(tilts.trees, tilts.typical, self.at, strict=True):
            side = math.copysign(1, target - typical)
            potential = potential_of(Function(side * (tree - target), "observable"), False)
            if not tilts.size or (top := summit(potential, _AT_EDGE)) is None or top.height > 0:
                continue
            if 0 < abs(target) < _AT_EDGE:
                raise ComputationError("this lies too near the edge of what can be reached to be told from it")
            if top.height < 0 or not (intervals := plateau(potential, 0)):
                return out_of_reach(tilts.is_proved())
            if len(self.at) == 1:
                return self._on_plateau(ClosedSet.union(intervals), side)
        return None

    def _on_plateau(self, closed: ClosedSet, side: float) -> Rate:
        tilts, alpha = self.tilts, self.tilts.alpha
        solution, fields = hard_limit(Constraint(tilts.prior, closed), Load(alpha), self.settings.goal(1 / alpha))
        if solution is None or fields.get("phase") == "unsatisfiable":
            return out_of_reach(tilts.is_proved())
        is_proved = tilts.is_proved() and fields["guarantee"] != "prediction"
        return Rate(
            rate=-solution.value / alpha,
            guarantee=guarantee(is_proved, solution.optimal, "lower-bound"),
            **self.settings.fields(solution, error=solution.error / alpha, y=self.at, tilt=(side * math.inf,)),
        )


def out_of_reach(is_proved: bool) -> Rate:
    return Rate(rate=math.inf, error=0.0, phase="unsatisfiable", guarantee=guarantee(is_proved, True))


@dataclass
class Reach:
    """Watches a search over tilts for signs that no configuration meets its target."""

    prior: Prior
    alpha: float
    settings: Settings
    # For a tilt, a factor on its potential and a temperature: the objective, and the target's mean of that potential.
    scaled: Callable[[Array, float, Temperature], tuple[Objective, float]]
    suspect: float = _SUSPECT
    is_exceeded: bool = False

    def ends_at(self, point: Point) -> bool:
        settings, strength = self.settings, length(point.parameters)
        if self.prior.is_discrete and settings.most_steps != 0:  # no configuration is rarer than one state
            self.is_exceeded |= point.value - point.error > self.prior.log_states / self.alpha * (1 + settings.tol)
        if strength > self.suspect and not self.is_exceeded:
            self.suspect = _SUSPECT_AGAIN * strength
            objective, mean = self.scaled(point.parameters, 1 / strength, ZERO)
            highest = climb_cold(objective, _REACH_GOAL._replace(rsb=settings.most_steps))
            self.is_exceeded = self.alpha * mean > highest.value + highest.error
        return self.is_exceeded or strength > STRONGEST

    def result(self, is_proved: bool) -> Rate:
        """Of a search that it has ended."""
        if not self.is_exceeded:
            raise ComputationError("this lies at the very edge of what can be reached, where the tilt diverges")
        return out_of_reach(is_proved)
