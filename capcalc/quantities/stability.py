"""The lines of the phase diagram: static (Kauzmann, Gardner), de Almeida-Thouless, and dynamical."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from capcalc.basics.errors import InputError
from capcalc.channels.base import GivenChannel
from capcalc.channels.sets import SetChannel
from capcalc.commands.of_phases import Stability
from capcalc.parisi.model import Model, Sum
from capcalc.parisi.objective import Objective
from capcalc.parisi.priors.base import Prior
from capcalc.parisi.search.goal import Goal
from capcalc.parisi.search.ladder import climb
from capcalc.parisi.temperature import FINITE
from capcalc.quantities.constraint import Constraint, capacity_alone
from capcalc.quantities.given import constraint_of
from capcalc.quantities.lines import ANNEALED, TIGHTEST, Line, Lines
from capcalc.quantities.question import Settings

_PHASES = {ANNEALED: "annealed", 0: "RS", 1: "one-step"}
_FRACTIONS = (0.1, 0.3, 0.5, 0.7, 0.85, 0.96, 0.998)
_BEFORE_JAMMING = 1 - 2e-6
_PAST_ZERO_ENTROPY = (1.05, 1.1, 1.15, 1.2, 1.25, 1.3, 1.35, 1.4)  # the Ising RS branch goes on for a while
_FIRST_LOAD, _GROWTH, _LOADS = 0.01, 1.6, 36  # with no capacity, loads span seven decades
_PAST_PLATEAU = (0.99, *(1.02 * 1.15**power for power in range(40)))


@dataclass(frozen=True)
class StabilityQuestion:
    prior: Prior
    channel: GivenChannel
    line: str
    steps: int
    tol: float

    @property
    def constraint(self) -> Constraint | None:
        """If the channel is a hard wall."""
        is_hard = isinstance(self.channel, SetChannel) and self.channel.is_hard
        return constraint_of(self.prior, self.channel) if is_hard else None

    @cached_property
    def capacity(self) -> tuple[float, float]:
        """And its error."""
        return capacity_alone(self.constraint, max(self.tol, TIGHTEST)) if self.constraint else (math.nan, math.nan)

    def lines(self, loads: list[float], limit: float = math.inf, is_local: bool = False) -> Lines:
        model = Model(self.prior, self.channel, FINITE, Sum(load=1))
        return Lines(model, loads, limit, self.tol, is_local)

    def solve(self) -> Stability:
        found, (capacity, _) = _SOLVERS[self.line](self), self.capacity
        is_beyond = found.alpha_unstable > capacity
        # The theorems give the minimum, and say nothing of the path that attains it.
        return replace(
            found,
            capacity=capacity,
            guarantee="prediction",
            message="this lies above the capacity" if is_beyond else found.message,
        )


def _up_to(capacity: float, constraint: Constraint) -> list[float]:
    # The Ising entropy is regular at the capacity, so the capacity itself can be tested.
    return [each * capacity for each in (*_FRACTIONS, 1 if constraint.prior.is_discrete else _BEFORE_JAMMING)]


def _whole_range(question: StabilityQuestion, is_local: bool = False) -> Lines:
    if constraint := question.constraint:
        capacity, error = question.capacity
        return question.lines(_up_to(capacity - error, constraint), capacity - error, is_local)
    variance = question.channel.marks(())[0].potential.variance
    if not variance > 0:
        raise InputError("the potential is constant, so no load changes anything", "potential")
    first = _FIRST_LOAD / min(variance, 1)
    return question.lines([first * _GROWTH**power for power in range(_LOADS)], is_local=is_local)


def _result(question: StabilityQuestion, lines: Lines, line: Line | None, what: str, **more: Any) -> Stability:
    if line is None:
        where = "up to the capacity" if question.constraint else f"at each load examined, up to {lines.loads[-1]:.2g}"
        return Stability(transition="none", message=f"{what} {where}")
    at = lines.optimum(line.steps, line.alpha)
    return Stability(
        alpha_unstable=line.alpha,
        error=line.error,
        transition=line.transition,
        phase=_PHASES.get(line.steps if at.path.variances.any() else ANNEALED, "multi-step"),
        **Settings(question.steps, question.tol).path_fields(at),
        **more,
    )


def _static(question: StabilityQuestion) -> Stability:
    lines = _whole_range(question)
    if not question.constraint:
        # No level can gain before a second solution exists or the first is unstable.
        if (onset := lines.onset()) is None:
            return _result(question, lines, None, "it stays optimal")
        later = [alpha for alpha in lines.loads if alpha > onset.alpha * _PAST_PLATEAU[-1]]
        lines = question.lines([onset.alpha * each for each in _PAST_PLATEAU] + later)
    return _result(question, lines, lines.last_failure(question.steps), "it stays optimal")


def _local(question: StabilityQuestion) -> Stability:
    """The path is followed past a jump, and so up to its own capacity."""
    lines = _whole_range(question, is_local=True)
    if constraint := question.constraint:
        own = climb(Objective(constraint.ratio()), Goal(question.steps, TIGHTEST, name_phase=False))
        capacity = own.value - own.error
        beyond = _PAST_ZERO_ENTROPY * (constraint.prior.is_discrete and not question.steps)
        lines = question.lines(_up_to(capacity, constraint) + [each * capacity for each in beyond], capacity, True)
    return _result(question, lines, lines.last_failure(question.steps), "it stays locally stable")


def _dynamical(question: StabilityQuestion) -> Stability:
    if question.steps:
        raise InputError("the dynamical line is that of the RS solution: drop rsb", "rsb")
    prior, channel = question.prior, question.channel
    if prior.is_discrete and math.isinf(prior.correlation.top_slope):
        raise InputError("for discrete spins the dynamical line needs an activation with no jump", "activation")
    if prior.is_discrete and isinstance(channel, SetChannel) and (channel.is_hard or channel.penalty == "count"):
        # At a jump E U′² diverges as a power toward overlap 1, and the cost's force only as a logarithm.
        message = "a solution frozen at overlap 1 exists at every load"
        fields: dict[str, Any] = {"q_plateau": 1.0, "complexity": prior.log_states, "message": message}
        return Stability(alpha_unstable=0.0, error=0.0, transition="discontinuous", **fields)
    if prior.is_discrete and not (isinstance(channel, SetChannel) or channel.is_lipschitz()):
        raise InputError("for discrete spins the dynamical line needs a set, or a Lipschitz potential", "potential")
    lines = _whole_range(question)
    if (onset := lines.onset()) is None:
        return _result(question, lines, None, "there is no second solution")
    if (plateau := lines.plateau(onset.alpha)) is None or onset.transition == "continuous":
        return Stability(transition="none", message="RS becomes unstable before any second solution appears")
    return _result(question, lines, onset, "", q_plateau=plateau.overlap, complexity=plateau.complexity)


_SOLVERS: dict[str, Callable[[StabilityQuestion], Stability]] = {
    "static": _static,
    "at": _local,
    "dynamical": _dynamical,
}
