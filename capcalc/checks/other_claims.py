"""The claims that a path alone cannot confirm are compared with a fresh solution of the same question."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from capcalc.basics.errors import InputError
from capcalc.basics.overlap_path import OverlapPath
from capcalc.basics.spelling import number, quoted
from capcalc.basics.version import __version__
from capcalc.checks.records import Record
from capcalc.commands.results import Digits, Result

SLACK = 1.5  # errors are estimates
_ROUNDING, _SAME_PATH = 1e-9, 1e-6
_SECONDARY = 5.0  # times the root of the tolerance
_CONTINUA, _UNNAMED = {"full-RSB", "mixed"}, {"RSB", "unresolved"}
_JUDGED_ELSEWHERE = ("error", "status", "message", "steps", "q_min", "q_max")


class Findings(NamedTuple):
    faults: list[str]
    unchecked: list[str]


def path_faults(record: Record, path: OverlapPath, most_steps: int | None) -> list[str]:
    """Where a record's description of its path is not true of it."""
    faults = [f"the path has {path.steps} steps, and rsb allows {most_steps}"] * (
        most_steps is not None and path.steps > most_steps
    )
    for name in ("steps", "q_min", "q_max"):
        if record.get(name) is not None and abs(number(record[name], name) - getattr(path, name)) > _SAME_PATH:
            faults.append(f"{name} is {getattr(path, name):.7g} on the path, not {record[name]}")
    return faults


def _same_guarantee(claimed: Any, fresh: Result, record: Record) -> bool:
    # An earlier release may have claimed less than can now be shown.
    return bool(
        claimed == fresh.guarantee or (claimed == "prediction" and record.get("version", __version__) != __version__)
    )


def _same_phase(claimed: Any, fresh: Result, record: Record) -> bool | None:
    both = {str(claimed), str(fresh.phase)}
    if len(both) == 1 or both == _UNNAMED:
        return True
    # Release 0.1.0 told the continua apart only as far as its tolerance went.
    return None if both & _UNNAMED or (both == _CONTINUA and record.get("version") != __version__) else False


def _beside_headline(side: int) -> Callable[[Any, Result, Record], bool]:
    return lambda claimed, fresh, record: side * (number(claimed, "a bracket") - fresh.value) >= -SLACK * fresh.error


_JUDGES: dict[str, Callable[[Any, Result, Record], bool | None]] = {
    "guarantee": _same_guarantee,
    "phase": _same_phase,
    "bracket_low": _beside_headline(-1),
    "bracket_high": _beside_headline(1),
}


def _same_number(name: str, claimed: Any, fresh: Result, tol: float) -> bool | None:
    digits, value = fresh.styles()[name].digits, getattr(fresh, name)
    if digits == Digits.MAGNITUDE:  # a measure of one run's own arithmetic
        return None
    is_secondary = digits in (Digits.SECONDARY, Digits.OVERLAP)
    share = _SECONDARY * math.sqrt(tol) if is_secondary else _ROUNDING
    claims, values = (each if isinstance(each, list | tuple) else [each] for each in (claimed, value))
    try:
        return len(claims) == len(values) and all(
            abs(number(claim, name) - each) <= share * (abs(each) + share * is_secondary)
            for claim, each in zip(claims, values, strict=True)
        )
    except InputError:
        return False


def other_claims(record: Record, fresh: Result, tol: float, known: tuple[str, ...]) -> Findings:
    """Every field of the record, but for those that are `known` to have been judged."""
    findings = Findings([], [])
    for name in fresh.styles():
        if record.get(name) is not None and name not in (*known, *_JUDGED_ELSEWHERE):
            judge = _JUDGES.get(name)
            holds = judge(record[name], fresh, record) if judge else _same_number(name, record[name], fresh, tol)
            if holds is None:
                findings.unchecked.append(name)
            elif not holds:
                found = fresh.value if name.startswith("bracket") else getattr(fresh, name)
                findings.faults.append(f"{name} is {quoted(record[name])}, but solving again gives {quoted(found)}")
    return findings
