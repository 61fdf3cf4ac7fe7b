"""The text of a user's file, or of standard input."""

import io
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from capcalc.basics.errors import InputError

_MOST_MEGABYTES = 200
_LONGEST_VALUE = 1000  # characters
_ENCODINGS = ["utf-8", "windows-1252"]  # in this order, unless a byte-order mark names another
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how .xlsx and .ods files begin, and .xls files
_LINE = re.compile(r"([^\r\n]*)(?:\r\n|\r|\n)|([^\r\n]+)")
_MARK = "\ufeff"


def read_text(source: str | Path) -> str:
    """Of a file, or of standard input for "-"."""
    from bs4.dammit import UnicodeDammit  # slow to import, and most commands read no file

    if not isinstance(source, str | Path):
        raise InputError(f"expected the name of a file, not {type(source).__name__}")
    is_standard = str(source) == "-"
    try:
        with open(sys.stdin.fileno() if is_standard else source, "rb", closefd=not is_standard) as file:
            data = file.read(_MOST_MEGABYTES * 10**6 + 1)
    except OSError as error:
        raise InputError(f"cannot read {source}: {error.strerror}") from None
    if len(data) > _MOST_MEGABYTES * 10**6:
        raise InputError(f"{source} is larger than {_MOST_MEGABYTES} MB: split it")
    if data.startswith(_WORKBOOKS):
        raise InputError(f"{source} is a workbook (Excel or OpenDocument) or a zip file: save the sheet as CSV")
    if "\0" in (text := UnicodeDammit(data, user_encodings=_ENCODINGS).unicode_markup or ""):
        raise InputError(f"{source} is not text, or is UTF-16 with no byte-order mark: save it as 'CSV UTF-8'")
    return text


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Without their ends, and without the byte-order marks that joined files have in the middle."""
    return enumerate(((line[1] or line[2] or "").lstrip(_MARK) for line in _LINE.finditer(text)), 1)


def is_comment(line: str) -> bool:
    return line.lstrip('" \t').startswith("#")


def streamed_values() -> Iterator[str]:
    """A value for each line of standard input, as soon as it comes."""
    from bs4.dammit import EncodingDetector

    # A private handle, so that a worker's feeder can wait on it while the interpreter shuts down.
    with open(sys.stdin.fileno(), "rb", closefd=False) as file:
        encoding = EncodingDetector.strip_byte_order_mark(file.peek())[1] or _ENCODINGS[0]
        stream = io.TextIOWrapper(file, encoding, errors="replace")
        while line := stream.readline(_LONGEST_VALUE):
            if (value := line.lstrip(_MARK).strip().strip('"')) and not is_comment(value):
                yield value
