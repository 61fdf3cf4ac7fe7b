"""The load at which a path of a given number of steps stops being optimal."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from capcalc.case import Case
from capcalc.constraints.named import SetLike
from capcalc.errors import InputError
from capcalc.parisi.first_order import Scan, first_order_test
from capcalc.parisi.ladder import Goal, climb
from capcalc.parisi.path import Path
from capcalc.parisi.problem import Iterate, Problem, single
from capcalc.parisi.spins import COSTS
from capcalc.potentials.penalties import SetPotential
from capcalc.quadrature.resolution import FINEST
from capcalc.quantities.capacity import ratio_problem
from capcalc.quantities.report import build, command, path_fields
from capcalc.results import Stability

_ANNEALED = -1  # in place of a number of steps: the path held at overlap 0, from which an even set starts
_FRACTIONS = (0.1, 0.3, 0.5, 0.7, 0.85, 0.96, 0.998)
_BEYOND = (0.004, 0.015, 0.05)  # how far past the last line the next kind of path is looked for
_PHASES = {_ANNEALED: "annealed", 0: "RS", 1: "one-step"}


@command
def stability(
    spins: str,
    set: SetLike = "halfspace",
    *,
    margin: float | None = None,
    kappa: float | None = None,
    K: float | None = None,
    delta: float | None = None,
    rsb: int = 0,
    tol: float = 1e-6,
) -> Stability:
    """The least load at which the best path of at most `rsb` steps fails the first-order test.

    `transition` says whether a level splits (continuous) or a new one appears at a distance (discontinuous).
    If the path stays optimal up to the capacity, it is "none" and `alpha_unstable` is NaN.
    """
    case = Case("stability", locals())
    if case.most_steps is None:
        raise InputError(
            "stability tests a finite number of steps: give rsb 0 for RS, 1 for one step, and so on", "rsb"
        )
    capacity = climb(ratio_problem(case.spins, case.closed), Goal(tolerance=max(case.tol, 1e-7), name_phase=False))
    fields = {"capacity": capacity.value, "guarantee": "theorem" if case.closed.is_tail_accessible else "prediction"}
    lines, line = _Lines(case, capacity.value - capacity.error), None
    # Each kind of path holds from the line at which the simpler one fails; if it never holds, that line is the answer.
    for steps in range(_ANNEALED if case.closed.is_even else 0, case.most_steps + 1):
        earlier, line = line, lines.first_failure(steps, line)
        if line is None:
            return build(Stability, case, transition="none", message="it stays optimal up to the capacity", **fields)
        if line is earlier and steps > 0:
            break
    assert line is not None
    return build(
        Stability,
        case,
        alpha_unstable=line.alpha,
        error=line.error,
        transition=line.transition,
        phase=_PHASES.get(line.steps, "multi-step"),
        **path_fields(lines.optimum(line.steps, line.alpha)),
        **fields,
    )


class _Line(NamedTuple):
    alpha: float
    error: float
    transition: str
    steps: int


class _Lines:
    def __init__(self, case: Case, capacity: float) -> None:
        self.case, self.capacity = case, capacity
        self.marks = single(SetPotential(case.closed))
        self.optimum, self.scan = cache(self._optimum), cache(self._scan)
        self._warm: dict[int, tuple[Path, ...]] = {}

    def _optimum(self, steps: int, alpha: float) -> Iterate:
        problem = Problem(self.case.spins, self.marks, alpha)
        if steps == _ANNEALED:
            return problem.evaluate(COSTS[problem.spins].near(Path(np.array([0.0, 1.0]), np.ones(1))), FINEST)
        return climb(problem, Goal(steps, 1e-9, floor=1e-12, name_phase=False), self._warm.get(steps, ())).best

    def _scan(self, steps: int, alpha: float) -> Scan:
        return first_order_test(self.optimum(steps, alpha), exact=True)

    def first_failure(self, steps: int, earlier: _Line | None) -> _Line | None:
        after = earlier.alpha if earlier else 0.0
        # The Ising entropy is regular at the capacity, so the capacity itself can be tested.
        loads = [fraction * self.capacity for fraction in (*_FRACTIONS, 1 if self.case.spins == "ising" else 1 - 2e-6)]
        if earlier:
            room = min(after, self.capacity - after)
            loads = [after + each * room for each in _BEYOND] + [load for load in loads if load > after + 0.1 * room]
        passed = None if earlier else 1e-3 * loads[0]
        for alpha in loads:
            at = self.optimum(steps, alpha)
            if passed is None and at.path.steps < steps:
                continue  # the new step is still too slight to resolve
            if at.replicon.max() <= 0 and self.scan(steps, alpha).passed:
                passed = alpha
            else:
                return earlier if passed is None else self._locate(steps, passed, alpha)
        return earlier if passed is None else None

    def _locate(self, steps: int, passed: float, failed: float) -> _Line:
        if steps > 0:  # within the bracket one branch is followed
            self._warm[steps] = (self.optimum(steps, passed).point,)
        if self.optimum(steps, failed).replicon.max() > 0:
            failed, error = self._root(lambda alpha: self.optimum(steps, alpha).replicon.max(), passed, failed)
            if self.scan(steps, failed).lowest_dip >= 0 or not self.scan(steps, failed).failing.any():
                return _Line(failed, error, "continuous", steps)
        if self.scan(steps, failed).lowest_dip >= 0:  # the dip is too near a level to stand apart from it
            return _Line(
                *self._root(lambda alpha: 0.5 - self.scan(steps, alpha).passed, passed, failed), "continuous", steps
            )
        depth = -self.scan(steps, failed).lowest_dip
        return _Line(
            *self._root(lambda alpha: -min(self.scan(steps, alpha).lowest_dip, 3 * depth), passed, failed),
            "discontinuous",
            steps,
        )

    def _root(self, violation: Callable[[float], float], low: float, high: float) -> tuple[float, float]:
        """The root, and a distance at which the signs on both sides of it are seen to be right, despite any noise."""
        error = min(0.2 * self.case.tol, 1e-7) * max(low, high / 3)
        root = float(brentq(violation, low, high, xtol=0.05 * error))
        while error < high - low and not violation(max(root - error, low)) <= 0 < violation(min(root + error, high)):
            error *= 4
        return root, error
