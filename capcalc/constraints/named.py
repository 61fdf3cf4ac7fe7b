"""The named families of sets, and the choice of a set from a command's options."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, NamedTuple, TypedDict

from capcalc.basics.errors import InputError, UsageError
from capcalc.basics.spelling import choice, number_within
from capcalc.constraints.closed_set import ClosedSet, square_wave
from capcalc.constraints.literal import from_pairs, parse_literal

SetLike = str | Iterable[tuple[float, float]]


class Parameter(NamedTuple):
    lowest: float
    highest: float
    symbol: str  # in TeX
    default: float | None = None


class SetParameter(TypedDict, total=False):
    """The keywords that a command takes beside `set`. A string stands for another name of a parameter."""

    margin: Annotated[float | None, Parameter(-6, 6, r"\kappa", default=0.0)]
    kappa: Annotated[float | None, "margin"]
    K: Annotated[float | None, Parameter(0.01, 5, "K")]
    delta: Annotated[float | None, Parameter(0.1, 5, r"\delta")]


class Family(NamedTuple):
    build: Callable[[float], ClosedSet]
    parameter: str
    formula: str
    is_nested: bool = True  # each set holds or is held by the next, so the capacity is monotone

    @property
    def range(self) -> Parameter:
        return PARAMETERS[self.parameter]


FAMILIES = {
    "halfspace": Family(lambda margin: ClosedSet.union([(margin, math.inf)]), "margin", "h ≥ margin"),
    "ufunc": Family(lambda K: ClosedSet.union([(-math.inf, -K), (K, math.inf)]), "K", "|h| ≥ K"),
    "wedge": Family(lambda K: ClosedSet.union([(-K, 0.0), (K, math.inf)]), "K", "−K ≤ h ≤ 0 or h ≥ K", is_nested=False),
    "slab": Family(lambda K: ClosedSet.union([(-K, K)]), "K", "|h| ≤ K"),
    "squarewave": Family(square_wave, "delta", "(2j+1) delta ≤ h ≤ (2j+2) delta for some integer j", is_nested=False),
}
DEFAULT_SET = "halfspace"
_SPELLINGS = {"rectangle": "slab", "half-space": "halfspace", "u-function": "ufunc", "square-wave": "squarewave"}
_DECLARED = {name: hint.__metadata__[0] for name, hint in SetParameter.__annotations__.items()}
PARAMETERS: dict[str, Parameter] = {name: each for name, each in _DECLARED.items() if isinstance(each, Parameter)}
ALIASES: dict[str, str] = {name: each for name, each in _DECLARED.items() if isinstance(each, str)}


def is_literal(chosen: object) -> bool:
    return not isinstance(chosen, str) or any(bracket in chosen for bracket in "[]()")


def family_name(chosen: object) -> str:
    word = str(chosen).strip().lower()
    return choice(_SPELLINGS.get(word, chosen), "set", FAMILIES)


def users_of(parameter: str) -> list[str]:
    return [name for name, family in FAMILIES.items() if family.parameter == parameter]


def completed(set: SetLike | None, given: Mapping[str, object]) -> dict[str, object]:
    """The set and its parameter as a result repeats them. A parameter that the set does not use is an error."""
    chosen = DEFAULT_SET if set is None else set
    name = None if is_literal(chosen) else family_name(chosen)
    for parameter in PARAMETERS:
        if given.get(parameter) is not None and name not in users_of(parameter):
            subject, users = f"the set {name}" if name else "a literal set", ", ".join(users_of(parameter))
            raise UsageError(
                f"{subject} does not use {parameter}: drop it, or choose a set that does ({users})", parameter
            )
    if name is None:
        return {"set": str(parse_literal(chosen) if isinstance(chosen, str) else from_pairs(chosen))}
    parameter, (lowest, highest, _, default) = FAMILIES[name].parameter, FAMILIES[name].range
    if (value := default if given.get(parameter) is None else given[parameter]) is None:
        raise InputError(f"the set {name} needs {parameter}, as in --{parameter} 1", parameter)
    return {"set": name, parameter: number_within(value, parameter, lowest, highest)}


def closed_set(set: SetLike | None, parameters: Mapping[str, object]) -> ClosedSet:
    chosen = completed(set, parameters)
    name = str(chosen.pop("set"))
    return FAMILIES[name].build(*chosen.values()) if chosen else parse_literal(name)  # type: ignore[arg-type]
