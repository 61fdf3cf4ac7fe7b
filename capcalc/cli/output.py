"""Compute a table and write it: the one route from every command to the terminal, a pipe, a file or a plot."""

import itertools
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from capcalc.basics.errors import ComputationError, InputError, UsageError
from capcalc.basics.spelling import choice, printable
from capcalc.cli.progress import progress_bar
from capcalc.commands.results import Frozen, require_matplotlib
from capcalc.tables.formats import FORMATS, SUFFIXES, Format, JsonObject, Value
from capcalc.tables.latex import Latex
from capcalc.tables.layout import Layout
from capcalc.tables.library import read_jobs
from capcalc.tables.pivot import Pivot
from capcalc.tables.resume import Progress, progress_of
from capcalc.tables.sink import Sink, require_writable
from capcalc.tables.table import Done, Table, Task
from capcalc.tables.workers import solve_all

if TYPE_CHECKING:
    from capcalc.plots.figure import Plot

_MOST_MESSAGES = 20
_FOR_PEOPLE = ("table", "markdown", "latex")
_DEPEND_ON_THE_ROW = ("mass",)  # whether these are right depends on the other options


@dataclass(frozen=True)
class Destination:
    """The options that say where results go, and in what form."""

    format: str | None = None
    columns: str | None = None
    pivot: str | None = None
    value: bool = False
    output: Path | None = None
    resume: bool = False
    jobs: str | None = None
    plot: Path | None = None

    @property
    def file(self) -> Path | None:
        return None if self.output is None or str(self.output) == "-" else self.output

    @property
    def is_terminal(self) -> bool:
        return self.file is None and sys.stdout.isatty()

    def format_name(self) -> str:
        if self.value:
            if self.format or self.columns:
                raise InputError("--value prints only the headline number: drop it, or drop --format and --columns")
            return "value"
        if self.format:
            return choice(self.format, "format", dict.fromkeys((*_FOR_PEOPLE, *FORMATS)))
        if self.file is None:
            return "table" if self.is_terminal or self.pivot else "csv"
        if self.file.suffix and self.file.suffix.lower() not in SUFFIXES:
            raise InputError(
                f"cannot tell the format of {self.file}: end it in {', '.join(SUFFIXES)}, or give --format"
            )
        return SUFFIXES.get(self.file.suffix.lower(), "csv")

    def format_with(self, columns: list[str], widest: Mapping[str, int] = Frozen()) -> Format:
        if (name := self.format_name()) == "latex":
            return Latex(columns, are_chosen=self.columns is not None)
        if name != "table":
            return FORMATS[name](columns)
        from capcalc.cli.views import Aligned

        return Aligned(columns, self.is_terminal, widest)


def notify(message: str) -> None:
    print(f"capcalc: {printable(message)}", file=sys.stderr, flush=True)


def _format_for(layout: Layout, destination: Destination) -> Format:
    name = destination.format_name()
    if destination.pivot is not None:
        if name not in _FOR_PEOPLE or destination.columns is not None:
            raise InputError(f"--pivot needs one of the formats {', '.join(_FOR_PEOPLE)}, and no --columns")
        return Pivot(layout, destination.pivot, destination.format_with)
    if name == "value":
        if layout.shown:
            raise InputError("--value prints only the headline number, and --show a table: drop one")
        return Value(layout.headlines)
    structured = name in ("json", "jsonl")
    is_one_row = layout.table.is_single and not layout.has_several_rows_a_case
    if destination.columns is not None:
        columns = layout.chosen(destination.columns, structured)
    elif name == "table" and (is_one_row or (layout.is_one_law and destination.format is destination.file is None)):
        from capcalc.cli.views import Summary

        return Summary(layout.table.given, destination.is_terminal)
    elif structured and not layout.shown:
        columns = []
    else:
        columns = layout.brief() if name in _FOR_PEOPLE else layout.full()
    return (
        JsonObject(columns) if name == "json" and is_one_row else destination.format_with(columns, layout.table.widest)
    )


def _plot_for(layout: Layout, destination: Destination) -> "Plot | None":
    if not destination.plot:
        return None
    require_matplotlib()
    from capcalc.plots.figure import Plot

    require_writable(destination.plot, layout.table.sources)
    if destination.resume or (destination.file and destination.plot.absolute() == destination.file.absolute()):
        raise InputError(
            "--plot draws the rows of this run into a file of its own: it cannot go with --resume, or share -o"
        )
    return Plot(layout.table.varied, layout.table.is_single, layout.table.count, destination.plot)


def _progress_in(destination: Destination, layout: Layout, format: Format, tasks: Iterator[Task]) -> Progress:
    if not destination.resume:
        return Progress()
    if destination.file is None or destination.format_name() not in ("csv", "tsv", "jsonl"):
        raise InputError("--resume finishes a CSV, TSV or JSON Lines file: give one with -o")
    return progress_of(destination.file, layout, format, tasks)


@contextmanager
def _framed(sink: Sink, format: Format, is_open: bool) -> Iterator[Callable[[str, bool], None]]:
    """Yield a writer of rows. The opening waits for the first of them, so that a refusal writes nothing."""

    def write(text: str, has_succeeded: bool) -> None:
        nonlocal is_open
        sink.write(text if is_open else format.opening() + text, has_succeeded)
        is_open = True

    try:
        yield write
        write("", False)
    finally:
        # Even an interrupted array or tabular is closed, so that what was written can be read.
        if is_open:
            with suppress(*(ComputationError, BrokenPipeError) * bool(sys.exception())):
                sink.write(format.closing())


def deliver(table: Table, destination: Destination, show: str | None = None) -> int:
    """Return the exit code."""
    layout, jobs, file = Layout(table, show), read_jobs(destination.jobs), destination.file
    format, tasks = _format_for(layout, destination), iter(table.tasks)
    if file:
        require_writable(file, table.sources)
    plot, progress = _plot_for(layout, destination), _progress_in(destination, layout, format, tasks)
    count, failures = None if table.count is None else table.count - progress.tasks, progress.failures
    with (
        closing(Sink(file, progress.size)) as sink,
        closing(solve_all(itertools.chain(progress.unwritten, tasks), count, jobs)) as results,
        _framed(sink, format, progress.size > 0) as write,
        progress_bar(table, progress.tasks, destination.is_terminal) as advance,
    ):
        for index, done in enumerate(results):
            if not index:
                _refuse_bad_usage(done, table)
            with advance():
                write("".join(map(format.line, layout.rows(done))), any(each.succeeded for each in done.results))
                failures = _report_failures(done, table, failures)
            if plot:
                plot.add(done.results)
    if sink.is_withheld:
        notify(f"{'no row succeeded' if failures else 'there was no input'}, so {file} is left as it was")
        return 1
    if failures and not table.is_single:
        notify(f"{failures} row{'s' * (failures > 1)} failed: see the status and message columns")
    if plot:
        plot.draw()
    return 1 if failures else 0


def _refuse_bad_usage(first: Done, table: Table) -> None:
    """A fault in an option that no row varies is the command's, not one row's."""
    refusal = first.refusal
    if refusal is None or first.task.line is not None:
        return
    if (
        table.is_single
        or isinstance(refusal, UsageError)
        or refusal.option not in (*table.varied, None, *_DEPEND_ON_THE_ROW)
    ):
        raise refusal


def _report_failures(done: Done, table: Table, failures: int) -> int:
    for result in done.results:
        failures += not result.succeeded
        if result.succeeded and done.task.options.get("show") and not result.shown:
            notify(f"there is no solution to show: the {result.headline} is {result.value:g} ({result.phase})")
        if not result.succeeded and failures <= _MOST_MESSAGES:
            where = (
                "" if done.task.line else "".join(f"{name} {done.task.options.get(name)}: " for name in table.varied)
            )
            notify(f"{where}{result.status}: {result.message}")
    return failures
