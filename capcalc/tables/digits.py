"""Numbers for people: only the digits that the error supports, and bounds rounded outward."""

import math
from collections.abc import Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal
from typing import Any

HEADLINES = (
    "capacity",
    "entropy",
    "phi",
    "free_energy",
    "ratio",
    "parameter",
    "alpha_unstable",
    "energy",
    "maximum",
    "rate",
)
_BOUNDS = dict.fromkeys(("upper_bound", "rs", "annealed", "bracket_high"), ROUND_CEILING) | dict.fromkeys(
    ("lower_bound", "bracket_low"), ROUND_FLOOR
)
_ALIKE = ("cost", "limit", "claimed", "value_at_path")
_ERRORS = ("error", "tail_error", "first_order_gain")
# These are not stationary in the path, so they have about half the digits of the headline.
_SECONDARY = ("mean_potential", "rho", "r", "r1", "r2", "y", "tilt", "deviation")
_OVERLAPS = ("q_min", "q_max")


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


def _last_place(value: float, row: Mapping[str, Any]) -> int:
    """The power of ten of the last digit. An exact row gets no more than the tolerance asks, or six."""
    error = row.get("error") or 0
    least = min(row.get("tol") or 1e-12, 1e-6) * abs(value) * 0.999
    doubt = max(2 * error if math.isfinite(error) else 10 * abs(value), least, 1e-300)
    return math.ceil(math.log10(doubt))


def human(name: str, row: Mapping[str, Any]) -> str:
    """One cell of a row."""
    value = row.get(name)
    if isinstance(value, list | tuple):
        return ", ".join(human(name, {**row, name: each}) for each in value)
    if not isinstance(value, float):
        return "" if value is None else str(value)
    if not math.isfinite(value):
        return str(value)
    if name in _ERRORS:
        return significant(value, 2 if name == "error" else 1, ROUND_CEILING)
    if name in _BOUNDS:
        return _rounded(value, _last_place(value, row), _BOUNDS[name])
    if name in HEADLINES or name in _ALIKE:
        if row.get("command") == "simulate":  # a standard error is shown with its own digits, as is usual
            return _rounded(value, _last_place(value, row) - 2)
        bounding = name in HEADLINES and name != "parameter"
        outward = {"upper-bound": ROUND_CEILING, "lower-bound": ROUND_FLOOR}.get(
            row.get("guarantee", "") if bounding else ""
        )
        return _rounded(value, _last_place(value, row), outward or ROUND_HALF_EVEN)
    if name in _OVERLAPS and value in (0, 1):
        return f"{value:.0f}"
    if name in _OVERLAPS and 0.9 < value < 1:
        return _rounded(value, Decimal(repr(1 - value)).adjusted() - 1)
    if name in _OVERLAPS or name in _SECONDARY:
        return _rounded(value, -3)
    if name == "contact_fraction":  # it converges slowly with the number of steps
        return significant(value, 2)
    return f"{value:.10g}" if name not in row.get("shown_columns", ()) else f"{value:.6g}"
