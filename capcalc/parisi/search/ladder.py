"""The one ladder: solve RS, add levels where the first-order test fails, and stop when the limit is known."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from capcalc.basics.errors import ExhaustedError, UnreachableError
from capcalc.parisi.error import margins
from capcalc.parisi.error.extrapolation import remainder
from capcalc.parisi.functional.path import Path
from capcalc.parisi.objective import Iterate, Objective
from capcalc.parisi.search import steering
from capcalc.parisi.search.goal import Goal, Solution
from capcalc.parisi.search.newton import descend
from capcalc.parisi.search.rung import Rung
from capcalc.parisi.search.starts import one_step_starts, replica_symmetric_starts
from capcalc.quadrature.resolution import FINE, FINEST, resolutions_for


def _distinct_best(found: Iterable[Rung]) -> list[Rung]:
    """By value, but of two that rounding cannot tell apart, the one with fewer steps."""
    rungs: list[Rung] = []
    for rung in sorted(found, key=lambda each: each.value + each.steps * each.best.noise):
        if not rungs or rung.value - rungs[-1].value > steering.DISTINCT * (rung.shortfall + rung.best.noise):
            rungs.append(rung)
    return rungs


class Ladder:
    """One climb. `rungs` holds the paths that it passed through."""

    def __init__(self, objective: Objective, goal: Goal) -> None:
        self.objective, self.goal = objective, goal
        self.resolution, self.finer = resolutions_for(goal.tolerance)
        self.rungs: list[Rung] = []
        self.rivals: list[Rung] = []

    def descents(self, starts: Iterable[Iterate | None], precision: float = 0) -> list[Rung]:
        found = []
        for start in filter(None, starts):
            enough = self.goal.precision * self.goal.allowed(start.value)
            best, shortfall = descend(start, max(precision, enough), self.goal.stop_below)
            found.append(Rung(best, shortfall, best.path.steps < self.goal.most_steps))
            if found[-1].value < self.goal.stop_below:
                break
        return found

    def descents_from(self, points: Iterable[Path]) -> list[Rung]:
        allowed = (self.objective.fitted(point) for point in points if point.steps <= self.goal.most_steps)
        return self.descents(self.objective.attempt(point, self.resolution) for point in allowed)

    def insertions(self, rung: Rung) -> list[Rung]:
        if not len(rung.gains.candidates) or rung.steps >= self.goal.most_steps:
            return []
        chosen = rung.insertions(self.goal)
        competing = steering.COMPETING_PRECISION * self.goal.allowed(rung.value) if len(chosen) > 1 else math.inf
        starts = (rung.best.moved_to(rung.gains.propose(probes)) for probes in chosen)
        return self.descents(starts, steering.DESCENT_PRECISION * min(rung.gain, competing))

    @property
    def needs_far_starts(self) -> bool:
        """With a fixed number of steps, a minimum that no small weight leads to may be the best."""
        return self.rungs[-1].steps == 0 and not self.objective.is_concave and self.goal.rsb is not None

    def next_rung(self) -> Rung | None:
        """The best path that more levels lead to, if it is lower than the present one."""
        current, goal = self.rungs[-1], self.goal
        found: list[Rung] = []
        if not self.rivals and len(current.gains.candidates) and (point := current.leap(goal)):
            expected = current.gain * ((current.steps + 1) / (point.steps + 1)) ** 4
            found = self.descents([current.best.moved_to(point)], steering.LEAP_PRECISION * expected)
            if found and found[0].value < current.value - steering.LEAP_SUCCESS * (current.gain - expected):
                return found[0]
        found += [each for rung in (current, *self.rivals) for each in self.insertions(rung)]
        if self.needs_far_starts:
            found += self.descents(
                one_step_starts(current.best), steering.FAR_START_PRECISION * goal.allowed(current.value)
            )
        to_beat = current.value - steering.LEAST_PROGRESS * current.best.noise
        if len(current.gains.candidates) and all(each.value > to_beat for each in found):
            found += self.descents([current.light_start()], steering.DESCENT_PRECISION * current.gain)
        rungs = [rung for rung in _distinct_best(found) if rung.value < to_beat]
        has_rivals = goal.rsb is not None and rungs and rungs[0].steps < steering.RIVAL_STEPS
        self.rivals = rungs[1 : 1 + steering.RIVALS] if has_rivals else []
        return rungs[0] if rungs else None

    def polished(self, rung: Rung) -> Rung:
        """Newton's last steps are cheap, and a path that may be the answer should be exact."""
        if rung.value < self.goal.stop_below or rung.shortfall <= steering.POLISHED * rung.best.noise:
            return rung
        return self.descents([rung.best])[0] if rung.steps == self.goal.rsb or not rung.scan.failing.any() else rung

    def sharpened(self) -> Rung | None:
        """A gain that no descent can collect may be noise, or lie below it. Look once more, on finer nodes."""
        if self.resolution == FINE or self.rungs[-1].scan.passed:
            return None
        self.resolution, self.finer, self.rivals = FINE, FINEST, []
        return next(iter(self.descents_from([self.rungs[-1].best.point])), None)

    def remainder(self) -> tuple[float, float]:
        """How far the headline lies below the present rung, and its error apart from quadrature."""
        rung = self.rungs[-1]
        unfinished = margins.SHORTFALL * rung.shortfall
        if self.goal.rsb == rung.steps:
            return 0, unfinished
        distance, error = remainder([each.forecast for each in self.rungs[-4:]])
        if self.goal.rsb is None:
            return distance + rung.shortfall, error + unfinished
        return 0, distance + error + unfinished

    def is_finished(self) -> bool:
        rung, goal = self.rungs[-1], self.goal
        if rung.value < goal.stop_below or rung.steps >= goal.most_steps or len(self.rungs) >= steering.MOST_RUNGS:
            return True
        if self.needs_far_starts:
            return False
        distance, error = self.remainder()
        # Nothing bounds what a region with no level yet can gain.
        if rung.value - 2 * (distance + error) > goal.stop_above and not rung.forecast.new:
            return True
        is_named = not goal.name_phase or rung.phase != "unresolved"
        return error <= steering.FINISHED * goal.allowed(rung.value) and is_named

    def climb(self, start: Path | None = None, seeds: Sequence[Path] = ()) -> Solution:
        if self.objective.is_convex and self.goal != self.goal.symmetric:  # no level can gain
            return replace(climb(self.objective, self.goal.symmetric, start), phase="RS", optimal=True)
        warm = self.descents_from([start] if start else [])
        first = _distinct_best(warm or self.descents(replica_symmetric_starts(self.objective, self.resolution)))[0]
        self.rungs, goal = _distinct_best([first, *self.descents_from(seeds)])[:1], self.goal
        if goal.name_phase:
            self.goal = goal.tightened(goal.naming_factor)
        can_go_on, named = self.go_on(), self.rungs[-1] if goal.name_phase else None
        if can_go_on and goal.name_phase and goal.naming_factor > 1:
            self.goal = goal.value_only
            self.go_on()
        self.goal = goal
        return self.solution(named, None if warm else first.best)

    def go_on(self) -> bool:
        """Climb until the goal is met. False if the work or the arithmetic gave out."""
        tested = self.rungs[:-1]
        try:
            while not self.is_finished():
                tested = list(self.rungs)
                if rung := self.next_rung():
                    self.rungs.append(self.polished(rung))
                elif rung := self.sharpened():
                    self.rungs[-1] = rung
                else:
                    break
        except (ExhaustedError, UnreachableError):
            if len(tested) < 2:
                raise
            self.rungs, self.objective = tested, self.objective.unlimited()  # so that what was reached can be reported
            return False
        return True

    def solution(self, named: Rung | None, symmetric: Iterate | None) -> Solution:
        rung, goal = self.rungs[-1], self.goal
        if rung.value < goal.stop_below:
            return Solution.bounded_by(rung.best, symmetric)
        distance, error = self.remainder()
        if error > max(distance / 2, goal.allowed(rung.value)):  # a wild extrapolation is worse than none
            distance, error = 0, distance + error
        coarse = rung.best
        fine = coarse if goal.is_rough else self.objective.evaluate(coarse.point, self.finer.without_hessian)
        if (
            abs(fine.value - coarse.value) > steering.QUADRATURE_SHARE * goal.allowed(fine.value)
            and self.finer != FINEST
        ):
            coarse, fine = fine, self.objective.evaluate(rung.best.point, FINEST.without_hessian)
        error += abs(fine.value - coarse.value) + fine.noise
        error += (
            self.objective.model.prior.correlation.accuracy * abs(fine.multiplier * fine.channel.value) / fine.divisor
        )
        phase, scan = (named.phase, named.scan) if named else ("unresolved", None)
        optimal = goal.rsb is None or (goal.name_phase and rung.scan.passed)
        value, bound = float(fine.value - distance), float(fine.value)
        return Solution(value, float(error), bound, fine, phase, optimal, scan, symmetric)


def climb(objective: Objective, goal: Goal, start: Path | None = None, seeds: Sequence[Path] = ()) -> Solution:
    """Minimise over paths. A `start`, from a nearby model's solution, replaces the RS one; `seeds` compete with it."""
    return Ladder(objective, goal).climb(start, seeds)
