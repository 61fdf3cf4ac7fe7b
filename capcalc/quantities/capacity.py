"""The capacity: the number of random constraints per spin at which solutions vanish."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from capcalc.basics.errors import InputError
from capcalc.commands.declaration import Question
from capcalc.commands.of_capacities import Capacity
from capcalc.numerics import tails
from capcalc.numerics.audit import TAIL_LIMIT, tail_error
from capcalc.parisi.functional.path import Path
from capcalc.parisi.model import RelativeSum, Sum
from capcalc.parisi.objective import Objective
from capcalc.parisi.outer.roots import root_between
from capcalc.parisi.search.goal import Goal, Solution
from capcalc.parisi.search.ladder import climb
from capcalc.quantities.constraint import Constraint, Solvable
from capcalc.quantities.question import Settings, Statement, Verifiable

_SIGN_SHARE, _BRACKET_SHARE = 0.5, 0.03  # of the tolerance, and of its square root
_CURVATURE = 30.0  # the most that the entropy's slope is taken to change with log α, relatively
_ABOVE_RS, _RANGE = 1.5, 16.0  # the first upper end, and the logarithm of how far below it the lower one lies


@dataclass(frozen=True)
class CapacityQuestion(Verifiable):
    constraint: Constraint
    method: str
    settings: Settings

    def statement(self, record: Mapping[str, Any]) -> Statement:
        return Statement(self.constraint.ratio())

    def solve(self) -> Capacity:
        constraint, goal, fields = self.constraint, self.settings.relative_goal, dict[str, Any]()
        if reason := constraint.why_infinite:
            return Capacity(capacity=math.inf, error=0.0, guarantee="prediction", message=reason)
        with tails.recording() as used:
            ratio = Objective(constraint.ratio())
            if constraint.prior.is_discrete:
                fields["annealed"] = constraint.annealed(constraint.prior.log_states)
            if self.method == "bisect":
                symmetric = climb(ratio, goal.symmetric)
                fields["bracket_low"], fields["bracket_high"], solution = _bisect(ratio, goal, symmetric)
                fields["rs"] = symmetric.bound
            else:
                solution = climb(ratio, goal)
                fields["rs"] = replica_symmetric(solution)
        if not (gap := tail_error(used)) <= TAIL_LIMIT:
            fields["status"] = "check-failed"
            fields["message"] = f"the fast Gaussian tails differ from mpmath by {gap:.1e}: check the scipy installation"
        return Capacity(
            capacity=solution.value,
            upper_bound=solution.bound,
            tail_error=gap,
            guarantee=constraint.guarantee(solution.optimal),
            **self.settings.fields(solution, **fields),
        )


def capacity_question(constraint: Solvable, method: str, settings: Settings) -> Question[Capacity]:
    if isinstance(constraint, Constraint):
        return CapacityQuestion(constraint, method, settings)
    if method != "ratio":
        raise InputError("with a teacher the method must be ratio", "method")
    from capcalc.quantities.family import Family, FamilyCapacityQuestion

    assert isinstance(constraint, Family)
    return FamilyCapacityQuestion(constraint, Capacity, settings)


def replica_symmetric(solution: Solution) -> float:
    """On the same fine nodes as the answer, so that it is never seen below it."""
    best = solution.best
    assert solution.symmetric is not None
    return best.objective.evaluate(solution.symmetric.point, best.resolution).value if best.path.steps else best.value


class _Bracket(NamedTuple):
    low: float
    high: float
    solution: Solution


def _bisect(ratio: Objective, goal: Goal, symmetric: Solution) -> _Bracket:
    """Bisect α on the sign of the least entropy; where c scales out, on that of the least (A + α f)/A."""
    model, offset = ratio.model, ratio.model.combination.offset
    fall = 1 if ratio.is_scale_free else offset  # that function falls with log α at least this fast
    sign_goal = goal._replace(floor=_SIGN_SHARE * goal.tolerance * fall, stop_below=0, stop_above=0, name_phase=False)
    start: Path | None = None

    def at_load(alpha: float) -> Objective:
        combination = (RelativeSum if ratio.is_scale_free else Sum)(load=alpha, offset=offset)
        return Objective(replace(model, combination=combination), budget=ratio.budget)

    def sign(logarithm: float) -> float:
        nonlocal start
        if logarithm in (-_RANGE, 0):
            return -1 if logarithm == 0 else 1
        solution = climb(at_load(high * math.exp(logarithm)), sign_goal._replace(rsb=most_steps), start)
        start = solution.point if math.isfinite(solution.error) else start
        return math.copysign(1, solution.value)

    high, width = _ABOVE_RS * symmetric.value, _BRACKET_SHARE * math.sqrt(goal.tolerance)
    most_steps: int | None = 0  # until that is seen to be too few
    while True:
        low = high * math.exp(root_between(sign, -_RANGE, 0, width / 2, by_sign=True) - width / 2)
        # Warm starts follow one branch, so the lower end is confirmed from scratch.
        solution = climb(
            at_load(low), sign_goal._replace(stop_below=-goal.tolerance, stop_above=math.inf, name_phase=True)
        )
        if solution.value > -goal.tolerance * fall:
            break
        high, start, most_steps = low, solution.point, goal.rsb
    # The rest of the way is a straight line, from that last climb's value and error and the bound at its path.
    best = ratio.evaluate(solution.point, solution.best.resolution)
    rate = 1 / best.value if ratio.is_scale_free else -best.channel.value
    root = low + solution.value / rate
    doubt = solution.error / rate + best.noise + _CURVATURE * (root - low) ** 2 / root
    low, high = root - doubt, min(root + doubt, best.value + best.noise)
    found = replace(
        solution,
        value=min((low + high) / 2, best.value),
        error=(high - low) / 2 + best.noise,
        bound=best.value,
        best=best,
    )
    return _Bracket(low, high, found)
