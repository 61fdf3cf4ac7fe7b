"""Numbers and names, as people type or paste them."""

import difflib
import math
import re
from collections.abc import Iterable, Mapping
from numbers import Real

from capcalc.basics.errors import InputError

_PLAIN = str.maketrans({"−": "-", "–": "-", "‐": "-", "‑": "-", "\u00a0": " ", "∞": "inf"})
_MANTISSA = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)"
_DECIMAL = re.compile(rf"[+-]?(?:{_MANTISSA}(?:e[+-]?[0-9]+)?|inf|infinity)", re.IGNORECASE)
_FOREIGN = re.compile(rf"([+-]?{_MANTISSA})(?:`[0-9.]*)?(?:(?:\*\^|d)([+-]?[0-9]+))?", re.IGNORECASE)
_RATIO = re.compile(rf"([+-]?{_MANTISSA}) ?//? ?({_MANTISSA})")


def plain(text: str) -> str:
    """Replace typographic minus signs and the infinity sign, and trim."""
    return text.translate(_PLAIN).strip()


def quoted(value: object) -> str:
    """A user's value, short enough for a message."""
    text = repr(value)
    return text if len(text) <= 60 else text[:56] + "…" + text[-1]


def is_decimal(text: str) -> bool:
    return _DECIMAL.fullmatch(plain(text)) is not None


def _parsed(text: str) -> float:
    """Also as Mathematica and Fortran write a number, and a ratio such as 1/2. It is NaN if the text is none."""
    if is_decimal(text := plain(text)):
        return float(text)
    if found := _FOREIGN.fullmatch(text):
        return float(f"{found[1]}e{found[2] or 0}")
    return float(found[1]) / (float(found[2]) or math.nan) if (found := _RATIO.fullmatch(text)) else math.nan


def is_number(text: str) -> bool:
    return not math.isnan(_parsed(text))


def number(value: object, name: str, *, infinite: bool = False) -> float:
    """Read one real number. NaN is never accepted, and infinities only on request."""
    if getattr(value, "ndim", None) == 0:
        value = value.item()  # type: ignore[attr-defined]
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping):
        raise InputError(f"{name} must be one number, not several: for those, use capcalc.sweep", name)
    if isinstance(value, str):
        found = _parsed(value)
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
