"""Find how much of a table a file already holds, and refuse a file that holds anything else."""

import csv
import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from capcalc.basics.errors import InputError
from capcalc.basics.spelling import is_decimal, quoted
from capcalc.commands.results import SUCCESSES, Digits
from capcalc.tables.digits import style_of
from capcalc.tables.formats import Csv, Format, cell_text, strict
from capcalc.tables.layout import Layout, Row
from capcalc.tables.table import Task, solve_task

_NUMBER = re.compile(rb"[-+.\d][-+.\de]*")
_RECOGNISED = 40  # the characters of a torn row that must be those of the row that belongs there, numbers aside
# Another processor or release finds another path, and the same answer only within its tolerance.
_ERRORS, _ROUNDING, _SECONDARY = 2.0, 1e-11, 1e-3
_OF_THE_RUN = ("version", "message", "path", "steps", "q_min", "q_max", "phase")
_UNKNOWN_PARTS = 10**9


class Progress(NamedTuple):
    size: int = 0  # the bytes to keep
    tasks: int = 0
    failures: int = 0
    unwritten: tuple[Task, ...] = ()  # taken from the table, but not found whole in the file


class _MismatchError(Exception):
    pass


def progress_of(path: Path, layout: Layout, format: Format, tasks: Iterator[Task]) -> Progress:
    """Take from `tasks` those whose rows are in the file. The file is only read."""
    if not path.exists():
        return Progress()
    is_numbered = not format.columns or "parts" in format.columns
    if layout.has_several_rows_a_case and not (is_numbered or layout.table.is_single):
        raise InputError("here a case can have several rows, so --resume needs the column parts: add it to --columns")
    with path.open("rb") as file:
        try:
            return _Comparison(file, layout, format).progress(tasks)
        except (_MismatchError, ValueError, csv.Error) as error:
            reason = error if isinstance(error, _MismatchError) else "it is not in the expected format"
            raise InputError(
                f"cannot resume {path}: {reason}. It is left untouched; choose another file for this table"
            ) from None


class _Comparison:
    def __init__(self, file: IO[bytes], layout: Layout, format: Format) -> None:
        self._file, self._layout, self._format = file, layout, format

    def _parsed(self, text: bytes) -> dict[str, Any]:
        format = self._format
        if isinstance(format, Csv):
            return dict(zip(format.columns, next(csv.reader([text.decode()], delimiter=format.delimiter)), strict=True))
        if not isinstance(record := json.loads(text), dict):
            raise _MismatchError("it does not hold results")
        if format.columns and list(record) != list(format.columns):
            raise _MismatchError("it has other columns")
        return record

    def _records(self) -> Iterator[tuple[dict[str, Any], int]]:
        """Each whole record, and the offset at which it ends."""
        pending, is_quoted = list[bytes](), False
        for line in self._file:
            pending.append(line)
            is_quoted ^= isinstance(self._format, Csv) and line.count(b'"') % 2 == 1
            if line.endswith(b"\n") and not is_quoted:
                yield self._parsed(b"".join(pending)), self._file.tell()
                pending = []

    def progress(self, tasks: Iterator[Task]) -> Progress:
        opening = self._format.opening().encode()
        if (found := self._file.read(len(opening))) != opening:
            if opening.startswith(found):
                return Progress()
            raise _MismatchError("it has other columns")
        records, progress, end = self._records(), Progress(len(opening)), len(opening)
        last: tuple[Task, list[dict[str, Any]]] | None = None
        for record, end in records:
            if (task := next(tasks, None)) is None:
                raise _MismatchError("it has more rows than this table")
            self._require_same_inputs(record, task, progress.tasks + 1)
            is_unnumbered = self._layout.has_several_rows_a_case and "parts" not in record
            group, parts = [record], int(record.get("parts") or (_UNKNOWN_PARTS if is_unnumbered else 1))
            while len(group) < parts and (following := next(records, None)):
                group.append(following[0])
                end = following[1]
            last = task, group
            if len(group) < parts:
                progress = progress._replace(unwritten=(task,))
                break
            failures = sum(each.get("status", "ok") not in SUCCESSES for each in group)
            progress = Progress(end, progress.tasks + 1, progress.failures + failures)
        # Inputs that the columns leave out can be told apart only by the results, so one case is solved again.
        if last and self._format.columns and not set(self._layout.inputs) <= set(self._format.columns):
            self._require_same_results(*last)
        return self._with_torn_row(progress, end, tasks)

    def _with_torn_row(self, progress: Progress, end: int, tasks: Iterator[Task]) -> Progress:
        """What follows the last whole record will be dropped, so it must be the start of the row that comes next."""
        self._file.seek(end)
        if not (torn := self._file.read()):
            return progress
        if (task := progress.unwritten[0] if progress.unwritten else next(tasks, None)) is None:
            raise _MismatchError("it goes on after the last row of this table")
        with suppress(ValueError):  # a whole record that only lacks its line break
            if not isinstance(self._format, Csv):
                self._require_same_inputs(self._parsed(torn), task, progress.tasks + 1)
        start = _NUMBER.sub(b"0", torn)[:_RECOGNISED]
        lines = [self._format.line(row).encode() for row in self._layout.rows(solve_task(task))]
        if not any(
            _NUMBER.sub(b"0", line).startswith(start) and torn.count(b"\n") < line.count(b"\n") for line in lines
        ):
            raise _MismatchError(
                f"after {progress.tasks} cases it has a stray quote, or text that is no row of this table"
            )
        return progress._replace(unwritten=(task,))

    def _require_same_inputs(self, record: dict[str, Any], task: Task, number: int) -> None:
        expected, format = {"command": task.command.name, **task.inputs(), **task.passed}, self._format
        if (ladder := task.command.ladder) and expected[ladder] is None and record.get("kind", "finite"):
            expected.pop(ladder)  # the ladder chooses its own
            if str(record.get("parts")) == "1":
                raise _MismatchError(f"it holds single values of {ladder}, not the ladder")
        for name, value in expected.items():
            wanted = cell_text(value) if isinstance(format, Csv) else strict(value)
            if name not in self._layout.shown and name in (format.columns or [name]) and record.get(name) != wanted:
                raise _MismatchError(
                    f"its case {number} has {name} = {quoted(record.get(name))}, where this table has {quoted(wanted)}"
                )

    def _require_same_results(self, task: Task, group: list[dict[str, Any]]) -> None:
        for saved, row in zip(group, self._layout.rows(solve_task(task)), strict=False):
            again = self._parsed(self._format.line(row).encode())
            if not all(_agree(name, saved[name], again[name], row) for name in saved if name not in _OF_THE_RUN):
                raise _MismatchError("its results are not those of these inputs and this tolerance")


def _agree(name: str, saved: Any, again: Any, row: Row) -> bool:
    if saved == again or not (is_decimal(str(saved)) and is_decimal(str(again))):
        return bool(saved == again) or style_of(name, row).digits == Digits.SECONDARY
    digits = style_of(name, row).digits
    if digits == Digits.SUPPORTED:
        rel_tol = _ERRORS * (row.get("tol") or _ROUNDING)
        return math.isclose(float(saved), float(again), rel_tol=rel_tol, abs_tol=_ERRORS * (row.get("error") or 0))
    return digits in (Digits.ERROR, Digits.MAGNITUDE) or math.isclose(
        float(saved), float(again), rel_tol=_SECONDARY, abs_tol=_SECONDARY**2
    )
