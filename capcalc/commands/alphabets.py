"""The options for weights from a finite alphabet."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Annotated, Any

from capcalc.basics import spelling
from capcalc.basics.errors import InputError
from capcalc.commands.options import PRIORS, SPINS, Option, one_of

DISCRETE = "discrete"
_MOST_LETTERS, _WIDEST = 64, 300  # and the largest letter, in units of the least distance between two
_LARGEST = 1e100
_RUN = re.compile(r"([+-]?\d{1,6})\s*\.\.\s*([+-]?\d{1,6})")


def letters_of(value: Any, name: str) -> tuple[float, ...]:
    if isinstance(value, str):
        value = re.split(r"\s*[,;]\s*", spelling.plain(value).strip("{}[]() "))
    found: set[float] = set()
    for item in value if isinstance(value, Iterable) else [value]:
        run = _RUN.fullmatch(str(item))
        found.update(map(float, range(int(run[1]), int(run[2]) + 1)) if run else [spelling.number(item, name) + 0])
    if not 2 <= len(letters := sorted(found)) <= _MOST_LETTERS:
        raise InputError(f"an alphabet has from 2 to {_MOST_LETTERS} different values, not {len(letters)}", name)
    if not 1 / _LARGEST <= max(map(abs, letters)) <= _LARGEST:
        raise InputError(
            f"the largest value must lie between {1 / _LARGEST:g} and {_LARGEST:g} in size: scale them", name
        )
    if max(map(abs, letters)) > _WIDEST * min(after - before for before, after in pairwise(letters)):
        raise InputError(f"no value may be more than {_WIDEST} times the distance between the two closest", name)
    return tuple(letters)


def _alphabet(value: Any, name: str) -> str:
    return "{" + ",".join(repr(each).removesuffix(".0") for each in letters_of(value, name)) + "}"


ALPHABET = Option(_alphabet, "VALUES", "From 2 to 64 values, such as '{-1,0,1}' or '{-4..3}'.")
ANY_SPINS = SPINS._replace(read=one_of(*PRIORS, DISCRETE), help=f"{', '.join(PRIORS)} or {DISCRETE}.")
AnySpins = Annotated[str, ANY_SPINS]
Alphabet = Annotated[
    str | Iterable[float] | None,
    ALPHABET._replace(
        help=f"For {DISCRETE} spins. {ALPHABET.help}",
        is_extra=True,
        is_beyond_theorems=True,
        applies=lambda case: str(case.get("spins")).lower() == DISCRETE,
    ),
]
