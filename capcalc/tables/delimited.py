"""The header and the rows of a table whose cells are split by commas, semicolons, tabs, bars or spaces."""

import csv
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from capcalc.basics.errors import InputError
from capcalc.tables.columns import is_value, near_miss, option_named
from capcalc.tables.records import Record
from capcalc.tables.text import is_comment, numbered_lines

_HEADER_WITHIN, _NAMES_JUDGED = 100, 200  # lines, and cells of each
_DELIMITERS = ("\t", ";", ",", "|", " ")
_ROW_NAMES = "row"


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]
    has_row_names: bool = False  # as R writes them: a first column that the header does not name


def _prepared(line: str, delimiter: str) -> str:
    return (line.expandtabs(1).strip() if delimiter == " " else line) + "\n"


def _cells(line: str, delimiter: str) -> list[str]:
    """Of one line alone."""
    try:
        cells = next(csv.reader([_prepared(line, delimiter)], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []
    return [cell.strip() for cell in cells]


def _have_row_names(rows: list[str], delimiter: str, width: int) -> bool:
    """One cell too many in each row may also be a decimal comma, so the first cells must look like names."""
    split = [_cells(row, delimiter) for row in rows]
    if not rows or any(len(cells) != width + 1 or not cells[-1] for cells in split):
        return False
    firsts = [cells[0] for cells in split]
    are_counted = any(firsts == [str(start + index) for index in range(len(rows))] for start in (0, 1))
    are_quoted = all(row.startswith('"') for row in rows)
    return are_quoted and are_counted if delimiter == "," else are_quoted or (are_counted and len(rows) > 1)


def _merit(header: Header, line: str, rows: list[str]) -> tuple[float, ...] | None:
    """How much a line looks like the header of the rows below it; None if it cannot be."""
    names = [name for name in header.names[:_NAMES_JUDGED] if name]
    known = sum(option_named(name) is not None for name in names)
    fits = header.has_row_names or not rows or len(_cells(rows[0], header.delimiter)) == len(header.names)
    if not (known or any(map(near_miss, names))) or (header.delimiter == " " and not fits):
        return None
    return not any(map(is_value, names)), fits, known > 0, not is_comment(line), known, known / len(names)


def find_header(text: str) -> Header:
    """A header may follow a title and comments, or be a comment itself."""
    lines, candidates = list(islice(numbered_lines(text), _HEADER_WITHIN)), []
    for number, line in lines:
        rows = [row for _, row in lines[number:] if row.strip(" \t,;") and not is_comment(row)]
        for rank, delimiter in enumerate(_DELIMITERS):
            header = Header(number, delimiter, _cells(line.lstrip("# "), delimiter))
            if _merit(header, line, []):  # only then is it worth splitting all the rows
                header = header._replace(has_row_names=_have_row_names(rows, delimiter, len(header.names)))
                if merit := _merit(header, line, rows):
                    candidates.append(((*merit, header.has_row_names, -number, -rank), header))
    if not candidates:
        raise InputError("the file has no header: its first row must name the columns, such as spins,set,K,margin")
    return max(candidates)[1]


def column_names(header: Header) -> list[str]:
    """A column with no name, such as the index that pandas writes, goes under its number."""
    named = [name or f"column_{place}" for place, name in enumerate(header.names, 1)]
    return [_ROW_NAMES] * header.has_row_names + named


def _rows(text: str, header: Header) -> Iterator[tuple[int, list[str]]]:
    """The cells of each row below the header, and the line on which it begins."""
    names, delimiter = column_names(header), header.delimiter
    taken: list[tuple[int, str]] = []  # the lines of the row that is being read

    def is_label(line: str) -> bool:
        """Free text in the first column may begin with #, in a row that fills every column."""
        cells = _cells(line, delimiter)
        return not option_named(names[0]) and cells[0] != "#" and len(cells) == len(names) > 1 and any(cells[1:])

    def lines() -> Iterator[str]:
        for number, line in islice(numbered_lines(text), header.line, None):
            if taken or not is_comment(line) or is_label(line):
                taken.append((number, _prepared(line, delimiter)))
                yield taken[-1][1]

    try:
        for cells in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True):
            if any("\n" in cell for cell in cells):  # a stray quote must not swallow the rows after it
                next(csv.reader((line for _, line in taken), delimiter=delimiter, skipinitialspace=True, strict=True))
            yield taken[0][0], [cell.strip() for cell in cells]
            taken.clear()
    except csv.Error as error:
        raise InputError(f"line {taken[0][0]}: a quote is never closed, or a cell is too long ({error})") from None


def delimited_records(text: str, header: Header) -> Iterator[Record]:
    names = column_names(header)
    for line, cells in _rows(text, header):
        if any(cells) and cells != header.names:  # joined files repeat their header
            fault = (
                f"the row has {len(cells)} cells and the header {len(names)}: "
                f"quote a cell that holds {header.delimiter!r}"
            )
            yield Record(line, dict(zip(names, cells, strict=False)), fault if any(cells[len(names) :]) else None)
