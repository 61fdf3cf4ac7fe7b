"""The records of a CSV, TSV or JSON Lines file, as people save them."""

import csv
import json
import shutil
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from capcalc.basics.errors import InputError

_LONGEST_LINE = 120_000
_HEADER_WITHIN = 100  # lines
_LONGEST_RECORD = 30  # lines, for a quoted cell with line breaks in it
_DELIMITERS = ("\t", ";", ",", "|", " ")


class Record(NamedTuple):
    line: int
    cells: dict[str, Any]
    fault: str | None = None


@contextmanager
def opened(source: str | Path) -> Iterator[IO[str]]:
    """A private copy of a file, or of standard input for "-", that can be read twice."""
    with tempfile.TemporaryFile() as copy:
        try:
            if str(source) == "-":
                shutil.copyfileobj(sys.stdin.buffer, copy)
            else:
                with open(source, "rb") as original:
                    shutil.copyfileobj(original, copy)
        except OSError as error:
            raise InputError(f"cannot read {source}: {error.strerror}") from None
        copy.flush()
        with open(copy.fileno(), encoding="utf-8-sig", closefd=False) as text:
            yield text


def numbered_lines(file: IO[str]) -> Iterator[tuple[int, str]]:
    file.seek(0)
    for number in count(1):
        try:
            line = file.readline(_LONGEST_LINE)
        except UnicodeDecodeError:
            line = "\0"
        if "\0" in line:
            raise InputError("the file is not UTF-8 text: save it as 'CSV UTF-8'")
        if len(line) == _LONGEST_LINE:
            raise InputError(
                f"line {number} is longer than {_LONGEST_LINE:,} characters: put each case on a line of its own"
            )
        if not line:
            return
        yield number, line


def _content(file: IO[str]) -> Iterator[tuple[int, str]]:
    return (
        (number, line) for number, line in numbered_lines(file) if line.strip() and not line.lstrip().startswith("#")
    )


def is_json(file: IO[str]) -> bool:
    first = next(_content(file), (0, ""))[1].strip()
    return first.startswith("{") or (first.startswith("[") and first[1:].lstrip()[:1] in ("", "{", "]"))


def json_records(file: IO[str]) -> Iterator[Record]:
    """An object a line, or one JSON document that holds an object or an array of them."""
    first = next(_content(file), (0, ""))[1].strip()
    if first.startswith("[") or not first.endswith("}"):
        try:
            whole = json.loads("".join(line for _, line in numbered_lines(file)))
        except (ValueError, RecursionError) as error:
            if first.startswith("[") or first == "{":
                raise InputError(f"the file is not valid JSON: {error}") from None
        else:
            yield from (
                _object(place, each) for place, each in enumerate(whole if isinstance(whole, list) else [whole], 1)
            )
            return
    for number, line in _content(file):
        try:
            yield _object(number, json.loads(line))
        except (ValueError, RecursionError) as error:
            yield Record(number, {}, f"not valid JSON ({getattr(error, 'msg', 'too large')})")


def _object(number: int, value: Any) -> Record:
    return Record(number, value) if isinstance(value, dict) else Record(number, {}, "not a JSON object")


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]


def _split(text: str, delimiter: str) -> tuple[list[str], bool]:
    """The cells of a record, and whether its quotes are all closed."""
    reader = csv.reader([text, "\n"], delimiter=delimiter, skipinitialspace=True)
    try:
        return next(reader), reader.line_num == 1
    except csv.Error:
        return [text], False


def find_header(file: IO[str], score: Callable[[str], float]) -> Header:
    """The line and delimiter that give the most known column names. `score` says how well a name is known."""
    candidates = []
    for number, line in islice(numbered_lines(file), _HEADER_WITHIN):
        for rank, delimiter in enumerate(_DELIMITERS):
            names = [
                name.strip()
                for name in _split(line.lstrip("# ").rstrip("\n " if delimiter == " " else "\n"), delimiter)[0]
            ]
            scores = [score(name) for name in names[:200] if name]
            if sum(scores) and (delimiter != " " or min(scores) == 1):
                merit = not line.lstrip().startswith("#"), sum(scores), sum(scores) / len(scores), -number, -rank
                candidates.append((merit, Header(number, delimiter, names)))
    if not candidates:
        raise InputError("the file has no header: its first row must name the columns, such as spins,set,K,margin")
    return max(candidates, key=lambda each: each[0])[1]


def delimited_records(file: IO[str], header: Header, first_is_text: bool) -> Iterator[Record]:
    """The rows below the header. If the first column is free text, a row that fills every column may begin with #."""
    lines, held = islice(numbered_lines(file), header.line, None), deque[tuple[int, str]]()
    width = len(header.names)
    while taken := held.popleft() if held else next(lines, None):
        number, text = taken
        cells, closed = _split(text, header.delimiter)
        if text.lstrip('" \t').startswith("#") and not (first_is_text and len(cells) == width > 1 and any(cells[1:])):
            continue
        # A quoted cell may span lines. A stray quote must not swallow the rows after it, so they are put back.
        if not closed:
            held.extend(islice(lines, _LONGEST_RECORD - len(held)))
            for extra in range(1, len(held) + 1):
                joined, closed = _split(text + "".join(line for _, line in islice(held, extra)), header.delimiter)
                if closed:
                    swallowed = any(
                        len(_split(line, header.delimiter)[0]) >= width > 1 for _, line in islice(held, extra)
                    )
                    closed = len(joined) <= width and not (swallowed and len(cells) >= width)
                    break
            if closed:
                cells = joined
                for _ in range(extra):
                    held.popleft()
        stripped = [cell.strip() for cell in cells]
        if not any(stripped) or [cell.lstrip("\ufeff") for cell in stripped] == header.names:
            continue
        fault = None
        if not closed:
            fault = "a quote is never closed"
        elif any(stripped[width:]):
            fault = (
                f"the row has {len(cells)} cells and the header {width}: quote a cell that holds {header.delimiter!r}"
            )
        yield Record(number, dict(zip(header.names, stripped, strict=False)), fault)
