"""Numbers and names, as people type or paste them."""

import difflib
import math
import re
from collections.abc import Iterable
from numbers import Real

from capcalc.basics.errors import InputError

_PLAIN = str.maketrans({"−": "-", "–": "-", "‐": "-", "‑": "-", "\u00a0": " ", "∞": "inf"})
_NUMBER = re.compile(r"[+-]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)", re.IGNORECASE)


def plain(text: str) -> str:
    """Replace typographic minus signs and the infinity sign, and trim."""
    return text.translate(_PLAIN).strip()


def quoted(value: object) -> str:
    """A user's value, short enough for a message."""
    text = repr(value)
    return text if len(text) <= 60 else text[:56] + "…" + text[-1]


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(plain(text)) is not None


def number(value: object, name: str, *, infinite: bool = False) -> float:
    """Read one real number. NaN is never accepted, and infinities only on request."""
    if isinstance(value, str) and is_number(value):
        found = float(plain(value))
    elif isinstance(value, Real) and not isinstance(value, bool):
        found = float(value) if abs(value) < 1e308 else math.inf if value > 0 else -math.inf if value < 0 else math.nan  # type: ignore[operator]
    else:
        found = math.nan
    if math.isnan(found):
        raise InputError(f"{name} must be a number, not {quoted(value)}", name)
    if math.isinf(found) and not infinite:
        raise InputError(f"{name} must be finite, not {quoted(value)}", name)
    return found


def number_within(value: object, name: str, lowest: float, highest: float) -> float:
    found = number(value, name)
    if not lowest <= found <= highest:
        raise InputError(f"{name} must be between {lowest:g} and {highest:g}, not {found:.12g}", name)
    return found


def integer_within(value: object, name: str, lowest: int, highest: int) -> int:
    found = number(value, name)
    if not (lowest <= found <= highest and found.is_integer()):
        raise InputError(f"{name} must be a whole number from {lowest} to {highest}, not {found:.12g}", name)
    return int(found)


def nearest(word: str, known: Iterable[str], cutoff: float = 0.7) -> str | None:
    """The known word that `word` most likely misspells."""
    by_lower = {each.lower(): each for each in known}
    close = difflib.get_close_matches(word.lower()[:100], by_lower, n=1, cutoff=cutoff)
    return by_lower[close[0]] if close else None


def choice(value: object, name: str, choices: Iterable[str]) -> str:
    """One of `choices`, in any letter case."""
    choices = list(choices)
    word = str(value).strip().lower()
    if word in choices:
        return word
    guess = nearest(word, choices)
    hint = f"did you mean {guess}? " if guess else ""
    raise InputError(f"unknown {name} {quoted(value)}: {hint}choose from {', '.join(choices)}", name)


def printable(text: str) -> str:
    """Text on one line, with no control characters that a terminal would obey."""
    return "".join(each if each.isprintable() else " " if each.isspace() else "\ufffd" for each in text)
