"""The limit of the path: find its shape, solve it ever more finely, and extrapolate."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from capcalc.basics.errors import UnreachableError
from capcalc.numerics.arrays import Array
from capcalc.parisi.error import margins
from capcalc.parisi.limit import guess
from capcalc.parisi.limit.equations import Sample, Solver
from capcalc.parisi.limit.shape import Shape
from capcalc.parisi.objective import Budget, Iterate, Objective
from capcalc.parisi.search import steering
from capcalc.parisi.search.first_order import Scan
from capcalc.parisi.search.goal import Goal, Solution
from capcalc.parisi.search.ladder import climb
from capcalc.parisi.search.newton import stationary

_ROUGH = 1e-4  # the precision of a solution that only leads to another
_JUST_BORN = 0.11  # the width of a gap, in depth
_WAVY = 6e-3  # a truncation at which the polynomial itself can fall
_CLEAN = 3e-6  # a solution whose last step is longer has met the rounding
_MOST_GAPS, _MOST_REFINEMENTS = 3, 2
_FINENESSES = (1, 2, 3)
START_GOAL = Goal(tolerance=5e-7, floor=5e-10)
# A continuum that reaches overlap 1 is cut off this much deeper than it begins, as far as the arithmetic allows.
# Where c vanishes with the cut, its power laws set in slowly.
_REACH, _REACH_IF_CRITICAL, _DEEPEST = 13.0, 20.0, 24.5
_STRIDE, _FIRST_STRIDE, _LEAST_STRIDE = 2.5, 3.0, 1.0  # of a deepening: in spans; and twice in depth
_LEAST_START = 2.0  # the depth before which no exponent can be read
_CRITICAL_SHARE = 0.3
_MISMATCH = 5.0  # errors by which the limit's value may differ from the ladder's


class Estimate(NamedTuple):
    value: Array
    error: Array


def _richardson(samples: Sequence[Sample]) -> Array:
    """The weights that take values at these finenesses to the limit."""
    spacings = np.array([each.fineness**-2.0 for each in samples])
    return np.linalg.solve(np.vander(spacings, increasing=True).T, np.eye(len(samples))[0])


@dataclass(frozen=True)
class Limit:
    """The limit of anything is a weighted sum of its values on the samples, and so is a lesser estimate of it."""

    samples: Sequence[Sample]
    weights: Array
    lesser_weights: Array
    drift: float = 0.0  # as in a Solution

    @classmethod
    def of_series(cls, samples: Sequence[Sample]) -> "Limit":
        return cls(samples, _richardson(samples), np.append(0, _richardson(samples[1:])))

    @classmethod
    def of_steps(cls, *paths: Iterate) -> "Limit":
        """The last path is the limit, and the first a lesser estimate."""
        picks = np.eye(len(paths))
        return cls([Sample(guess.stepped_shape(each), 1, each) for each in paths], picks[-1], picks[0])

    @property
    def finest(self) -> Sample:
        return self.samples[-1]

    @property
    def is_continuous(self) -> bool:
        return any(part.order for part in self.finest.shape.parts)

    @property
    def is_critical(self) -> bool:
        """Whether it is a jamming at which c is 0."""
        return _is_critical(self.finest.shape, self.finest.at.objective)

    @cached_property
    def unopened_gaps(self) -> list[tuple[float, float]]:
        """Their depths, as far as the fall of the height tells."""
        return _with_gaps(self.samples)[1] if self.is_continuous else []

    def estimate(self, quantity: Callable[[Sample], ArrayLike]) -> Estimate:
        return self.combined([np.asarray(quantity(each)) for each in self.samples])

    def combined(self, values: Sequence[Array]) -> Estimate:
        """From a value for each sample."""
        value, lesser = (np.tensordot(each, np.array(values), 1) for each in (self.weights, self.lesser_weights))
        doubt = max(margins.LIMIT_NOISE, float(np.abs(self.weights) @ [each.doubt for each in self.samples]))
        return Estimate(value, np.abs(value - lesser) + (doubt + self.drift) * np.abs(value))


def _is_critical(shape: Shape, objective: Objective) -> bool:
    return shape.reaches_end and objective.is_scale_free and shape.last_share > _CRITICAL_SHARE


def _for_equations(objective: Objective) -> Objective:
    return Objective(objective.model, objective.rule, Budget(steering.LIMIT_WORK))


def _with_gaps(samples: Sequence[Sample]) -> tuple[Shape, list[tuple[float, float]]]:
    """The limiting shape with gaps wherever its height falls, and the depths between which each of those lies."""
    whole = samples[-1].shape.at(_richardson(samples) @ [each.shape.unknowns for each in samples])
    opened, known = guess.with_gaps(whole), {part.lower for part in whole.parts}
    return opened, [(low.upper, high.lower) for low, high in pairwise(opened.parts) if high.lower not in known]


def _roughly(solver: Solver) -> list[Sample]:
    return [solver.solve(fineness, _ROUGH) for fineness in _FINENESSES[:2]]


def _settled(shape: Shape, objective: Objective) -> Solver:
    """Open gaps until no height falls. One that is just born stays shut, since its equations are degenerate."""
    for _ in range(_MOST_GAPS):
        shape, gaps = _with_gaps(_roughly(solver := Solver(objective, shape)))
        if all(high - low < _JUST_BORN for low, high in gaps):
            return solver
    raise UnreachableError("the limiting path has too many gaps")


def _deeper(solver: Solver, objective: Objective) -> Iterator[Solver]:
    """Solvers with ever deeper cuts. One that meets the rounding is dropped, and a shallower one tried."""
    deepest = _DEEPEST
    while (shape := solver.samples[1].shape).reaches_end and not shape.is_frozen:
        top, reach = shape.parts[-1], _REACH_IF_CRITICAL if _is_critical(shape, objective) else _REACH
        cut = min(max(top.lower, _LEAST_START * objective.is_scale_free) + reach, deepest)
        if (stride := min(cut - top.upper, max(_STRIDE * top.span, _FIRST_STRIDE))) < _LEAST_STRIDE:
            return
        with suppress(UnreachableError):
            deeper = Solver(objective, guess.deepened(shape, stride, objective.is_scale_free))
            if deeper.solve(1).doubt < _CLEAN:
                yield (solver := deeper)
                continue
        deepest = top.upper + stride - _FIRST_STRIDE


def _finer(solver: Solver, objective: Objective) -> Iterator[Solver]:
    with suppress(UnreachableError):
        for _ in range(_MOST_REFINEMENTS):
            shape = solver.samples[1].shape
            finer = replace(shape, parts=tuple(map(guess.resolved, shape.parts)))
            if (
                len(finer.unknowns) == len(shape.unknowns)
                or (solver := Solver(objective, finer)).solve(1).doubt > _CLEAN
            ):
                return
            yield solver


def _solved(scan: Scan, objective: Objective) -> Limit:
    """On the deepest and finest shape that rounding allows. The errors allow for the cut and the nodes."""
    try:
        solvers = [_settled(guess.first_shape(scan), objective)]
    except UnreachableError:  # a steep continuum may have no solution on few nodes
        solvers = [_settled(guess.first_shape(scan, nodes_a_level=2), objective)]
    solvers += _deeper(solvers[-1], objective)
    solvers += _finer(solvers[-1], objective)
    for solver in solvers[:0:-1]:
        with suppress(UnreachableError):
            return Limit.of_series([solver.solve(fineness) for fineness in _FINENESSES])
    return Limit.of_series([solvers[0].solve(fineness) for fineness in _FINENESSES])


def _require_optimal(limit: Limit, solution: Solution) -> None:
    """The equations have other solutions too: with an atom that would split, a negative weight, or a higher value."""
    (value, error), finest = limit.estimate(lambda each: each.value), limit.finest
    splits = limit.estimate(lambda each: each.replicon[[levels[0] for levels in each.nodes if len(levels) == 1]])
    jumps = limit.estimate(lambda each: each.shape.jumps)
    if (
        abs(value - solution.value) > _MISMATCH * (error + solution.error)
        or (splits.value > splits.error).any()
        or (jumps.value < -jumps.error - _MISMATCH * max(part.truncation for part in finest.shape.parts)).any()
    ):
        raise UnreachableError("the equations of the limiting path led to a solution that is not the minimum")


def best_steps(at: Iterate) -> Limit:
    """The best path that has as many steps as this one."""
    return Limit.of_steps(at, stationary(at))


def against_fewer_steps(at: Iterate) -> Limit:
    """Where the equations fail, this path stands for the limit, and one of half as many steps gives its error."""
    return Limit.of_steps(climb(_for_equations(at.objective), Goal(at.path.steps // 2, name_phase=False)).best, at)


def has_gap(scan: Scan) -> bool:
    samples = _roughly(Solver(_for_equations(scan.at.objective), guess.first_shape(scan)))
    falls = len(_with_gaps(samples)[0].parts) > 1
    if falls and max(part.truncation for part in samples[-1].shape.parts) > _WAVY:
        raise UnreachableError("the height is too poorly resolved for its fall to mean a gap")
    return falls


def limit_of(solution: Solution) -> Limit:
    """From a ladder that has met the START_GOAL."""
    if solution.named_on is None or solution.named_on.passed:
        return best_steps(solution.best)
    if not solution.named_on.unstable.any():
        raise UnreachableError("this is so close to a transition that the limit of the path cannot be resolved")
    limit = _solved(solution.named_on, _for_equations(solution.best.objective))
    _require_optimal(limit, solution)
    return limit


def limit_near(at: Iterate) -> Limit:
    return limit_of(climb(_for_equations(at.objective), START_GOAL, at.point))
