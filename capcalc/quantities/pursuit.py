"""Projection pursuit: the best mean score of one projection of Gaussian data, with or without labels."""

import math
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from capcalc.arrays import Array
from capcalc.commands import Case
from capcalc.parisi.averaging import ORDERS, climb_averaged
from capcalc.parisi.ladder import Goal
from capcalc.parisi.outer import Landscape, Point
from capcalc.parisi.problem import Mark, Problem
from capcalc.parisi.recursion import Start
from capcalc.potentials import regularity
from capcalc.potentials.expression import Expression, Formula, Values, signature
from capcalc.potentials.formulas import combination
from capcalc.potentials.teacher import Teacher, gaussian_samples, projected
from capcalc.quantities.capacity import with_load
from capcalc.quantities.ground_state import SATISFIABLE, highest_total, is_bounded_and_continuous
from capcalc.quantities.report import build, command, goal_of, guarantee
from capcalc.results import Pursuit

_STEEPEST = math.pi / 2 - 0.003  # the search is over the angle asin |r|; past this, the formula at |r| = 1 takes over


@command
def pursuit(
    score: Formula,
    *,
    alpha: float,
    teacher: Formula | None = None,
    rsb: int | str = "full",
    tol: float = 1e-6,
    show: str | None = None,
) -> Pursuit:
    """lim max over unit w of (1/n) Σ score(w·X_i), with α = n/d.

    A `teacher` gives each sample a label y, from g (or g1 and g2) and a standard normal noise. Then `r` is the best
    overlap of w with the teacher: in two dimensions its length, with the components in `r1` and `r2`.
    """
    case = with_load(Case("pursuit", locals()))
    goal = goal_of(case, 1 / case.alpha)
    if case.teacher is not None:
        return _Supervised(case).result(goal)
    reward = combination([(1.0, Expression(case.score, "score", ["x"]))])
    found, proved = highest_total("spherical", reward, case.alpha, goal), is_bounded_and_continuous(reward)
    fields: dict[str, Any] = {"maximum": found.value / case.alpha, "error": found.error / case.alpha}
    fields["guarantee"] = "upper-bound" if not found.optimal else "theorem" if proved else "prediction"
    if found.solution is None:
        fields |= {"phase": "satisfiable", "message": SATISFIABLE}
    return build(Pursuit, case, found.solution, **fields)


class _Supervised:
    def __init__(self, case: Case) -> None:
        self.case, self.teacher = case, Teacher(case.teacher)
        self.score = Expression(case.score, "score", ["x", "y"])
        self.labels = cache(self.teacher.labels)
        self.potential = cache(lambda label: combination([(1.0, self.score)], {"y": label}))

    @staticmethod
    def overlap(angles: Array) -> Array:
        return angles * np.sinc(np.linalg.norm(angles) / math.pi)

    @staticmethod
    def inside(angles: Array) -> Array:
        return angles * min(1, _STEEPEST / (float(np.linalg.norm(angles)) + 1e-300))

    def problem(self, angles: Array, order: int) -> Problem:
        overlap = self.overlap(angles)
        time = float(overlap @ overlap)
        width = max(min(1.5, 3 * math.sqrt(1 - time)) * (6 / order) ** 0.5, 0.02)
        marks = tuple(
            Mark(label.probability, self.potential(label.value), Start(*projected(label, overlap, width), time))
            for label in self.labels(order)
        )
        return Problem("spherical", marks, self.case.alpha, cold=True)

    def aligned(self, direction: Array) -> tuple[float, float]:
        """E score(label, r·G) at |r| = 1, and its error."""

        def scored(values: Values) -> tuple[Array, Array]:
            label, code = self.teacher.label(values)
            x = sum(part * values[name] for part, name in zip(direction, self.teacher.directions, strict=True))
            found, switches = self.score.with_switches({"x": x, "y": label}, sharp=True)
            return found, code + math.e * signature(switches, found.shape)

        names = self.teacher.names
        rules = (gaussian_samples(scored, names, fineness) for fineness in ((8, 11) if len(names) > 2 else (16, 24)))
        coarse, fine = (float((rule.weights * rule.values)[rule.weights > 0].sum()) for rule in rules)
        return fine, abs(fine - coarse) + 1e-12 * abs(fine)

    def grid(self) -> tuple[list[Array], float]:
        """Angles that cover the ball of overlaps, and the distance within which two of them are neighbours."""
        if len(self.teacher.directions) == 1:
            return [np.array([angle]) for angle in (0, 0.35, 0.7, 1.05, 1.4, -1.4, -1.05, -0.7, -0.35)], 0.4
        rings = [(0.0, 1), (0.65, 6), (1.3, 12)]
        turns = [(radius, 2 * math.pi * (index + 0.1) / count) for radius, count in rings for index in range(count)]
        return [radius * np.array([math.cos(turn), math.sin(turn)]) for radius, turn in turns], 0.8

    def landscape(self, order: int, goal: Goal) -> Landscape:
        return Landscape(lambda angles: self.problem(angles, order), lambda _: 0.0, 1.0, goal)

    def result(self, goal: Goal) -> Pursuit:
        case, alpha = self.case, self.case.alpha
        order = ORDERS[2 if self.teacher.is_discrete else 1]
        summits = [
            regularity.summit(self.potential(label.value), 0.1 * goal.floor / alpha) for label in self.labels(order)
        ]
        ceiling = sum(
            label.probability * (top[0] if top else math.inf)
            for label, top in zip(self.labels(order), summits, strict=True)
        )
        proved = all(is_bounded_and_continuous(self.potential(label.value)) for label in self.labels(order))
        proved = proved and self.is_bounded_in_label()

        def reaches_ceiling(point: Point) -> bool:
            return point.value >= alpha * ceiling - 0.5 * goal.allowed(point.value)

        search = self.landscape(order, goal)
        peaks = search.peaks(*self.grid())
        rough = self.landscape(order, goal._replace(tolerance=max(goal.tolerance, 1e-4), floor=max(goal.floor, 1e-7)))
        if len(peaks) > 1 and peaks[1].value > peaks[0].value - 0.1 * abs(peaks[0].value):
            peaks = [rough.ascend(peak, 0.2, reaches_ceiling, self.inside) for peak in peaks]
        # Of two mirror images the positive one is reported.
        best = max(peaks, key=lambda peak: peak.value + 1e-3 * abs(peak.value) * 1e-1 * np.sign(peak.parameters[0]))
        for _ in range(3):  # the rule for the labels is chosen at the best overlap, which then may move a little
            solution, checked = climb_averaged(
                lambda order, at=best.parameters: self.problem(at, order),
                goal._replace(tolerance=30 * goal.tolerance, floor=30 * goal.floor, name_phase=False),
            )  # type: ignore[misc]
            order = ORDERS[ORDERS.index(checked) - 1]
            search = self.landscape(order, goal._replace(tolerance=0.5 * goal.tolerance, floor=0.5 * goal.floor))
            start, best = best, search.ascend(search.rough(best.parameters), 0.1, reaches_ceiling, self.inside)
            if np.linalg.norm(best.parameters - start.parameters) < 0.2:
                break
        solution, _ = climb_averaged(
            lambda order: self.problem(best.parameters, order),
            goal._replace(tolerance=0.8 * goal.tolerance, floor=0.8 * goal.floor),
        )
        solution = replace(
            solution, error=solution.error + best.error - best.solution.error + 0.01 * abs(solution.value - best.value)
        )
        overlap, value, error = self.overlap(best.parameters), solution.value / alpha, solution.error / alpha
        fields: dict[str, Any] = {"guarantee": guarantee(proved, solution)}
        if np.linalg.norm(best.parameters) > _STEEPEST - 0.1:
            direction = overlap / np.linalg.norm(overlap)
            edge, edge_error = self.aligned(direction)
            if edge >= value - error:
                fields = {
                    "guarantee": "theorem" if proved else "prediction",
                    "phase": "RS",
                    "steps": 0,
                    "q_min": 1.0,
                    "q_max": 1.0,
                }
                return self._built(
                    None,
                    direction,
                    edge,
                    edge_error + (max(value - edge, 0) if value - edge < error else 0) * (edge < ceiling),
                    fields,
                )
        if reaches_ceiling(best) and self.teacher.is_discrete:
            fields = {
                "guarantee": "theorem" if proved else "prediction",
                "phase": "satisfiable",
                "message": SATISFIABLE + ", for a range of r",
            }
            return self._built(None, overlap, ceiling, abs(ceiling - value), fields)
        return self._built(solution, overlap, value, error, fields)

    def is_bounded_in_label(self) -> bool:
        """Whether the score stays bounded over the labels that the teacher can give."""
        x = np.linspace(-20, 20, 81)[:, None]
        draws = np.random.default_rng(0).standard_normal((len(self.teacher.names), 200))
        labels = (
            self.teacher.label(dict(zip(self.teacher.names, spread * draws, strict=True)))[0] for spread in (10, 30)
        )
        near, far = (np.abs(self.score({"x": x, "y": label})).max() for label in labels)
        return bool(far <= 1.02 * near)

    def _built(self, solution: Any, overlap: Array, value: float, error: float, fields: dict[str, Any]) -> Pursuit:
        components = dict(zip(self.teacher.directions, overlap.tolist(), strict=True))
        if "g" not in components:
            fields |= {"r1": components.get("g1", 0.0), "r2": components.get("g2", 0.0)}
        length = components.get("g", float(np.linalg.norm(overlap)))
        return build(Pursuit, self.case, solution, maximum=value, error=error, r=length, **fields)
