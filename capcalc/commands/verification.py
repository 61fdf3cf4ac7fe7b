"""`verify` reads its cases from results, so a user gives it no options, and `batch` cannot call it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from capcalc.commands.declaration import Command, Question
from capcalc.commands.options import Option, as_given
from capcalc.commands.results import Digits, Result, number, other

_AS_GIVEN = Option(as_given, "", "")


@dataclass(frozen=True, kw_only=True)
class Verification(Result):
    has_guarantee = False
    left_out = ("phase", "q_min", "q_max", "guarantee")
    value_at_path: float = number(
        Digits.UP, meaning="is the functional at the saved path, found by an independent route."
    )
    claimed: float = number(Digits.UP, is_brief=True)
    value_check: str | None = other(is_brief=True)
    headline_check: str | None = other(is_brief=True)
    first_order_check: str | None = other(is_brief=True)
    first_order_gain: float = number(Digits.MAGNITUDE)


def verify(
    record: Annotated[Mapping[str, Any], _AS_GIVEN],
    source: Annotated[int, _AS_GIVEN] = 1,
    checked: Annotated[Any, _AS_GIVEN] = None,
) -> Question[Verification]:
    from capcalc.checks.verification import VerificationQuestion

    return VerificationQuestion(record)


VERIFY = Command(verify, Verification, "Check saved results by an independent route.", ("results.jsonl",))
