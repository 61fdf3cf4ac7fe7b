"""The terminal views: a summary of one result, and a table that is printed row by row."""

import io
from collections.abc import Iterator, Mapping, Sequence

from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from capcalc.basics.spelling import printable
from capcalc.cli import wording
from capcalc.cli.sketches import sketch_of_law, sketch_of_path
from capcalc.commands import command_of
from capcalc.commands.results import SUCCESSES
from capcalc.constraints.named import PARAMETERS
from capcalc.tables.digits import readable, style_of
from capcalc.tables.formats import Format
from capcalc.tables.layout import Row

_INPUT_WIDTHS, _NUMBER_WIDTH = {"spins": 9, "set": 10}, 11
_NOT_DETAILS = ("error", "guarantee", "status", "message", "part", "parts")


def _render(parts: Sequence[RenderableType], terminal: bool, wrap: bool) -> str:
    """Only Text is rendered, never a string, so no markup in users' text is obeyed."""
    buffer = io.StringIO()
    width = min(Console().width, 100) if terminal else 100
    console = Console(file=buffer, force_terminal=terminal, width=width, soft_wrap=not wrap, highlight=False)
    for part in parts:
        console.print(part)
    return "".join(line.rstrip(" ") + "\n" for line in buffer.getvalue().splitlines())


class Aligned(Format):
    """Rows stream, so the widths are fixed at the first row, with room for the `widest` inputs to come."""

    def __init__(self, columns: Sequence[str], terminal: bool, widest: Mapping[str, int]) -> None:
        super().__init__(columns)
        self._terminal, self._widest = terminal, widest
        self._widths: list[int] = []

    def _text(self, cells: Sequence[str], style: str) -> Text:
        padded, overflow = [], 0
        for cell, width in zip(cells, self._widths, strict=True):
            padding = width - cell_len(cell) - overflow
            padded.append(cell + " " * max(padding, 0))
            overflow = max(-padding, 0)
        return Text("  ".join(padded).rstrip(), style)

    def whole(self, rows: Sequence[Row]) -> str:
        self._widest = {name: max(cell_len(readable(name, row)) for row in rows) for name in self.columns}
        return super().whole(rows)

    def line(self, row: Row) -> str:
        cells, parts = [readable(name, row) for name in self.columns], []
        if not self._widths:
            names = [printable(name) for name in self.columns]
            known = {
                name: _NUMBER_WIDTH if style_of(name, row).meaning else style_of(name, row).width for name in names
            }
            known |= _INPUT_WIDTHS | dict.fromkeys(row.get("shown_columns", ()), _NUMBER_WIDTH)
            needed = [
                max(cell_len(heading), cell_len(cell), self._widest.get(name, 0))
                for name, heading, cell in zip(self.columns, names, cells, strict=True)
            ]
            self._widths = [
                max(least, known[name] or max(cell_len(cell) + 3, 6))
                for least, name, cell in zip(needed, names, cells, strict=True)
            ]
            if self._terminal and sum(self._widths) + 2 * len(names) - 2 > Console().width:
                self._widths = needed
            parts = [self._text(names, "bold"), self._text(["─" * width for width in self._widths], "dim")]
        parts.append(self._text(cells, "" if row.get("status", "ok") in SUCCESSES else "red"))
        return _render(parts, self._terminal, wrap=False)


class Summary(Format):
    """One result: the answer first, then what it means and what is proved. `columns` are the options given.

    The rows of a law are collected, and sketched.
    """

    def __init__(self, columns: Sequence[str], terminal: bool) -> None:
        super().__init__(columns)
        self._terminal, self._law = terminal, list[Row]()

    def line(self, row: Row) -> str:
        if "shown_columns" in row:
            self._law.append(row)
            if row["part"] < row["parts"]:
                return ""
        parts = [*_answer(row), Text(), self._details(row)]
        if self._law:
            parts += [Text(), *sketch_of_law(self._law)]
        elif row["path"] and row["path"]["q"]:
            parts += [Text(), *sketch_of_path(row["path"])]
        return _render(parts, self._terminal, wrap=True)

    def _details(self, row: Row) -> Table:
        command, details = command_of(row["command"]), Table.grid(padding=(0, 2))
        details.add_column(style="dim", no_wrap=True)
        details.add_column(overflow="fold")
        inputs = [
            name
            for name in command.input_names
            if row.get(name) is not None and name in (*self.columns, "spins", "set", *PARAMETERS)
        ]
        details.add_row("case", Text(", ".join(f"{name} {readable(name, row)}" for name in inputs)))
        for name, style in command.result.styles().items():
            if (
                row.get(name) is not None
                and not style.meaning
                and name not in _NOT_DETAILS
                and not _is_own_error(name, row)
            ):
                note = wording.PHASES[row[name]] if name == "phase" else style.note
                if name == command.result.error_belongs_to:
                    note = f"{note}, with the error {readable('error', row)}"
                error = f" ± {readable(f'{name}_error', row)}" if row.get(f"{name}_error") else ""
                details.add_row(name, Text.assemble(readable(name, row), error, (f"  ({note})" if note else "", "dim")))
        return details


def _is_own_error(name: str, row: Row) -> bool:
    return name.endswith("_error") and name.removesuffix("_error") in row


def _answer(row: Row) -> Iterator[RenderableType]:
    shape, succeeded = command_of(row["command"]).result, row["status"] in SUCCESSES
    headlines = shape.headlines()
    if headline := next((name for name in headlines if row[name] is not None), None):
        answer = Text(f"{headline} = {readable(headline, row)}", "bold" if succeeded else "bold red")
        yield Text.assemble(
            answer, f"   (error {readable('error', row)})" if row["error"] and not shape.error_belongs_to else ""
        )
        yield Text(style_of(headline, row).meaning or "")
    else:
        yield Text(f"{headlines[0]}: none", "bold")
    if row["message"]:
        yield Text(
            printable(row["message"] if succeeded else f"{row['status']}: {row['message']}"), "" if succeeded else "red"
        )
    if succeeded and (proved := wording.guarantee(row)):
        yield Text(proved)
