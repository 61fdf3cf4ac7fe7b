"""Between a certificate and the trusted core: exact numbers go in, and a sentence comes out."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import count
from typing import NamedTuple

from capcalc.basics.errors import ExhaustedError, InputError
from capcalc.basics.overlap_path import OverlapPath
from capcalc.basics.progress import report
from capcalc.constraints.closed_set import ClosedSet
from capcalc.proofs.bounds import Accuracy, NotAPathError, ising_bound, spherical_bound, spherical_cost
from capcalc.proofs.tops import Set
from capcalc.quantities.constraint import Constraint

_ACCURACY, _COARSEST = 0.1, 1e-3  # as a share of the tolerance, and at most
_LOWEST_HEIGHT = 0.01  # the core needs a positive height below the first overlap: this share of the tolerance
_MOST_CELLS, _CELLS_A_REPORT = 400_000, 200
_LONGEST_SET = 200  # characters
_THEOREMS = {
    "ising": ("±1 configuration", "the free energy formula for Lipschitz potentials and its corollary on responses"),
    "spherical": (
        "point of the sphere",
        "the free energy formula for Lipschitz potentials and its zero-temperature lemma",
    ),
}


def exact(number: float) -> Fraction:
    """A number means the decimal that it is printed as."""
    return Fraction(repr(float(number)))


def _below(number: Fraction) -> float:
    found = float(number)
    return found if exact(found) <= number else math.nextafter(found, -math.inf)


def _set_of(closed: ClosedSet) -> tuple[Set, Fraction]:
    """The set in units of which it is given, and that unit."""
    if closed.period:
        return Set(), exact(closed.period / 2)
    return Set(
        [
            (lower if math.isinf(lower) else exact(lower), upper if math.isinf(upper) else exact(upper))
            for lower, upper in closed.intervals
        ]
    ), Fraction(1)


class Proved(NamedTuple):
    bound: Fraction | None  # None if the balls were too wide to give one
    path: OverlapPath  # at which it holds: an Ising overlap is lowered until it is shown to be at most ρ(a)


@dataclass(frozen=True)
class Prover:
    constraint: Constraint
    tol: float

    def __call__(self, path: OverlapPath, load: float, sharpening: float = 1) -> Proved:
        """`load` is a guess at the bound. Like `sharpening`, it only decides how tight the balls are."""
        if self.constraint.prior.name not in _BOUNDS:
            raise InputError(f"no bound can be proved for {self.constraint.prior.name} spins", "spins")
        cells = count(1)

        def advance() -> None:
            if (done := next(cells)) > _MOST_CELLS:
                raise ExhaustedError("work")
            if done % _CELLS_A_REPORT == 0:
                report(f"proving a bound on a path of {path.steps} steps: {done:,} cells")

        accuracy = Accuracy(min(_ACCURACY * self.tol, _COARSEST) * sharpening, 1 / load, advance)
        try:
            return _BOUNDS[self.constraint.prior.name](
                self.constraint.closed, path, exact(_LOWEST_HEIGHT * self.tol), accuracy
            )
        except NotAPathError as error:
            raise InputError(f"this is not a path: {error}", "path") from None

    def statement(self, bound: float) -> str:
        closed, (solution, theorem) = self.constraint.closed, _THEOREMS[self.constraint.prior.name]
        named = f"the square wave of delta {closed.period / 2!r}" if closed.period else str(closed)
        return (
            f"For every alpha > {bound!r}, the probability that some {solution} has all of alpha N Gaussian "
            f"projections in {named if len(named) <= _LONGEST_SET else 'the given set'} tends to 0 as N grows, "
            f"conditional on {theorem} in the unrefereed manuscript "
            "'Parisi formula for Ising and spherical perceptrons'."
        )


def _spherical(closed: ClosedSet, path: OverlapPath, lowest: Fraction, accuracy: Accuracy) -> Proved:
    q, mu = [*map(exact, path.q)], [exact(each) / exact(path.c or 1) for each in path.mu or ()]
    lowest *= min([Fraction(1), *filter(None, mu)])
    mu = [max(each, lowest) for each in (Fraction(0), *mu)]
    accuracy = accuracy._replace(size=accuracy.size * float(spherical_cost(q, mu)))
    return Proved(spherical_bound(*_set_of(closed), q, mu, accuracy), path)


def _ising(closed: ClosedSet, path: OverlapPath, lowest: Fraction, accuracy: Accuracy) -> Proved:
    levels: list[tuple[Fraction, ...]] = []
    for q, a, gamma in (map(exact, level) for level in zip(path.q, path.a or (), path.gamma or (), strict=True)):
        if levels and a == levels[-1][1]:  # one field is one level
            levels[-1] = q, a, gamma
        elif gamma > (levels[-1][2] if levels else 0):
            levels.append((q, a, gamma))
    overlaps, fields, heights = zip(*levels, strict=True)
    accuracy = accuracy._replace(size=accuracy.size * math.log(2))
    shown, bound = ising_bound(
        *_set_of(closed), overlaps, fields, [lowest * heights[0] / max(fields[0], 1), *heights[:-1]], accuracy
    )
    if list(overlaps) == shown:
        return Proved(bound, path)
    return Proved(
        bound, replace(path, q=tuple(map(_below, shown)), a=tuple(map(float, fields)), gamma=tuple(map(float, heights)))
    )


_BOUNDS: dict[str, Callable[[ClosedSet, OverlapPath, Fraction, Accuracy], Proved]] = {
    "ising": _ising,
    "spherical": _spherical,
}
