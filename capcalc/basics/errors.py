"""The exceptions that capcalc raises."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from capcalc.commands.results import Result


class CapcalcError(Exception):
    """The base of every error that capcalc raises on purpose."""

    status = "failed"


class InputError(CapcalcError, ValueError):
    """The input is malformed, or outside the supported range. `option` names the culprit, where there is one."""

    status = "invalid"

    def __init__(self, message: str, option: str | None = None) -> None:
        super().__init__(message)
        self.option = option


class UsageError(InputError):
    """The options do not go together, whatever their values."""


class ComputationError(CapcalcError):
    """The input is valid, but no number can be given for it."""


class ResultError(ComputationError):
    """A number was found, but it missed its tolerance or failed a check. It is attached as `result`.

    `rows` holds the whole answer, which for some commands has other rows too.
    """

    def __init__(self, result: Result, rows: Sequence[Result] | None = None) -> None:
        super().__init__(result, rows)
        self.result, self.rows = result, rows or (result,)

    def __str__(self) -> str:
        return str(self.result.message)


class UnreachableError(ComputationError):
    """The functional is infinite on this path, or too stiff there to resolve. A descent steps back from it."""


class ExhaustedError(ComputationError):
    """The work or the memory allowed for one result is used up."""

    def __str__(self) -> str:
        return f"this case needs more {self.args[0]} than capcalc allows; try a looser --tol or a small --rsb"
