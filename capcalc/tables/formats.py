"""Rows as text, in each format. Users' text stays text in all of them."""

import csv
import io
import json
import math
import re
from collections.abc import Sequence
from typing import Any

from capcalc.basics.spelling import is_decimal, printable
from capcalc.tables.digits import readable, style_of
from capcalc.tables.layout import Row

SUFFIXES = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".md": "markdown",
    ".tex": "latex",
    ".txt": "table",
}


class Format:
    """`opening`, then `line` for each row, then `closing`."""

    def __init__(self, columns: Sequence[str]) -> None:
        self.columns = columns

    def opening(self) -> str:
        return ""

    def line(self, row: Row) -> str:
        raise NotImplementedError

    def closing(self) -> str:
        return ""

    def whole(self, rows: Sequence[Row]) -> str:
        return self.opening() + "".join(map(self.line, rows)) + self.closing()


class Value(Format):
    """The headline alone; `columns` lists the fields that may hold it."""

    def line(self, row: Row) -> str:
        found = [row[name] for name in self.columns if row.get(name) is not None and style_of(name, row).meaning]
        return f"{found[0]!r}\n" if found and row["status"] == "ok" else "nan\n"


def cell_text(value: Any) -> str:
    """Round-trip floats. An apostrophe stops a spreadsheet from running text as a formula."""
    if isinstance(value, list | tuple) and not any(isinstance(each, list | tuple | dict) for each in value):
        value = (";" if any(isinstance(each, str) for each in value) else ",").join(map(str, value))
    text = (
        ""
        if value is None
        else json.dumps(value, default=str)
        if isinstance(value, list | tuple | dict)
        else str(value)
    )
    is_signed_number = is_decimal(text) or re.fullmatch(r"[+-]\d*,\d+", text) is not None
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) and not is_signed_number else text


class Csv(Format):
    delimiter = ","

    def _record(self, cells: Sequence[Any]) -> str:
        buffer = io.StringIO()
        # The default terminator makes the writer quote both kinds of line break.
        csv.writer(buffer, delimiter=self.delimiter).writerow(map(cell_text, cells))
        return buffer.getvalue().removesuffix("\r\n") + "\n"

    def opening(self) -> str:
        return self._record(self.columns)

    def line(self, row: Row) -> str:
        return self._record([row.get(name) for name in self.columns])


class Tsv(Csv):
    delimiter = "\t"


def strict(value: Any) -> Any:
    """JSON has no infinities, so they become strings."""
    if isinstance(value, dict):
        return {key: strict(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [strict(each) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


class JsonLines(Format):
    """With no columns, a row keeps all its own fields."""

    def text(self, row: Row, indent: int | None = None) -> str:
        record = {name: row.get(name) for name in self.columns} if self.columns else row
        return json.dumps(strict(record), allow_nan=False, indent=indent, default=str)

    def line(self, row: Row) -> str:
        return self.text(row) + "\n"


class JsonObject(JsonLines):
    def line(self, row: Row) -> str:
        return self.text(row, indent=2) + "\n"


class JsonArray(JsonLines):
    _separator = "\n"

    def opening(self) -> str:
        return "["

    def line(self, row: Row) -> str:
        separator, self._separator = self._separator, ",\n"
        return separator + self.text(row)

    def closing(self) -> str:
        return "\n]\n"


class Markdown(Format):
    def _record(self, cells: Sequence[str]) -> str:
        return (
            "| "
            + " | ".join(re.sub(r"([\\`*|\[\]<>&~$!#]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", cell) for cell in cells)
            + " |\n"
        )

    def opening(self) -> str:
        return self._record([printable(name) for name in self.columns]) + "|" + " --- |" * len(self.columns) + "\n"

    def line(self, row: Row) -> str:
        return self._record([readable(name, row) for name in self.columns])


FORMATS: dict[str, type[Format]] = {
    "csv": Csv,
    "tsv": Tsv,
    "json": JsonArray,
    "jsonl": JsonLines,
    "markdown": Markdown,
}
