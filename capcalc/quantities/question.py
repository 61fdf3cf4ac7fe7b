"""What the questions share: from settings to a goal for the ladder, and from its solution to a result's fields."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from capcalc.commands.declaration import ABSOLUTE_SHARE
from capcalc.parisi.model import Model
from capcalc.parisi.objective import Iterate
from capcalc.parisi.search.goal import Goal, Solution
from capcalc.quantities.show import shown_table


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
        return Goal(self.most_steps, self.tol)

    def goal(self, scale: float = 1, shift: float = 0) -> Goal:
        """For a headline that is scale × (shift + the ladder's value)."""
        return Goal(self.most_steps, self.tol, ABSOLUTE_SHARE * self.tol / abs(scale), shift)

    def path_fields(self, at: Iterate) -> dict[str, Any]:
        path, shown = at.public_path, shown_table(self.show, at) if self.show else None
        return {"path": path, "steps": path.steps, "q_min": path.q_min, "q_max": path.q_max, "shown": shown}

    def fields(self, solution: Solution, /, **more: Any) -> dict[str, Any]:
        return {"error": solution.error, "phase": solution.phase, **self.path_fields(solution.best), **more}


def guarantee(is_proved: bool, is_optimal: bool, bound: str = "upper-bound") -> str:
    """Too few steps bound a proved formula. They bound a predicted one too, but that is still only a prediction."""
    return "prediction" if not is_proved else "theorem" if is_optimal else bound


class Statement(NamedTuple):
    """A result's headline is shift + sign × the minimum of this model, and `bound` names its value at the path."""

    model: Model
    bound: str = "upper_bound"
    sign: float = 1
    shift: float = 0


class Verifiable(ABC):
    """A question whose answer is the minimum of one model."""

    @abstractmethod
    def statement(self, record: Mapping[str, Any]) -> Statement:
        """`record` has the fields of a result, for a model that depends on one."""
