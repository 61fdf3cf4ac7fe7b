"""Projection pursuit with labels: the search over the overlap r with the teacher. Its parameter is atanh r."""

import math
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from capcalc.arrays import Array
from capcalc.case import Case
from capcalc.parisi.averaging import ORDERS, climb_averaged
from capcalc.parisi.ladder import Goal, climb
from capcalc.parisi.outer import MOST_WORK, Landscape, Point
from capcalc.parisi.problem import Budget, Mark, Problem
from capcalc.parisi.recursion import Start
from capcalc.potentials import regularity
from capcalc.potentials.expression import Expression, Values, signature
from capcalc.potentials.formulas import combination
from capcalc.potentials.teacher import Teacher, gaussian_samples, projected
from capcalc.quantities.ground_state import SATISFIABLE, Maximum, is_bounded_and_continuous

_STEEPEST = 9.0  # 1 − r² is 6e-8 here, and past it the formula at |r| = 1 takes over
_ALIGNED = {"phase": "RS", "message": "", "steps": 0, "q_min": 1.0, "q_max": 1.0}


def _overlap(parameters: Array) -> Array:
    length = float(np.linalg.norm(parameters)) + 1e-300
    return parameters * math.tanh(length) / length


def _inside(parameters: Array) -> Array:
    return parameters * min(1, _STEEPEST / (float(np.linalg.norm(parameters)) + 1e-300))


def _mirrors(peak: Point, other: Point) -> bool:
    """Whether `peak` is the negative one of two mirror images, of which only the positive one is reported."""
    is_opposite = peak.parameters[0] < 0 and np.allclose(peak.parameters, -other.parameters)
    return is_opposite and math.isclose(peak.value, other.value, rel_tol=1e-7)


class Supervised:
    def __init__(self, case: Case, goal: Goal) -> None:
        self.alpha, self.goal, self.teacher = case.alpha, goal, Teacher(case.teacher)
        self.score, self.budget = Expression(case.score, "score", ["x", "y"]), Budget(MOST_WORK)
        near, far = (partial(self._scores, spread=spread) for spread in (10, 30))
        regularity.require_bounded_growth(near, far, "score")
        self.labels = cache(self.teacher.labels)
        self.potential = cache(lambda label: combination([(1.0, self.score)], {"y": label}, cold=True))
        self.first_order = ORDERS[2 if self.teacher.is_discrete else 1]
        if self.teacher.can_condition:
            self._choose_rule()

    def _choose_rule(self) -> None:
        """Interpolating in the label suits a smooth score, and conditioning on it a sharp one. Both are tried."""
        parameters = np.full(len(self.teacher.directions), 2 / math.sqrt(len(self.teacher.directions)))
        at = climb(self._problem(parameters, ORDERS[0]), self.goal._replace(rsb=0, name_phase=False)).best
        rules, doubts = (self.labels, cache(self.teacher.conditioned_labels)), []
        for self.labels in rules:
            if sum(label.probability for label in self.labels(ORDERS[0])) < 0.999:  # the noise is too slight to mesh
                break
            doubts.append(np.ptp([self._problem(parameters, order).value_at(at) for order in ORDERS[2:5]]))
            if doubts[-1] < 0.01 * self.goal.allowed(at.value):
                return
        self.labels = rules[np.argmin(doubts)]

    def highest_total(self) -> tuple[Maximum, dict[str, Any]]:
        """The maximum of (1/d) Σ score, and the fields of a result that say where it lies."""
        for direction in np.array([[1.0], [-1.0]]) if len(self.teacher.names) == 1 else ():
            edge, edge_error = self._aligned(direction)
            if abs(edge - self._ceiling) <= 0.1 * self.goal.allowed(edge):  # the teacher itself scores perfectly
                error = edge_error + abs(edge - self._ceiling)
                return Maximum(edge, error, None, True), self._components(direction) | _ALIGNED
        best = self._refined(self._best_peak())
        solution, _ = climb_averaged(partial(self._problem, best.parameters), self.goal.tightened(0.8))
        value, overlap = solution.value, _overlap(best.parameters)
        error = solution.error + best.error - best.solution.error + 0.01 * abs(value - best.value)
        error += 3e-10 * abs(value)  # a margin for error that the rules share, so that their difference hides it
        if np.linalg.norm(best.parameters) > _STEEPEST - 4:
            direction = overlap / np.linalg.norm(overlap)
            edge, edge_error = self._aligned(direction)
            if np.linalg.norm(best.parameters) > _STEEPEST - 0.01:
                # The value is concave in √(1 − r²) here, so its tangent bounds what lies between this r and 1.
                rise = float(self._landscape(self.first_order, self.goal).gradient(best) @ direction)
                error += max(value + rise - max(value, edge), 0)
            if edge >= value:
                edge_error += max(value + error - edge, 0) * (edge < self._ceiling)
                return Maximum(edge, edge_error, None, True), self._components(direction) | _ALIGNED
        if self._reaches_ceiling(best) and self.teacher.is_discrete:
            fields = self._components(overlap) | {"message": SATISFIABLE + ", for a range of r"}
            return Maximum(self._ceiling, abs(self._ceiling - value), None, True), fields
        return Maximum(value, error, solution, solution.optimal), self._components(overlap)

    def is_proved(self) -> bool:
        """Whether the score is continuous, and bounded over all the labels that the teacher can give."""
        if not all(is_bounded_and_continuous(self.potential(label.value)) for label in self.labels(self.first_order)):
            return False
        near, far = (np.abs(self._scores(np.linspace(-20, 20, 81), spread)).max() for spread in (10, 30))
        return bool(far <= 1.02 * near)

    def _scores(self, x: Array, spread: float) -> Array:
        """At each x, for a sample of the labels that the teacher gives when its Gaussians have this spread."""
        draws = spread * np.random.default_rng(0).standard_normal((len(self.teacher.names), 200, 1))
        return self.score({"x": x, "y": self.teacher.label(dict(zip(self.teacher.names, draws, strict=True)))[0]})

    def _problem(self, parameters: Array, order: int) -> Problem:
        overlap = _overlap(parameters)
        time = float(overlap @ overlap)
        width = max(min(1.5, 3 * math.sqrt(1 - time)) * (6 / order) ** 0.5, 0.02)
        marks = tuple(
            Mark(label.probability, self.potential(label.value), Start(*projected(label, overlap, width), time))
            for label in self.labels(order)
        )
        return Problem("spherical", marks, self.alpha, cold=True, budget=self.budget)

    def _landscape(self, order: int, goal: Goal) -> Landscape:
        return Landscape(partial(self._problem, order=order), lambda _: 0.0, 1.0, goal)

    @cached_property
    def _ceiling(self) -> float:
        """The total if every sample had its best score."""
        total = 0.0
        for label in self.labels(self.first_order):
            summit = regularity.summit(self.potential(label.value), 0.1 * self.goal.floor / self.alpha)
            total += label.probability * (summit[0] if summit else math.inf)
        return self.alpha * total

    def _reaches_ceiling(self, point: Point) -> bool:
        return point.value >= self._ceiling - 0.5 * self.goal.allowed(point.value)

    def _grid(self) -> tuple[list[Array], float]:
        """Parameters that cover the ball of overlaps, and the distance within which two of them are neighbours."""
        if len(self.teacher.directions) == 1:
            return [np.array([each]) for each in 0.55 * np.array([0, 1, 2, 3, 4, -4, -3, -2, -1])], 0.6
        rings = [(0.0, 1), (0.75, 6), (1.6, 12)]
        turns = [(radius, 2 * math.pi * (index + 0.1) / count) for radius, count in rings for index in range(count)]
        return [radius * np.array([math.cos(turn), math.sin(turn)]) for radius, turn in turns], 1.05

    def _best_peak(self) -> Point:
        goal = self.goal
        peaks = self._landscape(self.first_order, goal).peaks(*self._grid())
        peaks = [
            peak
            for peak in peaks
            if peak.value >= peaks[0].value - 0.1 * abs(peaks[0].value)
            and not any(_mirrors(peak, other) for other in peaks)
        ]
        if len(peaks) > 1:
            rough = self._landscape(self.first_order, goal.tightened(max(1e-4 / goal.tolerance, 1)))
            peaks = [rough.ascend(peak, 0.2, self._reaches_ceiling, _inside) for peak in peaks]
        return max(peaks, key=lambda peak: peak.value + 1e-4 * abs(peak.value) * np.sign(peak.parameters[0]))

    def _refined(self, best: Point) -> Point:
        """The rule for the labels is chosen at the best overlap, which then may move a little."""
        loose = self.goal.tightened(30)._replace(rsb=0, name_phase=False)
        for _ in range(3):
            checked = climb_averaged(partial(self._problem, best.parameters), loose)[1]
            search = self._landscape(ORDERS[ORDERS.index(checked) - 1], self.goal.tightened(0.5))
            start, best = best, search.ascend(search.rough(best.parameters), 0.1, self._reaches_ceiling, _inside)
            if np.linalg.norm(best.parameters - start.parameters) < 0.2:
                break
        return best

    def _aligned(self, direction: Array) -> tuple[float, float]:
        """α E score(label, r·G) at |r| = 1, and its error."""

        def scored(values: Values) -> tuple[Array, Array]:
            label, code = self.teacher.label(values)
            x = sum(part * values[name] for part, name in zip(direction, self.teacher.directions, strict=True))
            found, switches = self.score.with_switches({"x": x, "y": label}, sharp=True)
            return found, code + math.e * signature(switches, found.shape)

        names = self.teacher.names
        rules = (gaussian_samples(scored, names, fineness) for fineness in ((8, 11) if len(names) > 2 else (16, 24)))
        coarse, fine = (self.alpha * float((rule.weights * rule.values)[rule.weights > 0].sum()) for rule in rules)
        return fine, abs(fine - coarse) + 1e-12 * abs(fine)

    def _components(self, overlap: Array) -> dict[str, Any]:
        parts = dict(zip(self.teacher.directions, overlap.tolist(), strict=True))
        if "g" in parts:
            return {"r": parts["g"]}
        return {"r": float(np.linalg.norm(overlap)), "r1": parts.get("g1", 0.0), "r2": parts.get("g2", 0.0)}
