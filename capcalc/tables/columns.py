"""Which option a column's heading names, in plain text, TeX, Mathematica or Greek."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import fields
from functools import lru_cache

from capcalc.basics.spelling import is_number, nearest
from capcalc.commands import COMMANDS, OPTIONS
from capcalc.commands.options import PRIORS
from capcalc.constraints.named import ALIASES, FAMILIES, PARAMETERS, is_literal

_OTHER_NAMES = {"varkappa": "margin", "tolerance": "tol"}
NAMES = {name.lower(): name for name in (*OPTIONS, "command") if name != "show"} | ALIASES | _OTHER_NAMES
_RESULT_FIELDS = {each.name for command in COMMANDS.values() for each in fields(command.result)}
RESERVED = _RESULT_FIELDS | {"version", "alpha_fraction", "show", "h", "density", "cdf", "mu"}
_GREEK = str.maketrans({"κ": "kappa", "δ": "delta", "α": "alpha", "β": "beta", "γ": "gamma"})
_MARKUP = re.compile(r"\\(?:math|text)[a-z]*|\\boldsymbol|\\[()]|[$\\{}]|^#|^-+")
_MATHEMATICA = re.compile(r"\\\[(\w+)\]")
_VALUES = {*PRIORS, *FAMILIES, *COMMANDS}
_NEAR, _LONGEST_NAME = 0.8, 40


def _spelt(column: str) -> str:
    text = unicodedata.normalize("NFKC", column).strip().lower().translate(_GREEK)
    return _MARKUP.sub("", _MATHEMATICA.sub(r"\1", text)).strip()


@lru_cache(maxsize=1024)
def option_named(column: str) -> str | None:
    """Also where it is named twice over, as in "margin (κ)"."""
    meant = {NAMES.get(word) for word in re.split(r"[\s()]+", _spelt(column)) if word}
    return meant.pop() if len(meant) == 1 else None


def near_miss(column: str, known: Collection[str] = NAMES) -> str | None:
    """The option that a column was probably meant to be, and which would silently keep its default."""
    if (text := _spelt(column)) in RESERVED or not 3 <= len(text) <= _LONGEST_NAME:
        return None
    scrambled = (name for name in known if sorted(name.lower()) == sorted(text))
    annotated = (name for name in known if re.match(rf"{name}(\s*[(\[=*]|[ _]values?$)", text, re.IGNORECASE))
    return nearest(text, known, cutoff=_NEAR) or next(scrambled, None) or next(annotated, None)


def parameter_mentioned(column: str) -> str | None:
    """A parameter of a set that has a default, and is one word of the heading."""
    meant = (NAMES.get(word) for word in re.split(r"[\W_]+", _spelt(column)))
    return next((name for name in meant if name in PARAMETERS and PARAMETERS[name].default is not None), None)


def is_value(cell: str) -> bool:
    """Whether a cell belongs in a row of cases, and not in a header."""
    return is_number(cell.replace(",", ".")) or cell.lower() in _VALUES or (cell[:1] in "[(" and is_literal(cell))
