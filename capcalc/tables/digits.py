"""Numbers for people: only the digits that the error supports, and bounds rounded outward."""

import math
from collections.abc import Callable, Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal
from typing import Any, NamedTuple

from capcalc.basics.spelling import printable
from capcalc.commands import command_of
from capcalc.commands.results import SUCCESSES, Column, Digits

Row = Mapping[str, Any]
_OUTWARD = {"upper-bound": ROUND_CEILING, "lower-bound": ROUND_FLOOR}
_FINEST, _COARSEST, _JUST_UNDER = 1e-12, 1e-6, 0.999  # tolerances that set the digits of a row with a smaller error
_TINY = 1e-300
_NEAR_ONE = 0.9
_EQUAL = 1e-11  # relative: two routes to one number agree this well
_NEGLIGIBLE = 0.05  # of the last digit: a smaller error gets no brackets


class Borrowed(NamedTuple):
    """A cell that shows a field of another row, under that row's value of an option."""

    name: str
    row: Row
    option: str


def style_of(name: str, row: Row) -> Column:
    return command_of(row.get("command", "")).result.styles().get(name, Column())


def _rounded(value: float, exponent: int, rounding: str = ROUND_HALF_EVEN) -> str:
    """To a multiple of 10^exponent."""
    exact = Decimal(repr(value))
    exponent = max(exponent, exact.adjusted() - 14)
    found = exact.quantize(Decimal(1).scaleb(exponent), rounding) + 0
    if found and (exponent > 0 or found.adjusted() < -4):
        return f"{found:.{max(found.adjusted() - exponent, 0)}e}".replace("e+", "e")
    return f"{found:.{max(-exponent, 0)}f}" if found else "0"


def significant(value: float, digits: int, rounding: str = ROUND_HALF_EVEN) -> str:
    return _rounded(value, Decimal(repr(value)).adjusted() - digits + 1, rounding)


def last_place(value: float, row: Row) -> int:
    """The power of ten of the last digit. An exact row gets no more than the tolerance asks, or six."""
    error = row.get("error") or 0
    least = min(row.get("tol") or _FINEST, _COARSEST) * abs(value) * _JUST_UNDER
    return math.ceil(math.log10(max(2 * error if math.isfinite(error) else 10 * abs(value), least, _TINY)))


def _overlap(value: float, row: Row) -> str:
    if value in (0, 1):
        return f"{value:.0f}"
    return _rounded(value, Decimal(repr(1 - value)).adjusted() - 1 if _NEAR_ONE < value < 1 else -3)


_RULES: dict[Digits, Callable[[float, Row], str]] = {
    Digits.AS_GIVEN: lambda value, row: repr(value).removesuffix(".0"),
    Digits.EXACT: lambda value, row: repr(value),
    Digits.SUPPORTED: lambda value, row: _rounded(value, last_place(value, row)),
    Digits.UP: lambda value, row: _rounded(value, last_place(value, row), ROUND_CEILING),
    Digits.DOWN: lambda value, row: _rounded(value, last_place(value, row), ROUND_FLOOR),
    Digits.STATISTICAL: lambda value, row: _rounded(value, last_place(value, row) - 2),
    Digits.ERROR: lambda value, row: significant(value, 2, ROUND_CEILING),
    Digits.MAGNITUDE: lambda value, row: significant(value, 1, ROUND_CEILING),
    Digits.SECONDARY: lambda value, row: _rounded(value, -3),
    Digits.OVERLAP: _overlap,
}


def _shown(value: float) -> str:
    """Six digits, or more if it takes them to tell an overlap from 1."""
    return f"{value:.{6 - min(math.floor(math.log10(1 - value)) + 3, 0) if _NEAR_ONE < value < 1 else 6}g}"


def human(name: str, row: Row) -> str:
    """One cell of a row."""
    value = row.get(name)
    if isinstance(value, list | tuple):
        return ", ".join(human(name, {**row, name: each}) for each in value)
    if not isinstance(value, float) or not math.isfinite(value):
        return "" if value is None else str(value)
    if name in row.get("shown_columns", ()):
        return _RULES[Digits.ERROR](value, row) if name == "law_error" else _shown(value)
    if name == "alpha" and row.get("alpha_fraction") is not None:  # it was computed, not given
        return f"{value:.7g}"
    style = style_of(name, row)
    if (estimate := _estimate_in(row)) and _equals(name, estimate, row):
        return _rounded(row[estimate], last_place(row[estimate], row), _rounding_of(estimate, row))
    if style.digits == Digits.OWN_ERROR:
        error = row[f"{name}_error"]
        return _rounded(value, math.floor(math.log10(error))) if error else f"{value:g}"
    return _RULES[style.digits](value, row)


def _estimate_in(row: Row) -> str | None:
    """The field to which the row's error belongs."""
    shape = command_of(row.get("command", "")).result
    names = [shape.error_belongs_to] if shape.error_belongs_to else shape.headlines()
    return next((name for name in names if row.get(name) and shape.styles()[name].digits == Digits.SUPPORTED), None)


def _equals(name: str, estimate: str, row: Row) -> bool:
    """A bound that is the estimate itself must print as the estimate does."""
    is_rounded = style_of(name, row).digits in (Digits.SUPPORTED, Digits.UP, Digits.DOWN)
    return is_rounded and math.isclose(row[name], row[estimate], rel_tol=_EQUAL)


def _rounding_of(estimate: str, row: Row) -> str:
    return (
        _OUTWARD.get(row.get("guarantee") or "", ROUND_HALF_EVEN)
        if style_of(estimate, row).meaning
        else ROUND_HALF_EVEN
    )


def readable(name: str, row: Row) -> str:
    """A cell for people. A headline that missed its tolerance or failed a check is marked as such."""
    if isinstance(cell := row.get(name), Borrowed):
        return readable(cell.name, cell.row) or cell.row["status"]
    text = printable(human(name, row))
    return f"({text}?)" if text and style_of(name, row).meaning and row.get("status", "ok") not in SUCCESSES else text


def bracketed(name: str, row: Row) -> str | None:
    """An estimate with its error in units of the last digit, as in 4.696597(1). It is None for other cells."""
    if isinstance(cell := row.get(name), Borrowed):
        return bracketed(cell.name, cell.row)
    estimate, error = _estimate_in(row), row.get("error")
    if style_of(name, row).digits == Digits.OWN_ERROR and row.get(f"{name}_error"):
        estimate, error = name, row[f"{name}_error"]
    if not (
        estimate
        and isinstance(cell, float)
        and (name == estimate or _equals(name, estimate, row))
        and row.get("status") == "ok"
    ):
        return None
    if error is None or not math.isfinite(cell + error):
        return None
    place = max(math.floor(math.log10(max(error, _TINY))), last_place(cell, {"tol": row.get("tol")}) - 1)
    digits, _, power = _rounded(row[estimate], place, _rounding_of(estimate, row)).partition("e")
    units = error / 10.0**place
    return digits + f"({math.ceil(units)})" * (units > _NEGLIGIBLE) + f"e{power}" * bool(power)
