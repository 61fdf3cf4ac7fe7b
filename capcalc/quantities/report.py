"""From a case to a goal for the ladder, and from the ladder's solution to a result."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ParamSpec, TypeVar

import numpy as np

from capcalc.case import Case
from capcalc.errors import ResultError
from capcalc.parisi.ladder import Goal, Solution
from capcalc.parisi.problem import Iterate
from capcalc.quantities.show import shown_table
from capcalc.results import OverlapPath, R, Result, Results

P = ParamSpec("P")
Answer = TypeVar("Answer", bound=Result | Results[Any])


def command(function: Callable[P, Answer]) -> Callable[P, Answer]:
    """Make a result that did not succeed raise, and keep the caller's numpy error settings out of the computation."""

    @functools.wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> Answer:
        with np.errstate(all="ignore"):
            answer = function(*args, **kwargs)
        for row in answer if isinstance(answer, Results) else [answer]:
            if not row.succeeded:
                raise ResultError(row, answer if isinstance(answer, Results) else None)
        return answer

    return checked


def goal_of(case: Case, scale: float = 1.0, **changes: Any) -> Goal:
    """The goal for a headline that is `scale` times the ladder's value."""
    return Goal(case.most_steps, case.tol, case.tol / 1000 / abs(scale))._replace(**changes)


def guarantee(proved: bool, optimal: bool, bound: str = "upper-bound") -> str:
    return bound if not optimal else "theorem" if proved else "prediction"


def path_fields(at: Iterate) -> dict[str, Any]:
    """The fields of a result that describe its path."""
    path, start = at.path, at.problem.start_time
    overlaps = tuple(np.minimum(start + path.times, 1).tolist())
    fields = tuple(at.point.variances.cumsum().tolist()) if at.problem.spins == "ising" else None
    if path.cold:
        found = OverlapPath(overlaps, mu=tuple(path.tilts[1:].tolist()), c=path.tail, a=fields)
    else:
        found = OverlapPath(overlaps, gamma=(*np.minimum(path.tilts[1:], 1).tolist(), 1.0), a=fields)
    return {
        "path": found,
        "steps": path.steps,
        "q_min": min(overlaps, default=1.0),
        "q_max": 1.0 if path.cold else overlaps[-1],
    }


def build(shape: type[R], case: Case, solution: Solution | None = None, /, **fields: Any) -> R:
    """A result of this case. Its status says whether the error meets the tolerance."""
    if solution is not None:
        fields = {"error": solution.error, "phase": solution.phase, **path_fields(solution.best), **fields}
        fields["shown"] = shown_table(case.show, solution.best) if case.show else None
    fields = {name: float(value) + 0.0 if isinstance(value, float) else value for name, value in fields.items()}
    result = shape(command=case.command.name, inputs=case.inputs, **fields)
    if result.status != "ok" or "tol" not in case.inputs or not math.isfinite(result.value):
        return result
    relative = result.headline in ("capacity", "ratio")
    allowed = max(case.tol * abs(result.value), 0 if relative else case.tol / 1000)
    if result.error <= allowed:
        return result
    message = f"the estimated error is {result.error:.1e}, and the tolerance allows {allowed:.1e}: try a looser --tol"
    return replace(result, status="tolerance-missed", message=message)
