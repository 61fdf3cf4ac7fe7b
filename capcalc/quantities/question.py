"""What the questions share: from settings to a goal for the ladder, and from its solution to a result's fields."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from capcalc.commands.declaration import ABSOLUTE_SHARE
from capcalc.commands.results import Shown
from capcalc.parisi.limit.phase import phase_of
from capcalc.parisi.model import Model
from capcalc.parisi.objective import Iterate
from capcalc.parisi.search.goal import Goal, Solution
from capcalc.quantities.constraint import Solvable

NAMING_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Settings:
    rsb: int | str
    tol: float
    show: str | None = None

    @property
    def most_steps(self) -> int | None:
        return None if self.rsb == "full" else int(self.rsb)

    @property
    def relative_goal(self) -> Goal:
        return Goal(self.most_steps, self.tol, naming_factor=NAMING_TOLERANCE / self.tol)

    def goal(self, scale: float = 1, shift: float = 0) -> Goal:
        """For a headline that is scale × (shift + the ladder's value)."""
        return self.relative_goal._replace(floor=ABSOLUTE_SHARE * self.tol / abs(scale), shift=shift)

    def _shown(self, at: Iterate, is_given: bool, drift: float) -> Shown | None:
        if not self.show:
            return None
        from capcalc.parisi.limit.solution import Limit, best_steps, limit_near
        from capcalc.quantities.show import shown_table

        find = Limit.of_steps if is_given else limit_near if self.most_steps is None else best_steps
        return shown_table(self.show, at, lambda: replace(find(at), drift=drift))

    def path_fields(self, at: Iterate, is_given: bool = False, drift: float = 0) -> dict[str, Any]:
        """A path that `is_given` is shown as it is, and not as a start toward the best one."""
        path, shown = at.public_path, self._shown(at, is_given, drift)
        return {"path": path, "steps": path.steps, "q_min": path.q_min, "q_max": path.q_max, "shown": shown}

    def fields(self, solution: Solution, /, **more: Any) -> dict[str, Any]:
        return {
            "error": solution.error,
            "phase": phase_of(solution),
            **self.path_fields(solution.best, drift=solution.drift),
            **more,
        }


def guarantee(is_proved: bool, is_optimal: bool, bound: str = "upper-bound") -> str:
    """Too few steps bound a proved formula. They bound a predicted one too, but that is still only a prediction."""
    return "prediction" if not is_proved else "theorem" if is_optimal else bound


class Statement(NamedTuple):
    """A result's headline is shift + sign × the minimum of this model, and `bound` names its value at the path."""

    model: Model
    bound: str = "upper_bound"
    sign: float = 1
    shift: float = 0
    constraint: Solvable | None = None  # whose capacity a load is a fraction of, if not that of the model's own set


class Verifiable(ABC):
    """A question whose answer is the minimum of one model."""

    @abstractmethod
    def statement(self, record: Mapping[str, Any]) -> Statement:
        """`record` has the fields of a result, for a model that depends on one."""
