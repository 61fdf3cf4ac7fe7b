"""The free energy with a nonlinear weight on the means of observables.

Each tilt λ makes one mean y typical, with I(y) = λ·y − P/α. So the supremum of weight(y) − I(y) is one over λ, which
is searched in the coordinates asinh λ.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from capcalc.arrays import Array
from capcalc.errors import InputError
from capcalc.parisi.outer import Point
from capcalc.potentials.expression import Expression
from capcalc.quantities.report import goal_of
from capcalc.quantities.tilts import Tilts
from capcalc.results import Rate

_FARTHEST = 9.0
_GRIDS = {1: (4.5, 13), 2: (3.0, 5)}  # by the number of tilts: the half-width of the survey, and its points an axis


class _Candidate(NamedTuple):
    value: float  # weight(y) − I(y)
    y: Array
    point: Point


class WeightedSearch:
    def __init__(self, tilts: Tilts) -> None:
        self.tilts, self.case = tilts, tilts.case
        self.names = [f"y{index + 1}" for index in range(len(tilts.expressions))]
        self.weight = Expression(self.case.weight, "weight", ["y", "y1"] if len(self.names) == 1 else self.names)
        self.goal = goal_of(self.case, self.case.alpha)
        self.pressure = tilts.landscape(0 * tilts.typical, self.goal.tightened(0.3))
        self.size = tilts.basis.shape[1]
        half, count = _GRIDS.get(self.size, (1.5, 3))
        self.axis, self.spacing = np.linspace(-half, half, count), 2 * half / (count - 1)

    def result(self) -> Rate:
        # Of two mirror images the positive one is reported.
        rough = max(
            (self._refined(peak, self.spacing).point for peak in self._peaks()),
            key=lambda point: self._assess(self.pressure.rough(point.parameters)).value + 1e-9 * point.parameters.sum(),
        )
        best, moved = self._exact(rough), 0.0
        if best.point.solution.best.path.steps != rough.solution.best.path.steps:
            earlier, best = best, self._exact(self._refined(best, 0.1).point)
            moved = 0.01 * abs(best.value - earlier.value)
        # The weight's slope matches the tilt at a smooth maximum; at a kink the error of y counts too.
        error = best.point.error * (10 if self.weight.is_kinked else 1) + moved + 0.1 * self.goal.allowed(best.value)
        alpha = self.case.alpha
        return self.tilts.result(
            best.point, "upper-bound", free_energy=alpha * best.value, error=alpha * error, y=tuple(best.y.tolist())
        )

    def _exact(self, point: Point) -> _Candidate:
        return self._assess(self.pressure.at(point.parameters, name_phase=True))

    def _assess(self, point: Point) -> _Candidate:
        tilts, whitened = self.tilts, -self.pressure.gradient(point)
        y = tilts.typical + (whitened - tilts.typical @ tilts.basis) @ np.linalg.pinv(tilts.basis)
        value = float(self.weight({"y": y[0], **dict(zip(self.names, y, strict=True))}))
        if math.isnan(value) or value == math.inf:
            where = ", ".join(f"{each:.4g}" for each in y)
            raise InputError(f"the weight is undefined at y = {where}, which the mean can reach", "weight")
        return _Candidate(value - float(whitened @ point.parameters) - point.value, y, point)

    def _peaks(self) -> list[_Candidate]:
        places = np.array(list(itertools.product(self.axis, repeat=self.size)))
        survey = [self._assess(self.pressure.rough(np.sinh(place))) for place in places]
        heights = np.array([each.value for each in survey])
        neighbours = np.abs(places[:, None] - places).max(axis=2, initial=0) < 1.1 * self.spacing
        peaks = [index for index in np.argsort(-heights) if heights[index] >= heights[neighbours[index]].max()]
        return [survey[index] for index in peaks[:3]]

    def _refined(self, start: _Candidate, width: float) -> _Candidate:
        """The best tilt nearby. The number of steps is held, so that the objective is smooth."""
        from scipy.optimize import minimize, minimize_scalar  # slow to import, and `rate --at` does without it

        steps, visited = start.point.solution.best.path.steps, list[_Candidate]()

        def best() -> _Candidate:
            return max(visited, key=lambda each: each.value, default=start)

        def loss(place: Array) -> float:
            parameters = np.sinh(np.clip(np.atleast_1d(place), -_FARTHEST, _FARTHEST))
            visited.append(self._assess(self.pressure.at(parameters, (best().point.solution.best.point,), rsb=steps)))
            return -visited[-1].value

        centre, precision = np.arcsinh(start.point.parameters), 0.03 * math.sqrt(self.case.tol)
        if self.size == 1:
            # A peak at the end of the survey may lie anywhere beyond it.
            lower = -_FARTHEST if centre[0] < self.axis[0] + 0.1 else centre[0] - width
            upper = _FARTHEST if centre[0] > self.axis[-1] - 0.1 else centre[0] + width
            options = {"xatol": precision * (1e-4 if self.weight.is_kinked else 1)}
            minimize_scalar(loss, bounds=(lower, upper), options=options)
        elif self.size:
            simplex = centre + np.vstack((0 * centre, 0.5 * width * np.eye(self.size)))
            stops = {"xatol": 10 * precision, "fatol": 0.1 * self.goal.allowed(start.value)}
            minimize(loss, centre, method="Nelder-Mead", options={"initial_simplex": simplex, **stops})
        return best()
