"""The records of a JSON document, or of a JSON Lines file."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from capcalc.basics.errors import InputError
from capcalc.basics.spelling import quoted
from capcalc.tables.text import is_comment, numbered_lines


class Record(NamedTuple):
    line: int
    cells: dict[str, Any]
    fault: str | None = None


def _content(text: str) -> Iterator[tuple[int, str]]:
    return ((number, line.strip()) for number, line in numbered_lines(text) if line.strip() and not is_comment(line))


def is_json(text: str) -> bool:
    first = next(_content(text), (0, ""))[1]
    return first.startswith("{") or (first.startswith("[") and first[1:].lstrip()[:1] in ("", "{", "]"))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise InputError(f"the key {quoted(key)} appears twice")
        found[key] = value
    return found


def json_records(text: str) -> Iterator[Record]:
    """An object a line, or one JSON document that holds an object or an array of them."""
    first = next(_content(text), (0, ""))[1]
    if first.startswith("[") or not first.endswith("}"):
        try:
            whole = json.loads(text, object_pairs_hook=_without_repeats)
        except (ValueError, RecursionError) as error:
            if first.startswith("[") or first == "{":
                raise InputError(f"the file is not valid JSON: {error}") from None
        else:
            yield from (_object(*each) for each in enumerate(whole if isinstance(whole, list) else [whole], 1))
            return
    for number, line in _content(text):
        try:
            yield _object(number, json.loads(line, object_pairs_hook=_without_repeats))
        except (ValueError, RecursionError) as error:
            yield Record(number, {}, f"not valid JSON ({getattr(error, 'msg', error)})")


def _object(number: int, value: Any) -> Record:
    return Record(number, value) if isinstance(value, dict) else Record(number, {}, "not a JSON object")
