"""The named families of sets, and the choice of a set from a command's options."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

from capcalc.constraints.closed_set import ClosedSet, square_wave
from capcalc.constraints.literal import from_pairs, parse_literal
from capcalc.errors import InputError, UsageError
from capcalc.spelling import choice, number_within

SetLike = str | Iterable[tuple[float, float]]


def half_space(margin: float) -> ClosedSet:
    return ClosedSet.union([(margin, math.inf)])


def u_function(width: float) -> ClosedSet:
    return ClosedSet.union([(-math.inf, -width), (width, math.inf)])


def wedge(width: float) -> ClosedSet:
    return ClosedSet.union([(-width, 0.0), (width, math.inf)])


def slab(width: float) -> ClosedSet:
    return ClosedSet.union([(-width, width)])


class Family(NamedTuple):
    build: Callable[[float], ClosedSet]
    parameter: str
    lowest: float
    highest: float
    formula: str
    default: float | None = None


FAMILIES = {
    "halfspace": Family(half_space, "margin", -6, 6, "h ≥ margin", default=0.0),
    "ufunc": Family(u_function, "K", 0.01, 5, "|h| ≥ K"),
    "wedge": Family(wedge, "K", 0.01, 5, "−K ≤ h ≤ 0 or h ≥ K"),
    "slab": Family(slab, "K", 0.01, 5, "|h| ≤ K"),
    "squarewave": Family(square_wave, "delta", 0.1, 5, "(2j+1) delta ≤ h ≤ (2j+2) delta for some integer j"),
}
_ALIASES = {"rectangle": "slab", "half-space": "halfspace", "u-function": "ufunc", "square-wave": "squarewave"}


class Constraint(NamedTuple):
    """A set, and the options that chose it, as a result repeats them."""

    closed: ClosedSet
    inputs: dict[str, str | float | None]


def is_literal(chosen: object) -> bool:
    return not isinstance(chosen, str) or any(bracket in chosen for bracket in "[]()")


def family_name(chosen: object) -> str:
    word = str(chosen).strip().lower()
    return choice(_ALIASES.get(word, chosen), "set", FAMILIES)


def constraint(
    set: SetLike | None, margin: float | None, kappa: float | None, K: float | None, delta: float | None
) -> Constraint:
    """The set that these options describe. A parameter that it does not use is an error."""
    if margin is not None and kappa is not None:
        raise InputError("margin and kappa are the same parameter: give only one", "kappa")
    given = {"margin": kappa if margin is None else margin, "K": K, "delta": delta}
    chosen = "halfspace" if set is None else set
    name = None if is_literal(chosen) else family_name(chosen)
    for parameter, value in given.items():
        if value is not None and (name is None or parameter != FAMILIES[name].parameter):
            users = ", ".join(other for other, family in FAMILIES.items() if family.parameter == parameter)
            subject = f"the set {name}" if name else "a literal set"
            raise UsageError(
                f"{subject} does not use {parameter}: drop it, or choose a set that does ({users})", parameter
            )
    if name is None:
        closed = parse_literal(chosen) if isinstance(chosen, str) else from_pairs(chosen)
        return Constraint(closed, {"set": str(closed), **given})
    family = FAMILIES[name]
    value = family.default if given[family.parameter] is None else given[family.parameter]
    if value is None:
        raise InputError(f"the set {name} needs {family.parameter}, as in --{family.parameter} 1", family.parameter)
    value = number_within(value, family.parameter, family.lowest, family.highest)
    return Constraint(family.build(value), {"set": name, **given, family.parameter: value})
