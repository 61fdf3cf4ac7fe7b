"""Random channels: the laws of the marks on which a potential depends, and Gauss rules for them."""

import itertools
import keyword
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from capcalc.arrays import Array, Indices
from capcalc.errors import InputError
from capcalc.potentials.expression import CONSTANTS, FUNCTIONS, Expression, signature
from capcalc.quadrature.rules import composite, distinct, gauss_rule, switch_points
from capcalc.spelling import number, plain, quoted

MOST_VALUES = 200
_FORMS = "write it as t=normal(mean,sd), t=uniform(a,b) or t=1:0.9,-1:0.1"
_FAMILY = re.compile(r"(normal|uniform)\s*\(([^,()]*),([^,()]*)\)", re.IGNORECASE)


class Law(NamedTuple):
    name: str
    kind: str  # normal, uniform or discrete
    first: Array  # the mean, the lower end, or the values
    second: Array  # the standard deviation, the upper end, or their probabilities

    @property
    def support(self) -> tuple[float, float]:
        if self.kind == "normal":
            return self.first[0] - 11 * self.second[0], self.first[0] + 11 * self.second[0]
        return self.first[0], self.second[0]


def parse_mark(text: str) -> Law:
    name, equals, law = (part.strip() for part in plain(text).partition("="))
    if not (equals and name.isascii() and name.isidentifier()) or keyword.iskeyword(name):
        raise InputError(f"cannot read the mark {quoted(text)}: {_FORMS}", "mark")
    if name in ("x", *FUNCTIONS, *CONSTANTS):
        raise InputError(f"a mark cannot be called {name}, which already has a meaning: call it t", "mark")
    try:
        if family := _FAMILY.fullmatch(law):
            first, second = (np.array([number(part, "mark")]) for part in family.groups()[1:])
        else:
            pairs = [(*part.split(":"), "1")[:2] if part.count(":") < 2 else ("", "") for part in law.split(",")]
            first, second = np.array([[number(each, "mark") for each in pair] for pair in pairs]).T
    except InputError:
        raise InputError(f"cannot read the law {quoted(law)}: {_FORMS}", "mark") from None
    kind = family[1].lower() if family else "discrete"
    if max(np.abs(first).max(), np.abs(second).max()) > 1e9 or len(first) > MOST_VALUES:
        raise InputError(f"a law may have at most {MOST_VALUES} values, none above 1e9 in size", "mark")
    spread = second[0] - first[0] * (kind == "uniform")
    if kind == "discrete":
        if (second < 0).any() or not second.any():
            raise InputError(f"the weights in {quoted(law)} must not be negative, nor all 0", "mark")
        return Law(name, kind, first[second > 0], second[second > 0] / second.sum())
    if spread < 0:
        raise InputError(f"{quoted(law)} has a negative width: {_FORMS}", "mark")
    return Law(name, kind, first, second) if spread else Law(name, "discrete", first, np.ones(1))


def switches_of(law: Law, expression: Expression, laws: Sequence[Law]) -> Array:
    """The values of a continuous mark at which the formula has a kink or jump whatever x is."""

    def own_signature(_: Indices, values: Array) -> Array:
        others = {name: np.zeros((2, 1, 1)) for name in ("x", *(other.name for other in laws))}
        switches = expression.with_switches({**others, law.name: values}, sharp=True)[1]
        return signature([each for each in switches if np.ndim(each) == 2], values.shape)

    return switch_points(own_signature, np.linspace(*law.support, 200))[1]


def _rule(law: Law, expression: Expression, laws: Sequence[Law], order: int) -> list[tuple[float, float]]:
    """Values and probabilities. A continuous law is split where the formula switches on this mark alone."""
    if law.kind == "discrete":
        return list(zip(law.first.tolist(), law.second.tolist(), strict=True))
    (lower, upper), cuts = law.support, switches_of(law, expression, laws)
    rule = []
    for start, end in itertools.pairwise(distinct(np.concatenate(([lower, upper], cuts)), 1e-9 * (upper - lower))):
        points, weights = composite(np.linspace(start, end, 13), 32)
        if law.kind == "normal":
            weights = (
                weights
                * np.exp(-0.5 * ((points - law.first) / law.second) ** 2)
                / (law.second * math.sqrt(2 * math.pi))
            )
        else:
            weights = weights / (upper - lower)
        nodes, masses, _ = gauss_rule(points - start, weights, order)
        rule += [(float(start + node), float(mass)) for node, mass in zip(nodes, masses, strict=True) if mass > 1e-16]
    return rule


def mark_values(laws: Sequence[Law], expression: Expression, order: int) -> list[tuple[float, dict[str, float]]]:
    """The probability of each joint value of the independent marks, with `order` nodes for each continuous one."""
    rules = [_rule(law, expression, laws, order) for law in laws]
    if math.prod(map(len, rules)) > 4 * MOST_VALUES:
        raise InputError(f"these marks need more than {4 * MOST_VALUES} joint values: use fewer", "mark")
    return [
        (math.prod(mass for _, mass in joint), {law.name: value for law, (value, _) in zip(laws, joint, strict=True)})
        for joint in itertools.product(*rules)
    ]
