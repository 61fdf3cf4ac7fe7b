"""The command about weights from a finite alphabet."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any, Unpack

from capcalc.basics import spelling
from capcalc.basics.errors import InputError
from capcalc.commands.declaration import Question, command
from capcalc.commands.of_sets import CAPACITY_LABEL, CAPACITY_MEANING
from capcalc.commands.options import Activation, Option, Rsb, Set, Show, Tol
from capcalc.commands.results import Digits, Result, number, other
from capcalc.constraints.named import SetParameter, closed_set

__all__ = ["discrete"]

_MOST_LETTERS, _WIDEST = 64, 300  # and the largest letter, in units of the least distance between two
_RUN = re.compile(r"([+-]?\d{1,6})\s*\.\.\s*([+-]?\d{1,6})")


def _letters(value: Any, name: str) -> tuple[float, ...]:
    if isinstance(value, str):
        value = re.split(r"\s*[,;]\s*", spelling.plain(value).strip("{}[]() "))
    found: set[float] = set()
    for item in value if isinstance(value, Iterable) else [value]:
        run = _RUN.fullmatch(str(item))
        found.update(map(float, range(int(run[1]), int(run[2]) + 1)) if run else [spelling.number(item, name) + 0])
    if not 2 <= len(letters := sorted(found)) <= _MOST_LETTERS:
        raise InputError(f"an alphabet has from 2 to {_MOST_LETTERS} different values, not {len(letters)}", name)
    if max(map(abs, letters)) > _WIDEST * min(after - before for before, after in pairwise(letters)):
        raise InputError(f"no value may be more than {_WIDEST} times the distance between the two closest", name)
    return tuple(letters)


def _alphabet(value: Any, name: str) -> str:
    return "{" + ",".join(repr(each).removesuffix(".0") for each in _letters(value, name)) + "}"


@dataclass(frozen=True, kw_only=True)
class DiscreteCapacity(Result):
    capacity: float = number(symbol=r"\alpha_c", meaning=CAPACITY_MEANING, label=CAPACITY_LABEL, is_relative=True)
    self_overlap: float = number(Digits.SECONDARY, symbol=r"\rho", note="the mean squared weight", is_brief=True)
    shares: tuple[float, ...] | None = other(digits=Digits.SECONDARY, note="of each value, from the least")


@command(
    DiscreteCapacity,
    "The capacity for weights from a finite alphabet.",
    "--alphabet '{-1,0,1}'",
    "--alphabet '{-4..3}' --margin 0:1:0.25",
)
def discrete(
    alphabet: Annotated[
        str | Iterable[float], Option(_alphabet, "VALUES", "From 2 to 64 values, such as '{-1,0,1}' or '{-4..3}'.")
    ],
    set: Set = "halfspace",
    *,
    activation: Activation = None,
    rsb: Rsb = "full",
    tol: Tol = 1e-6,
    show: Show = None,
    **parameter: Unpack[SetParameter],
) -> Question[DiscreteCapacity]:
    """The capacity for weights from an `alphabet`. A projection is in units of the weights' own norm.

    >>> import capcalc
    >>> round(capcalc.discrete([0, 1]).capacity, 5)
    0.58974
    """
    from capcalc.quantities.discrete import DiscreteQuestion, Settings
    from capcalc.quantities.given import correlation_of

    letters, closed = _letters(alphabet, "alphabet"), closed_set(set, parameter)
    return DiscreteQuestion(letters, closed, correlation_of(activation), Settings(rsb, tol, show))
