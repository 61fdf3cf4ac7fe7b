"""The channel of a formula in x, which may depend on independent random marks."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, product
from typing import Protocol

import numpy as np

from capcalc.basics.errors import ComputationError, InputError
from capcalc.channels.base import Cell, GivenChannel, Mark, Rule
from capcalc.channels.features import (
    UNSEEN,
    feature_edges,
    require_bounded_coefficient,
    squared_size,
    with_turning_kinks,
)
from capcalc.channels.laws import MOST_VALUES, ContinuousLaw, DiscreteLaw, Law
from capcalc.formulas import regularity
from capcalc.formulas.intervals import LINE, Interval
from capcalc.formulas.tree import ZERO, Node, X
from capcalc.numerics.arrays import Array
from capcalc.potentials.admission import require_potential, square_coefficients
from capcalc.potentials.tabulated import potential_of
from capcalc.potentials.tabulation import Function

_MOST_MARKS = 3000
_FAR_OUT, _CLOSE_UP = (1e2, 1e6), (1e-4, 1e-9)  # in units of a mark's spread: toward infinity, and toward a switch
_GENERIC = 0.377  # in units of its spread: where a mark is held while another is varied


class TreeSource(Protocol):
    @property
    def option(self) -> str: ...

    def tree(self, **bound: Node | float) -> Node: ...


@dataclass(frozen=True)
class FormulaChannel(GivenChannel):
    """u(x) = factor × formula(stretch × x, marks). `is_cold` says that it is for zero temperature."""

    formula: TreeSource
    factor: float = 1.0
    stretch: float = 1.0
    laws: tuple[Law, ...] = ()
    is_cold: bool = False

    def tree(self, **marks: Node | float) -> Node:
        return self.factor * self.formula.tree(x=self.stretch * X, **marks)

    def scaled(self, factor: float = 1, stretch: float = 1) -> "FormulaChannel":
        return replace(self, factor=self.factor * factor, stretch=self.stretch * stretch)

    @cached_property
    def continuous(self) -> list[ContinuousLaw]:
        return [law for law in self.laws if isinstance(law, ContinuousLaw)]

    @cached_property
    def discrete_values(self) -> list[tuple[float, dict[str, float]]]:
        """The joint values of the discrete marks, each after its probability."""
        laws = [law for law in self.laws if isinstance(law, DiscreteLaw)]
        if math.prod(len(law.values) for law in laws) > 4 * MOST_VALUES:
            raise InputError(f"these marks need more than {4 * MOST_VALUES} joint values: use fewer", "mark")
        return list(_joint({law.name: tuple(zip(law.values, law.probabilities, strict=True)) for law in laws}))

    @cached_property
    def _trees(self) -> list[Node]:
        """In x and the continuous marks."""
        return list(dict.fromkeys(self.tree(**values) for _, values in self.discrete_values))

    def _held(self, but: ContinuousLaw | None = None) -> dict[str, float]:
        return {law.name: law.centre + _GENERIC * law.spread for law in self.continuous if law is not but}

    def _seen_range(self, law: ContinuousLaw) -> Interval:
        """The values of a mark that can matter."""
        grid, held = law.grid, self._held(law)
        sizes = np.max([squared_size(tree, {**held, law.name: grid}) for tree in self._trees], axis=0)  # type: ignore[dict-item]
        seen = (~(law.density(grid) * law.spread * sizes < UNSEEN)).nonzero()[0]
        return Interval(grid[max(seen[0] - 1, 0)], grid[min(seen[-1] + 1, len(grid) - 1)])

    @cached_property
    def edges(self) -> list[Array]:
        """For each continuous mark, the ends of cells in which no feature can hide."""
        ranges = {law.name: self._seen_range(law) for law in self.continuous}
        found = []
        for law in self.continuous:
            edges, others = (
                np.array(ranges[law.name]),
                {name: side for name, side in ranges.items() if name != law.name},
            )
            for tree in self._trees:
                edges = feature_edges(
                    with_turning_kinks(tree) if self.is_cold else tree,
                    law.name,
                    edges,
                    law.spread,
                    others,
                    self.formula.option,
                )
            found.append(edges)
        return found

    @cached_property
    def first_rule(self) -> Rule:
        return tuple(
            Cell.first(axis, lower, upper, law.rule(lower, upper, 1)[0][1])
            for axis, (law, edges) in enumerate(zip(self.continuous, self.edges, strict=True))
            for lower, upper in pairwise(edges.tolist())
        )

    def marks(self, rule: Rule) -> tuple[Mark, ...]:
        rules = {
            law.name: tuple(pair for cell in rule if cell.axis == axis for pair in law.rule(*cell[1:]))
            for axis, law in enumerate(self.continuous)
        }
        if len(self.discrete_values) * math.prod(map(len, rules.values())) > _MOST_MARKS:
            raise ComputationError(f"the average over these marks needs more than {_MOST_MARKS} of their joint values")
        shares: dict[Node, float] = {}
        for (probability, values), (mass, nodes) in product(self.discrete_values, _joint(rules)):
            tree = self.tree(**values, **nodes)
            shares[tree] = shares.get(tree, 0) + probability * mass
        return tuple(
            Mark(share, potential_of(Function(tree, self.formula.option), self.is_cold))
            for tree, share in shares.items()
            if share > 0
        )

    def require_admissible(self) -> None:
        """Refuse a formula for which the answer is infinite or undefined."""
        option = self.formula.option
        for _, values in self.discrete_values:
            require_potential(self.tree(**values, **self._held()), option)
            for law in self.continuous:
                self._require_admissible_along(law, {**values, **self._held(law)})

    def _require_admissible_along(self, law: ContinuousLaw, held: dict[str, float]) -> None:
        option = self.formula.option
        if self._is_integrable(law, held) is False:
            raise InputError(f"the {option} has no finite mean over the mark {law.name}", "mark")
        edges = self.edges[self.continuous.index(law)]
        for middle in ((edges[:-1] + edges[1:]) / 2).tolist():
            require_potential(self.tree(**held, **{law.name: middle}), option)
        ends = [(law.centre, side, _FAR_OUT) for side in (-1, 1) if math.isinf(law.support.width)]
        tree = self.formula.tree(x=_GENERIC, **held, **{law.name: X})
        poles = () if tree.is_opaque else regularity.singular_points(tree, *law.support) or ()
        ends += [(pole, side, _CLOSE_UP) for pole in poles for side in (-1, 1)]
        pairs = [
            (origin + side * law.spread * near, origin + side * law.spread * far) for origin, side, (near, far) in ends
        ]
        inside = [pair for pair in pairs if law.support.low < pair[0] < law.support.high]
        require_bounded_coefficient(lambda value: self.tree(**held, **{law.name: value}), inside, option)

    def _is_integrable(self, law: ContinuousLaw, held: dict[str, float], x: float = _GENERIC) -> bool | None:
        tree = self.factor * self.formula.tree(x=x, **held, **{law.name: law.centre + law.spread * X})
        return regularity.is_integrable(tree, LINE if math.isinf(law.support.width) else Interval(-1, 1))

    @cached_property
    def _box(self) -> dict[str, Interval]:
        return {"x": LINE, **{law.name: law.support for law in self.continuous}}

    def _has_finite_mean(self, values: dict[str, float]) -> bool:
        """At x = 0."""
        if len(self.continuous) == 1:
            return bool(self._is_integrable(self.continuous[0], values, 0))
        return regularity.grows_as_a_power(self.formula.tree(x=ZERO, **values), self._box)

    def is_lipschitz(self) -> bool:
        if not all(regularity.is_lipschitz(tree, self._box) for tree in self._trees):
            return False
        return not self.continuous or all(self._has_finite_mean(values) for _, values in self.discrete_values)

    def _only_tree(self) -> Node | None:
        """If the marks make no difference."""
        return self._trees[0] if len(self._trees) == 1 and self._trees[0].variables <= {"x"} else None

    def is_integrable(self) -> bool:
        tree = self._only_tree()
        return (
            tree is not None and bool(regularity.is_integrable(tree, LINE)) and 2 * max(square_coefficients(tree)) < 1
        )

    def is_bounded_and_continuous(self) -> bool:
        return all(
            regularity.is_bounded(tree, self._box) and regularity.is_continuous(tree, self._box) for tree in self._trees
        )

    def is_half_space_quadratic(self) -> bool:
        tree = self._only_tree()
        return tree is not None and regularity.is_half_parabola(tree)


def _joint(rules: dict[str, tuple[tuple[float, float], ...]]) -> Iterator[tuple[float, dict[str, float]]]:
    """From each independent mark's values and probabilities."""
    for chosen in product(*rules.values()):
        yield (
            math.prod(mass for _, mass in chosen),
            {name: value for name, (value, _) in zip(rules, chosen, strict=True)},
        )
