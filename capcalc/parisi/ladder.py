"""The one ladder: solve RS, add levels where the first-order test fails, and stop when the limit is known."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from capcalc.arrays import Indices
from capcalc.errors import ExhaustedError, UnreachableError
from capcalc.parisi.extrapolation import Outlook, remainder
from capcalc.parisi.first_order import Scan, first_order_test
from capcalc.parisi.minimiser import Descent, attempt, descend
from capcalc.parisi.path import Path
from capcalc.parisi.problem import Iterate, Problem
from capcalc.parisi.prospects import Prospects
from capcalc.parisi.resampling import resampled
from capcalc.parisi.starts import one_step_starts, replica_symmetric_starts
from capcalc.quadrature.resolution import FINE, FINEST, resolutions_for

MOST_STEPS = 80
_MOST_RUNGS = 60
_PRECISION = 1e-4  # of a descent, relative to the gain expected from it
_RIVAL_STEPS = 4  # up to here, a fixed number of steps is searched from several of the best shorter paths


class Goal(NamedTuple):
    """What a climb must find."""

    rsb: int | None = None  # the most steps allowed, or None for the limit
    tolerance: float = 1e-6
    floor: float = 0.0  # an absolute error that is always good enough
    shift: float = 0.0  # the tolerance is relative to the value plus this
    stop_below: float = -math.inf  # a value below this ends the climb at once
    stop_above: float = math.inf  # and so does knowing that the minimum is above this
    name_phase: bool = True

    def allowed(self, value: float) -> float:
        return max(self.tolerance * abs(value + self.shift), self.floor)

    def tightened(self, factor: float) -> "Goal":
        return self._replace(tolerance=factor * self.tolerance, floor=factor * self.floor)

    def has_room(self, steps: int) -> bool:
        return steps <= (MOST_STEPS if self.rsb is None else self.rsb)


@dataclass(frozen=True)
class Solution:
    value: float
    error: float
    best: Iterate  # the winning path, evaluated again on finer nodes: its value is an upper bound
    phase: str
    optimal: bool  # whether `value` is the minimum over all paths, as far as the first-order test can tell
    symmetric: Iterate | None  # the best RS path, unless the start was warm
    warm: tuple[Path, ...]  # points from which to solve a nearby problem


@dataclass
class _Rung:
    best: Iterate
    shortfall: float

    @property
    def value(self) -> float:
        return self.best.value

    @property
    def steps(self) -> int:
        return self.best.path.steps

    @cached_property
    def scan(self) -> Scan:
        return first_order_test(self.best)

    @cached_property
    def prospects(self) -> Prospects:
        return Prospects(self.scan)

    @cached_property
    def outlook(self) -> Outlook:
        return Outlook.of(self.prospects, self.value - self.shortfall)

    @property
    def is_scanned(self) -> bool:
        return "scan" in vars(self)

    @property
    def gain(self) -> float:
        return self.outlook.gain


def _distinct_best(descents: Iterable[Descent]) -> list[_Rung]:
    """By value, but of two that rounding cannot tell apart, the one with fewer steps."""
    rungs: list[_Rung] = []
    for best, shortfall in sorted(descents, key=lambda each: each.best.value + each.best.path.steps * each.best.noise):
        if not rungs or best.value - rungs[-1].value > 3 * (shortfall + best.noise):
            rungs.append(_Rung(best, shortfall))
    return rungs


class _Climb:
    def __init__(self, problem: Problem, goal: Goal) -> None:
        self.problem, self.goal = problem, goal
        self.resolution, self.finer = resolutions_for(goal.tolerance)
        self.history: list[_Rung] = []
        self.rivals: list[_Rung] = []

    def descents(self, starts: Iterable[Iterate | None], precision: float = 0.0) -> list[Descent]:
        found = []
        for start in starts:
            if start is not None:
                found.append(descend(start, precision, self.goal.stop_below))
                if found[-1].best.value < self.goal.stop_below:
                    break
        return found

    def evaluated(self, points: Iterable[Path]) -> list[Iterate]:
        found = []
        for point in points:
            if self.goal.has_room(point.steps):
                with suppress(UnreachableError):
                    found.append(self.problem.evaluate(self.problem.fitted(point), self.resolution))
        return found

    def polished(self, rung: _Rung) -> _Rung:
        return _Rung(*descend(rung.best, 0, self.goal.stop_below))

    def insertions(self, rung: _Rung) -> list[Indices]:
        """The sets of probes at which to try new levels."""
        scan, goal = rung.scan, self.goal
        candidates, room = rung.prospects.candidates, (MOST_STEPS if goal.rsb is None else goal.rsb) - rung.steps
        leaders = np.sort(np.unique(scan.regions[candidates], return_index=True)[1])
        if rung.steps == 0:
            # A level that would split both ways, and gain much, lies inside a continuous part.
            if len(leaders) == 1 and goal.has_room(_RIVAL_STEPS + 1) and rung.gain > 100 * goal.allowed(rung.value):
                return [candidates[:2]]
            return [candidates[[leader]] for leader in leaders[:3]]
        if goal.rsb is not None and (len(leaders) > 1 or (rung.steps < _RIVAL_STEPS and not self.problem.concave)):
            # With a fixed number of steps, the regions compete for each one.
            ranks = leaders[:3] if len(leaders) > 1 else range(min(len(candidates), 2))
            return [candidates[[rank]] for rank in ranks]
        gains = rung.prospects.gains[candidates]
        worthwhile = (gains > gains[0] / 20) | ((scan.levels_beside(candidates) <= 2) & (gains > gains[0] / 1000))
        return [candidates[worthwhile][:room]]

    def leap(self, rung: _Rung) -> Path | None:
        """The continuous parts resampled to the size that the goal needs, if they promise nearly all the gain."""
        scan, goal, point = rung.scan, self.goal, rung.best.point
        outlook, labels = rung.outlook, scan.regions[scan.real]
        candidates = rung.prospects.candidates
        gains = np.bincount(scan.regions[candidates], rung.prospects.gains[candidates], scan.regions[-1] + 1)
        parts = [
            label for label in np.unique(labels) if (labels == label).sum() > 2 and gains[label] > 0.02 * outlook.gain
        ]
        if outlook.mature < 0.9 * outlook.gain or (goal.rsb is not None and np.count_nonzero(gains) > 1):
            return None
        # The gain falls as the fourth power of the number of levels.
        spread = 5.0 if goal.rsb is not None else 0.9 if rung.steps < 3 else 0.45 if rung.steps < 6 else 0.12
        wanted = spread * outlook.gain / goal.allowed(rung.value)
        for label in parts[::-1]:
            members = (labels == label).nonzero()[0]
            growth = min(max((wanted * gains[label] / gains.max()) ** 0.25, 1.25), 3.0)
            room = (MOST_STEPS if goal.rsb is None else goal.rsb) - point.steps
            levels = min(math.ceil(growth * len(members)), len(members) + room)
            found = resampled(point, members[0], members[-1], levels, point.cold and label == scan.regions[-1])
            if found is None:
                return None
            point = found
        return self.problem.fitted(point) if parts else None

    def next_rung(self) -> _Rung | None:
        """The best path that more levels lead to, if it is lower than the present one."""
        current, goal = self.history[-1], self.goal
        found: list[Descent] = []
        if not self.rivals and len(current.prospects.candidates) and (point := self.leap(current)):
            expected = current.gain * ((current.steps + 1) / (point.steps + 1)) ** 4
            found = self.descents([attempt(current.best, point)], 2e-2 * expected)
            if found and found[0].best.value < current.value - 0.3 * (current.gain - expected):
                return _Rung(*found[0])
        for rung in [current, *self.rivals]:
            if len(rung.prospects.candidates) and goal.has_room(rung.steps + 1):
                chosen = self.insertions(rung)
                starts = (attempt(rung.best, rung.prospects.propose(probes)) for probes in chosen)
                found += self.descents(
                    starts, _PRECISION * min(rung.gain, 10 * goal.allowed(rung.value) if len(chosen) > 1 else math.inf)
                )
        if current.steps == 0 and not self.problem.concave and goal.rsb is not None:
            found += self.descents(one_step_starts(current.best), 0.01 * goal.allowed(current.value))
        margin = 0.1 * current.best.noise
        if len(current.prospects.candidates) and all(each.best.value > current.value - margin for each in found):
            found += self.descents([self.light_start(current)], _PRECISION * current.gain)
        rungs = [rung for rung in _distinct_best(found) if rung.value < current.value - margin]
        self.rivals = rungs[1:3] if goal.rsb is not None and rungs and rungs[0].steps < _RIVAL_STEPS else []
        return rungs[0] if rungs else None

    def light_start(self, rung: _Rung) -> Iterate | None:
        """A light enough level at the best probe alone is sure to start lower, though it has further to go."""
        for damping in (0.2, 0.02, 2e-3, 2e-4, 2e-5):
            start = attempt(rung.best, rung.prospects.propose(rung.prospects.candidates[:1], damping))
            if start and start.value < rung.value + rung.best.noise:
                return start
        return None

    def sharpen(self) -> bool:
        """A gain that no descent can collect may be noise, or lie below it. Look once more, on finer nodes."""
        if self.resolution == FINE or self.history[-1].scan.passed:
            return False
        self.resolution, self.finer, self.rivals = FINE, FINEST, []
        found = self.descents(self.evaluated([self.history[-1].best.point]))
        self.history[-1:] = _distinct_best(found) or self.history[-1:]
        return bool(found)

    def remainder(self) -> tuple[float, float]:
        """How far the headline lies below the present rung, and its error apart from quadrature."""
        rung = self.history[-1]
        if self.goal.rsb == rung.steps:
            return 0.0, 3 * rung.shortfall
        distance, error = remainder([each.outlook for each in self.history[-4:]])
        if self.goal.rsb is None:
            return distance + rung.shortfall, error + 3 * rung.shortfall
        return 0.0, distance + error + 3 * rung.shortfall

    def is_finished(self) -> bool:
        rung, goal = self.history[-1], self.goal
        if rung.value < goal.stop_below or not goal.has_room(rung.steps + 1):
            return True
        if rung.steps == 0 and not self.problem.concave and goal.rsb is not None:
            return False
        distance, error = self.remainder()
        # Nothing bounds what a region with no level yet can gain.
        if rung.value - 2 * (distance + error) > goal.stop_above and not rung.outlook.new:
            return True
        return error <= 0.9 * goal.allowed(rung.value) and not (goal.name_phase and self.phase() == "unresolved")

    def phase(self) -> str:
        rung = self.history[-1]
        scan, path = rung.scan, rung.best.path
        if scan.passed:
            if path.steps == 0:
                return "annealed" if not path.cold and path.times[0] < 1e-12 and self.is_annealed() else "RS"
            return "one-step" if path.steps == 1 else "multi-step"
        # One level may split just once. A continuous part shows as neighbouring levels that would all split.
        if path.steps == 0 or scan.unstable_levels < 2:
            return "unresolved"
        if scan.is_connected:
            return "full-RSB"
        # A gap between levels means something only if a descent could have placed them.
        return "mixed" if rung.gain > rung.best.noise or path.steps > 1 else "unresolved"

    def is_annealed(self) -> bool:
        """At overlap 0 the value is the annealed one, unless the disorder of the marks is averaged outside the log."""
        return len(self.problem.marks) == 1

    def run(self, warm: Sequence[Path], seeds: Sequence[Path]) -> Solution:
        goal = self.goal
        starts = self.evaluated(warm[:1])
        rungs = _distinct_best(self.descents(starts or replica_symmetric_starts(self.problem, self.resolution)))
        symmetric = None if starts else rungs[0].best
        self.history.append(
            _distinct_best([Descent(rungs[0].best, rungs[0].shortfall), *self.descents(self.evaluated(seeds))])[0]
        )
        try:
            while len(self.history) < _MOST_RUNGS and not self.is_finished():
                if (rung := self.next_rung()) is None:
                    if not self.sharpen():
                        break
                    continue
                self.history.append(rung)
                # Newton's last steps are cheap, and a path that may be the answer should be exact.
                if rung.value >= goal.stop_below and (rung.steps == goal.rsb or not rung.scan.failing.any()):
                    self.history[-1] = self.polished(rung) if rung.shortfall > 1e-3 * rung.best.noise else rung
        except (ExhaustedError, UnreachableError):
            if not self.history[-1].is_scanned:
                self.history.pop()
            if len(self.history) < 2:
                raise
            with self.problem.budget.overdrawn():
                return self.solution(symmetric)
        return self.solution(symmetric)

    def solution(self, symmetric: Iterate | None) -> Solution:
        rung, goal = self.history[-1], self.goal
        warm = tuple(each.best.point for each in self.history[-2:])
        if rung.value < goal.stop_below:
            return Solution(rung.value, math.inf, rung.best, "unresolved", False, symmetric, warm)
        distance, error = self.remainder()
        if error > max(0.5 * distance, goal.allowed(rung.value)):  # a wild extrapolation is worse than none
            distance, error = 0.0, distance + error
        coarse, fine = rung.best, self.problem.evaluate(rung.best.point, self.finer)
        if abs(fine.value - coarse.value) > 0.05 * goal.allowed(fine.value) and self.finer != FINEST:
            coarse, fine = fine, self.problem.evaluate(rung.best.point, FINEST)
        error += abs(fine.value - coarse.value) + fine.noise
        phase = self.phase() if goal.name_phase else "unresolved"
        optimal = goal.rsb is None or (goal.name_phase and rung.scan.passed)
        return Solution(float(fine.value - distance), float(error), fine, phase, optimal, symmetric, warm)


def climb(problem: Problem, goal: Goal, warm: Sequence[Path] = (), seeds: Sequence[Path] = ()) -> Solution:
    """Minimise over paths. `warm`, from a nearby problem's solution, replaces the RS start; `seeds` compete with it."""
    return _Climb(problem, goal).run(warm, seeds)
