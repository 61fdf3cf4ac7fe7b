"""Tables for programs: sweeps, batch files and saved results as streams of results."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from capcalc.basics.errors import InputError, ResultError
from capcalc.basics.spelling import integer_within
from capcalc.commands import COMMANDS, VERIFY
from capcalc.commands.results import Frozen, Result, Results
from capcalc.constraints.named import FAMILIES
from capcalc.tables.batch import Batch
from capcalc.tables.grid import grid
from capcalc.tables.saved import saved_results
from capcalc.tables.table import Table
from capcalc.tables.text import read_text
from capcalc.tables.workers import solve_all

MOST_JOBS = 1024


def sweep(function: Callable[..., Any], *, jobs: int | None = None, **axes: Any) -> Iterator[Result]:
    """The results of a capcalc function over a grid, in order, with the last axis fastest. Failures are statuses.

    Each option is a single value, an iterable, or a list or range written as on the command line.

    >>> import capcalc
    >>> [round(row.capacity, 3) for row in sweep(capcalc.spherical, margin="0:1:0.5")]
    [2.0, 0.961, 0.52]
    """
    command = COMMANDS.get(getattr(function, "__name__", "").replace("_", "-"))
    if command is None or getattr(function, "__wrapped__", None) is not command.ask:
        raise InputError("sweep takes one of capcalc's own commands, such as capcalc.ising")
    return _results(grid(command, axes), read_jobs(jobs))


def batch(file: str | Path | Iterable[Any], *, jobs: int | None = None, **defaults: Any) -> Iterator[Result]:
    """The results of the cases in a file, a pandas DataFrame or a list of dicts, in order. Failures are statuses.

    Columns are option names, and the others join each result's inputs. `defaults` are options for the rows that leave
    them out. `jobs` is the number of processes.

    >>> [round(row.capacity, 3) for row in batch([{"margin": 0}, {"margin": 1}], spins="spherical")]
    [2.0, 0.52]
    """
    cases, source = (read_text(file), file) if isinstance(file, str | Path) else (_rows_of(file), "")
    return _results(Batch(cases, defaults).table(source, logging.getLogger("capcalc").info), read_jobs(jobs))


def _rows_of(table: Any) -> list[Mapping[Any, Any]]:
    if hasattr(table, "notna") and hasattr(table, "columns"):  # a DataFrame, whose empty cells are NaN
        table = table.astype(object).where(table.notna(), None).to_dict("records")
    rows = list(table) if isinstance(table, Iterable) else [table]
    if not all(isinstance(row, Mapping) for row in rows):
        raise InputError("batch takes the name of a file, a DataFrame or a list of dicts")
    return rows


def verify(file: str | Path | Result | Mapping[str, Any]) -> Results[Any]:
    """Check a result, its `to_dict()`, or each result in a JSON or JSON Lines file. A failed check raises.

    >>> import capcalc
    >>> verify(capcalc.spherical(margin=1)).value_check
    'pass'
    """
    if isinstance(file, Results):
        return Results(row for each in file for row in verify(each))
    if isinstance(file, Result | Mapping):
        record = file.to_dict() | dict(file.inputs) if isinstance(file, Result) else file
        return Results([VERIFY.answer({"record": record})])
    rows = Results(_results(saved_results(read_text(file), file), 1))
    if failed := next((row for row in rows if not row.succeeded), None):
        raise ResultError(failed, rows)
    return rows


def sets() -> list[dict[str, Any]]:
    """The named sets, each with its parameter and that parameter's supported range."""
    return [
        {
            "set": name,
            "parameter": family.parameter,
            "lowest": family.range.lowest,
            "highest": family.range.highest,
            "allows": family.formula,
        }
        for name, family in FAMILIES.items()
    ]


def read_jobs(jobs: object) -> int | None:
    return None if jobs is None else integer_within(jobs, "jobs", 1, MOST_JOBS)


def _results(table: Table, jobs: int | None) -> Iterator[Result]:
    for done in solve_all(table.tasks, table.count, jobs):
        for result in done.results:
            yield replace(result, inputs=Frozen({**result.inputs, **done.task.passed})) if done.task.passed else result
