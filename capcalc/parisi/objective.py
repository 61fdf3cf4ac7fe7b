"""A model as the solver evaluates it: with a rule for its disorder, and a budget of work."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from capcalc.basics.errors import ExhaustedError, UnreachableError
from capcalc.basics.overlap_path import OverlapPath
from capcalc.channels.base import Mark, Rule
from capcalc.numerics.arrays import TINY, Array
from capcalc.parisi.functional.path import Path
from capcalc.parisi.functional.recursion import Outcome, recurse
from capcalc.parisi.functional.walk import Walk
from capcalc.parisi.model import Model
from capcalc.parisi.priors.base import Cost
from capcalc.potentials.start import ORIGIN
from capcalc.quadrature.panels import Symmetry
from capcalc.quadrature.resolution import Resolution

_LAYER_OVERHEAD = 20_000  # what a layer costs whatever its size, in kernel entries
_FARTHER = 1.05
_LOOSEST = 1e4  # how much less exact than the whole channel a rare mark may be


@dataclass
class Budget:
    """A limit on work, counted in kernel entries so that it does not depend on the machine."""

    limit: float = 2e9
    spent: int = 0
    layers: int = 0

    def spend(self, work: int, layers: int) -> None:
        self.spent += work + _LAYER_OVERHEAD * layers
        self.layers += layers
        if self.spent > self.limit:
            raise ExhaustedError("work")


class Objective:
    def __init__(self, model: Model, rule: Rule | None = None, budget: Budget | None = None) -> None:
        self.model, self.budget = model, budget or Budget()
        self.rule = model.channel.first_rule if rule is None else rule
        self.marks = model.channel.marks(self.rule)
        self.cost_type = model.prior.cost_at(model.temperature)
        self.start_time = self.marks[0].start.time
        self.is_concave = model.prior.correlation.is_linear and all(mark.potential.concave for mark in self.marks)
        # On the sphere, half-spaces that miss 0 ask the same as they do of the ball, which is a convex problem.
        self.is_convex = (
            self.is_concave
            and not model.prior.is_discrete
            and all(
                mark.potential.hard and mark.potential.points_outward and mark.start is ORIGIN for mark in self.marks
            )
        )
        self.is_scale_free = model.temperature.scales_out(self.marks[0].potential)

    def unlimited(self) -> "Objective":
        return Objective(self.model, self.rule, Budget(math.inf))

    def walk(self, mark: Mark, path: Path, resolution: Resolution, folded: bool = True) -> Walk:
        """If `folded`, an even or periodic potential is held on half the line or on one period."""
        potential, start = mark.potential, mark.start
        drift = needed = potential.drift(path.freedom, resolution.reach)
        far_drift: tuple[float, float] = (0, 0)
        if path.steps and potential.steepens:
            spread = (resolution.reach + 1) * float(np.sqrt(path.variances).sum()) + max(map(abs, start.span))
            left, right = potential.drift(path.freedom, spread)
            far_drift = left * (left < _FARTHER * drift[0]), right * (right > _FARTHER * drift[1])
            needed = left - spread, right + spread
        potential = potential.covering(needed)
        if path.tail == 0:
            terminal = potential.unsmoothed(float(path.variances[-1]), float(path.tilts[-1]), resolution)
        else:
            terminal = self.model.temperature.top(potential, path, resolution)
        symmetry = potential.symmetry if folded and start is ORIGIN else Symmetry()
        return Walk(terminal, symmetry, drift, start, far_drift, potential.walls, potential.plateaus)

    def recursion(self, mark: Mark, path: Path, resolution: Resolution, scale: float, folded: bool = True) -> Outcome:
        own = resolution.for_rare_events(mark.potential.rarity)
        scale *= min(1 / (mark.probability * len(self.marks)), _LOOSEST)
        outcome = recurse(self.walk(mark, path, own, folded), path, own, scale)
        self.budget.spend(outcome.work, path.steps + 1)
        return outcome

    def phi(self, marks: Iterable[Mark], at: "Iterate") -> float:
        """The share of some marks in Φ, on the path of an iterate."""
        shares = (
            mark.probability
            * self.recursion(mark, at.channel_path, at.resolution.without_hessian, at.scale).expansion.value
            for mark in marks
        )
        return float(sum(shares))

    def value_at(self, other: "Iterate") -> float:
        """The value on the path of a nearby model."""
        return self.evaluate(self.fitted(other.point), other.resolution.without_hessian).value

    def fitted(self, point: Path) -> Path:
        """A nearby model's point, made to begin at this one's start time, and with c = 1 if that is held."""
        point = self.cost_type.begun_at(point, self.start_time)
        if self.is_scale_free:
            return point.with_unknowns(point.lengths, point.weights / point.tail, np.ones(1))
        return point

    def evaluate(self, point: Path, resolution: Resolution) -> "Iterate":
        """Raise UnreachableError where the objective is infinite, or beyond the arithmetic."""
        try:
            with np.errstate(over="raise", invalid="raise", divide="raise"):
                return Iterate(self, self.cost_type(point, resolution), resolution)
        except (FloatingPointError, OverflowError, ZeroDivisionError):
            raise UnreachableError("the functional overflows on this path") from None

    def attempt(self, point: Path, resolution: Resolution) -> "Iterate | None":
        try:
            return self.evaluate(point, resolution)
        except UnreachableError:
            return None


class Iterate:
    """The objective at one point, with its derivatives."""

    def __init__(self, objective: Objective, cost: Cost, resolution: Resolution) -> None:
        self.objective, self.cost, self.resolution = objective, cost, resolution
        self.point, self.path = cost.point, cost.path
        path, combination, least = cost.path, objective.model.combination, objective.model.temperature.least_scale
        objective.budget.spend(cost.work, (path.steps + 1) * (cost.work > 0))
        self.spin_side = combination.offset + cost.value
        self.scale = max(abs(self.spin_side), least) / combination.load
        correlation = objective.model.prior.correlation
        self.channel_path, channel = correlation.seen(path), None
        for mark in objective.marks:
            own = objective.recursion(mark, self.channel_path, resolution, self.scale).expansion
            channel = channel.plus(own, mark.probability) if channel else own.times(mark.probability)
        assert channel is not None
        self.channel = correlation.pulled_back(channel, path)
        self.value, self.multiplier, self.divisor = combination.combined(
            self.spin_side, self.channel.value, path.freedom
        )
        self.rest = self.channel.times(self.multiplier).with_area(path, combination.field**2 / 2)  # all but A
        magnitude = abs(combination.offset) + abs(cost.value) + abs(self.multiplier * self.channel.value)
        self.noise = resolution.noise * max(magnitude / 2, least) / self.divisor
        if not math.isfinite(self.value):
            raise UnreachableError("the functional is infinite on this path")

    def moved_to(self, point: Path) -> "Iterate | None":
        """The same objective at another point, or None if that is out of reach."""
        return self.objective.attempt(point, self.resolution)

    @property
    def public_path(self) -> OverlapPath:
        return self.cost.public_path(self.objective.start_time)

    @property
    def replicon(self) -> Array:
        """At each level, α E U″² over its critical value, less 1. Where it is positive, the level would split."""
        return (self.rest.force_rate / -self.cost.force_rate - 1)[: len(self.path.weights)]

    @property
    def strongest_force(self) -> float:
        """A bound on the force of all the terms but A, at any overlap."""
        model, square = self.objective.model, 0.0
        for probability, potential, _ in self.objective.marks:
            if potential.steepest < math.inf:  # as far as the walk goes
                potential = potential.covering(potential.drift(self.channel_path.freedom, self.resolution.reach))
            square += probability * potential.steepest**2
        return model.combination.field**2 + self.multiplier * model.prior.correlation.top_slope * (square + TINY)

    @cached_property
    def raw_gradient(self) -> Array:
        return (self.cost.gradient + self.rest.gradient(self.path)) / self.divisor

    @cached_property
    def derivatives(self) -> tuple[Array, Array]:
        """The gradient and Hessian in the cost's local coordinates."""
        gradient, hessian = self.raw_gradient * self.divisor, self.rest.raw_hessian(self.path)
        change = self.objective.model.combination.divisor_change(
            (self.spin_side, self.cost.gradient), (self.channel.value, self.channel.gradient(self.path))
        )
        if change is not None:
            cross = gradient[:, None] * change
            hessian = hessian + cross + cross.T
        gradient, hessian = self.cost.pull_back(gradient, hessian)
        if self.objective.is_scale_free:
            held = self.path.steps
            gradient[held] = hessian[held] = hessian[:, held] = 0
        return gradient / self.divisor, hessian / self.divisor
