"""A variational problem: a spin cost and a channel, and how the two combine."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from capcalc.arrays import Array
from capcalc.errors import ExhaustedError, UnreachableError
from capcalc.parisi.expansion import Expansion
from capcalc.parisi.path import Path
from capcalc.parisi.recursion import ORIGIN, Outcome, Start, Walk, run
from capcalc.parisi.spins import COSTS, Cost
from capcalc.potentials.base import Potential
from capcalc.potentials.envelope import hopf_lax
from capcalc.potentials.terminal import Terminal
from capcalc.quadrature.panels import Symmetry
from capcalc.quadrature.resolution import Resolution

_LEAST_SCALE = 0.03  # A can be 0 at finite temperature, and is then no measure of the accuracy needed
_LAYER_OVERHEAD = 20_000  # what a layer costs whatever its size, in kernel entries


class Mark(NamedTuple):
    """One value of a random channel: its probability, its potential and where its walk starts."""

    probability: float
    potential: Potential
    start: Start = ORIGIN


def single(potential: Potential) -> tuple[Mark, ...]:
    """The marks of a channel that is not random."""
    return (Mark(1.0, potential),)


@dataclass
class Budget:
    """A limit on work, counted in kernel entries so that it does not depend on the machine."""

    limit: float = 2e9
    spent: int = 0
    layers: int = 0

    @contextmanager
    def overdrawn(self) -> Iterator[None]:
        """No limit inside the block, so that what was reached can be reported."""
        limit, self.limit = self.limit, math.inf
        try:
            yield
        finally:
            self.limit = limit

    def spend(self, work: int, layers: int) -> None:
        self.spent += work + _LAYER_OVERHEAD * layers
        self.layers += layers
        if self.spent > self.limit:
            raise ExhaustedError("work")


@dataclass(frozen=True)
class Problem:
    """Minimise offset + A + α Φ + (field²/2) ∫γ or, with no α, the ratio (offset + A) / (−Φ)."""

    spins: str
    marks: tuple[Mark, ...]
    alpha: float | None
    cold: bool = False
    offset: float = 0.0
    field_squared: float = 0.0
    load: float = 1.0  # with no α: a guess at the ratio, which says how small a Φ must be resolved
    budget: Budget = field(default_factory=Budget, compare=False)

    @property
    def start_time(self) -> float:
        return self.marks[0].start.time

    @property
    def concave(self) -> bool:
        return all(mark.potential.concave for mark in self.marks)

    @property
    def scale_free(self) -> bool:
        """Whether c scales out, as it does for a hard wall at zero temperature. It is then held at 1."""
        return self.cold and self.marks[0].potential.hard

    @cached_property
    def _envelopes(self) -> dict[tuple[int, float], Terminal]:
        return {}

    def terminal(self, potential: Potential, path: Path, resolution: Resolution) -> Terminal:
        if path.tail == 0:
            return potential.unsmoothed(float(path.variances[-1]), float(path.tilts[-1]), resolution)
        if not path.cold:
            return potential.smoothed(path.tail, resolution)
        if not self.scale_free:
            return hopf_lax(potential, path.tail, float(path.tilts[-1]))
        key = id(potential), path.tail
        if key not in self._envelopes:
            self._envelopes[key] = hopf_lax(potential, path.tail)
        return self._envelopes[key]

    def channel(self, path: Path, resolution: Resolution, scale: float, folded: bool = True) -> list[Outcome]:
        """The recursion of each mark. If `folded`, an even or periodic one is run on half the line or one period."""
        outcomes = []
        for probability, potential, start in self.marks:
            own = resolution.for_rare_events(potential.rarity)
            drift = potential.drift(path.freedom, own.reach)
            symmetry = potential.symmetry if folded and start is ORIGIN else Symmetry()
            walk = Walk(self.terminal(potential, path, own), symmetry, drift, start)
            outcomes.append(run(walk, path, own, scale * min(1 / (probability * len(self.marks)), 1e4)))
            self.budget.spend(outcomes[-1].work, path.steps + 1)
        return outcomes

    def phi(self, path: Path, resolution: Resolution, scale: float) -> float:
        """Φ, or f, alone."""
        outcomes = self.channel(path, resolution, scale)
        return float(
            sum(mark.probability * each.expansion.value for mark, each in zip(self.marks, outcomes, strict=True))
        )

    def value_at(self, other: "Iterate") -> float:
        """This problem's value on the path of a nearby problem."""
        return self.evaluate(self.fitted(other.point), other.resolution).value

    def fitted(self, point: Path) -> Path:
        """A nearby problem's point, stretched to begin at this one's start time, and with c = 1 if that is held."""
        if self.scale_free:
            return Path(point.lengths, point.weights / point.tail, 1.0)
        if self.spins == "ising" or not self.cold:
            return point
        stretch = (1 - self.start_time) / point.lengths.sum()
        return replace(point, lengths=point.lengths * stretch)

    def evaluate(self, point: Path, resolution: Resolution) -> "Iterate":
        """Raise UnreachableError where the objective is infinite, or beyond the arithmetic."""
        try:
            with np.errstate(over="raise", invalid="raise", divide="raise"):
                return Iterate(self, point, resolution)
        except (FloatingPointError, OverflowError, ZeroDivisionError):
            raise UnreachableError("the functional overflows on this path") from None


class Iterate:
    """The objective at one point, with its derivatives."""

    def __init__(self, problem: Problem, point: Path, resolution: Resolution) -> None:
        self.problem, self.resolution = problem, resolution
        self.cost: Cost = COSTS[problem.spins](point, resolution)
        self.point = self.cost.point
        problem.budget.spend(self.cost.work, (point.steps + 1) * (self.cost.work > 0))
        self.path = path = self.cost.path
        spin_side = problem.offset + self.cost.value
        self.scale = scale = max(abs(spin_side), 0 if path.cold else _LEAST_SCALE) / (problem.alpha or problem.load)
        self.outcomes = problem.channel(path, resolution, scale)
        self.channel = Expansion.of_area(path, 0.0)
        for mark, outcome in zip(problem.marks, self.outcomes, strict=True):
            self.channel = self.channel.plus(outcome.expansion, mark.probability)
        if problem.alpha is None and not (self.channel.value < 0 < spin_side):
            raise UnreachableError("the ratio is not positive on this path")
        self.alpha = problem.alpha or spin_side / -self.channel.value
        self.rest = Expansion.of_area(path, problem.field_squared / 2).plus(self.channel, self.alpha)
        # The objective is total/divisor, plus a constant. Its derivatives are those of `total`, over the divisor.
        total = spin_side + self.rest.value
        if problem.alpha is None:
            self.value, self.divisor = self.alpha, -self.channel.value
        elif problem.scale_free:  # 1 + α f/A has the sign of the objective, and a minimum where that has none
            self.value, self.divisor = total / spin_side, spin_side**2 / -self.rest.value
            self.rest = Expansion.of_area(path, 0.0).plus(self.channel, spin_side / -self.channel.value)
        else:
            self.value, self.divisor = total, 1.0
        magnitude = abs(problem.offset) + abs(self.cost.value) + abs(self.alpha * self.channel.value)
        self.noise = resolution.noise * max(0.5 * magnitude, 0 if path.cold else _LEAST_SCALE) / self.divisor
        if not math.isfinite(self.value):
            raise UnreachableError("the functional is infinite on this path")

    @property
    def replicon(self) -> Array:
        """At each level, α E U″² over its critical value, less 1. Where it is positive, the level would split."""
        return (self.rest.force_rate / -self.cost.force_rate - 1)[: len(self.path.weights)]

    @cached_property
    def raw_gradient(self) -> Array:
        return (self.cost.gradient + self.rest.gradient(self.path)) / self.divisor

    @cached_property
    def derivatives(self) -> tuple[Array, Array]:
        """The gradient and Hessian in the local coordinates of `cost.chart`."""
        hessian = self.rest.raw_hessian(self.path)
        if self.problem.alpha is None or self.problem.scale_free:  # the quotient rule
            shrinkage = (
                self.channel.gradient(self.path) / -self.channel.value
                if self.problem.alpha is None
                else -self.cost.gradient / self.cost.value
            )
            cross = np.outer(self.raw_gradient * self.divisor, shrinkage)
            hessian = hessian + cross + cross.T
        gradient, hessian = self.cost.pull_back(self.raw_gradient * self.divisor, hessian)
        if self.problem.scale_free:
            held = self.path.steps
            gradient[held] = hessian[held] = hessian[:, held] = 0
        return gradient / self.divisor, hessian / self.divisor
