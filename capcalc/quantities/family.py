"""Constraints whose solutions fall into shells: by their mean square, or by their overlap with a teacher.

Each shell is a model of its own. The capacity and the entropy are those of the best one.
"""

import math
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from capcalc.basics.errors import ComputationError
from capcalc.channels.base import Channel
from capcalc.commands.of_sets import Entropy
from capcalc.commands.results import Result
from capcalc.numerics.arrays import Array
from capcalc.parisi.functional.path import Path
from capcalc.parisi.model import Model, Sum
from capcalc.parisi.objective import Budget, Objective
from capcalc.parisi.outer.maximiser import Maximiser, Point
from capcalc.parisi.priors.base import Prior
from capcalc.parisi.search import steering
from capcalc.parisi.search.goal import Goal, Solution
from capcalc.parisi.search.ladder import climb
from capcalc.parisi.temperature import FINITE
from capcalc.quantities.constraint import Constraint, Load, Solvable
from capcalc.quantities.question import Settings, Statement, Verifiable

R = TypeVar("R", bound=Result)
_SIDE_TOLERANCES = (1e-3, 1e-7)  # at which a load is compared with the capacity
_BEHIND = 1.0  # a shell whose entropy is this far below that of another is not followed further
_DIVERGED = -1e4


class Family(Solvable):
    @abstractmethod
    def shell(self, parameters: Array) -> tuple[Prior, Channel]: ...

    @abstractmethod
    def grid(self) -> list[Array]:
        """Parameters between which no peak can hide. The first is a likely one."""

    @abstractmethod
    def fields(self, best: Point) -> dict[str, Any]:
        """What a result says about the best shell. That may also be refused here."""

    @abstractmethod
    def shell_in(self, record: Mapping[str, Any]) -> tuple[Prior, Channel]:
        """The shell that those fields name."""

    def inside(self, parameters: Array) -> Array:
        return parameters

    def fields_if_infinite(self) -> dict[str, Any]:
        return {}

    def shell_with_solutions(self, alpha: float) -> Array:
        """If the capacity is infinite."""
        raise NotImplementedError

    def entropy_above_capacity(self) -> dict[str, Any]:
        return {"entropy": -math.inf, "phase": "unsatisfiable"}

    def require_shown(self, show: str | None) -> None:
        """Refuse a table that cannot be made."""

    def model(self, shell: tuple[Prior, Channel], alpha: float | None = None) -> Model:
        """Of the entropy at this load, or with none of the capacity."""
        if alpha is None:
            return replace(Constraint(shell[0], self.closed).ratio(), channel=shell[1])
        return Model(*shell, FINITE, Sum(load=alpha))

    def maximiser(self, goal: Goal, alpha: float | None = None) -> Maximiser:
        budget = Budget(steering.TEACHER_WORK)
        return Maximiser(
            lambda parameters: Objective(self.model(self.shell(parameters), alpha), (), budget),
            goal.tightened(steering.LADDER_SHARE)._replace(naming_factor=goal.naming_factor / steering.LADDER_SHARE),
            inside=self.inside,
        )

    def best_for_capacity(self, goal: Goal) -> Point:
        return self.maximiser(goal).highest(self.grid())

    def capacity(self, goal: Goal) -> Solution:
        return self.best_for_capacity(goal).as_solution


@dataclass(frozen=True)
class FamilyCapacityQuestion(Verifiable, Generic[R]):
    family: Family
    result: type[R]
    settings: Settings

    def statement(self, record: Mapping[str, Any]) -> Statement:
        return Statement(self.family.model(self.family.shell_in(record)))

    def solve(self) -> R:
        self.family.require_shown(self.settings.show)
        fields: dict[str, Any]
        if reason := self.family.why_infinite:
            fields = self.family.fields_if_infinite() | {"capacity": math.inf, "error": 0.0, "message": reason}
        else:
            best = self.family.best_for_capacity(self.settings.relative_goal)
            own = self.family.fields(best)
            fields = self.settings.fields(best.as_solution, capacity=best.value, upper_bound=best.solution.bound, **own)
        return self.result(guarantee="prediction", **fields)


@dataclass(frozen=True)
class FamilyEntropyQuestion(Verifiable):
    family: Family
    alpha: float | str
    settings: Settings

    @property
    def load(self) -> Load:
        return Load.of(self.alpha, self.family, self.settings.tol)

    def statement(self, record: Mapping[str, Any]) -> Statement:
        model = self.family.model(self.family.shell_in(record), self.load.alpha)
        return Statement(model, shift=model.prior.log_states, constraint=self.family)

    def _seed(self, alpha: float) -> Array | None:
        """A shell that has solutions, if there is one. Near the capacity they are too few for a grid to meet."""
        if self.family.why_infinite:
            return self.family.shell_with_solutions(alpha)
        for tolerance in _SIDE_TOLERANCES:
            best = self.family.best_for_capacity(Goal(self.settings.most_steps, tolerance, name_phase=False))
            if abs(best.value - alpha) > 3 * best.error + tolerance * alpha:
                return best.parameters if alpha < best.value else None
        raise ComputationError("the load is too close to the capacity to tell on which side of it it lies")

    def solve(self) -> Entropy:
        family, load = self.family, self.load
        family.require_shown(self.settings.show)
        if (seed := self._seed(load.alpha)) is None:
            return Entropy(error=0.0, guarantee="prediction", **family.entropy_above_capacity(), **load.fields)
        prior = family.shell(seed)[0]
        maximiser = replace(
            family.maximiser(load.tightened(self.settings.goal()), load.alpha), offset=lambda _: prior.log_states
        )
        known = maximiser.at(seed, maximiser.goal.rough._replace(stop_below=_DIVERGED))
        if math.isinf(known.error):
            raise ComputationError("the load is below the capacity, but the search found no least entropy")
        # Where a shell has no solution its entropy is −∞, so each descent ends at a floor.
        floor = max(known.value - _BEHIND, min(known.value - known.error, 0) if prior.is_discrete else -math.inf)

        def floored(objective: Objective, goal: Goal, start: Path | None) -> Solution:
            lowest = floor - prior.log_states
            found = climb(
                objective, goal._replace(stop_below=max(lowest, goal.stop_below)), start if goal.rsb else None
            )
            return found if found.value > lowest else replace(found, value=lowest, bound=lowest, error=0)

        best = replace(maximiser, solve=floored).highest([seed, *family.grid()], (floor + known.value) / 2)
        solution = load.including_error(best.as_solution)
        return Entropy(
            entropy=best.value,
            upper_bound=solution.bound + prior.log_states,
            guarantee="prediction",
            **self.settings.fields(solution, **family.fields(best), **load.fields),
        )
