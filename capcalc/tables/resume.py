"""Find how much of a table a file already holds, and refuse a file that holds another table."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from capcalc.basics.errors import InputError
from capcalc.basics.spelling import quoted
from capcalc.commands.results import SUCCESSES
from capcalc.tables.formats import Csv, Format, cell_text, strict
from capcalc.tables.layout import Layout
from capcalc.tables.table import Task, solve_task


class Progress(NamedTuple):
    size: int = 0  # the bytes to keep
    tasks: int = 0
    failures: int = 0
    unwritten: tuple[Task, ...] = ()  # taken from the table, but not found whole in the file


def progress_of(path: Path, layout: Layout, format: Format, tasks: Iterator[Task]) -> Progress:
    """Take from `tasks` those whose rows are in the file. The file is only read."""
    if not path.exists():
        return Progress()
    if (
        layout.has_several_rows_a_case
        and format.columns
        and "parts" not in format.columns
        and not layout.table.is_single
    ):
        raise InputError("here a case can have several rows, so --resume needs the column parts: add it to --columns")
    with path.open("rb") as file:
        try:
            return _compare(file, layout, format, tasks)
        except (_MismatchError, ValueError, csv.Error) as error:
            reason = error if isinstance(error, _MismatchError) else "it is not in the expected format"
            raise InputError(
                f"cannot resume {path}: {reason}. It is left untouched; choose another file for this table"
            ) from None


class _MismatchError(Exception):
    pass


def _records(file: IO[bytes], format: Format) -> Iterator[tuple[dict[str, Any], int]]:
    """Each whole record, and the offset at which it ends."""
    pending = b""
    for line in file:
        pending += line
        if not line.endswith(b"\n") or (isinstance(format, Csv) and pending.count(b'"') % 2):
            continue
        if isinstance(format, Csv):
            record = dict(
                zip(format.columns, next(csv.reader([pending.decode()], delimiter=format.delimiter)), strict=True)
            )
        elif not isinstance(record := json.loads(pending), dict):
            raise _MismatchError("it does not hold results")
        elif format.columns and list(record) != list(format.columns):
            raise _MismatchError("it has other columns")
        pending = b""
        yield record, file.tell()
    if pending and not isinstance(format, Csv) and not pending.startswith(b"{"):
        raise _MismatchError("it does not hold results")


def _compare(file: IO[bytes], layout: Layout, format: Format, tasks: Iterator[Task]) -> Progress:
    opening = format.opening().encode()
    found = file.read(len(opening))
    if found != opening:
        if opening.startswith(found):
            return Progress()
        raise _MismatchError("it has other columns")
    records, progress = _records(file, format), Progress(len(opening))
    last: tuple[Task, int] | None = None
    for record, end in records:
        if (task := next(tasks, None)) is None:
            raise _MismatchError("it has more rows than this table")
        _require_same_inputs(record, task, layout, format, progress.tasks + 1)
        group = [record]
        parts = int(record.get("parts") or (10**9 if layout.has_several_rows_a_case and "parts" not in record else 1))
        while len(group) < parts and (following := next(records, None)):
            record, end = following
            group.append(record)
        if len(group) < parts:
            last = last or (task, progress.size)
            progress = progress._replace(unwritten=(task,))
            break
        last = task, progress.size
        failures = sum(each.get("status", "ok") not in SUCCESSES for each in group)
        progress = Progress(end, progress.tasks + 1, progress.failures + failures)
    # Inputs that the columns leave out can be told apart only by the results, so one case is solved again.
    if last and format.columns and not set(layout.inputs) <= set(format.columns):
        again = "".join(map(format.line, layout.rows(solve_task(last[0])))).encode()
        file.seek(last[1])
        if not again.startswith(file.read(len(again))):
            raise _MismatchError("its results are not those of these inputs and this tolerance")
    return progress


def _require_same_inputs(record: dict[str, Any], task: Task, layout: Layout, format: Format, number: int) -> None:
    expected = {"command": task.command.name, **task.inputs(), **task.passed}
    if (ladder := task.command.ladder) and expected[ladder] is None and record.get("kind", "finite"):
        expected.pop(ladder)  # the ladder chooses its own
        if str(record.get("parts")) == "1":
            raise _MismatchError(f"it holds single values of {ladder}, not the ladder")
    for name, value in expected.items():
        if name in layout.shown or (format.columns and name not in format.columns):
            continue
        wanted = cell_text(value) if isinstance(format, Csv) else strict(value)
        if record.get(name) != wanted:
            raise _MismatchError(
                f"its case {number} has {name} = {quoted(record.get(name))}, where this table has {quoted(wanted)}"
            )
