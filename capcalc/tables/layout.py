"""Which columns a table has, and a task's results as rows of them."""

from collections.abc import Iterator, Sequence
from typing import Any

from capcalc.basics.errors import InputError
from capcalc.basics.spelling import nearest, quoted
from capcalc.commands import Command
from capcalc.tables.table import Done, Table

Row = dict[str, Any]
_STATUS, _COMMON = ("status", "message"), ("phase", "guarantee")


def _union(*groups: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(name for group in groups for name in group))


class Layout:
    def __init__(self, table: Table, show: str | None) -> None:
        self.table = table
        commands = table.commands
        self.shown = (
            _union(*(command.shown_columns(show) for command in commands if "show" in command.options)) if show else []
        )
        inputs = _union(
            ["command"],
            *(command.inputs_with(table.given_to(command)) for command in commands),
            ["alpha_fraction"] * table.has_fractions,
        )
        self.inputs = [name for name in inputs if name not in self.shown]
        self.headlines = _union(*(command.result.headlines() for command in commands))
        fields = _union(
            self.headlines,
            *(command.result.fields_with(table.given_to(command)) for command in commands),
            ["part", "parts"] * bool(show),
        )
        self.fields = [*(name for name in fields if name not in _STATUS), *_STATUS]

    @property
    def has_several_rows_a_case(self) -> bool:
        """Whether one case can give more than one row."""
        given = () if self.table.is_batch else self.table.given  # any row of a batch may leave an option out
        return bool(self.shown) or any(command.has_several_rows(given) for command in self.table.commands)

    @property
    def is_one_law(self) -> bool:
        has_one_answer = not any(command.has_several_rows(self.table.given) for command in self.table.commands)
        return self.table.is_single and has_one_answer and "density" in self.shown

    def full(self) -> list[str]:
        """The columns for a program to read."""
        if self.shown:
            return (
                self.shown
                if self.table.is_single
                else _union(self.inputs, self.table.passed, self.shown, ["part", "parts"], _STATUS)
            )
        return _union(self.inputs, self.table.passed, self.fields)

    def key_columns(self) -> list[str]:
        """The columns by which a person tells the rows apart."""
        table = self.table
        is_ladder = table.is_single and self.has_several_rows_a_case  # its inputs would be the same in every row
        varied = table.varied or [name for name in table.given if name != "show" and not is_ladder]
        inputs = [name for name in self.inputs if name in varied or (name == "alpha_fraction" and "alpha" in varied)]
        ladders = [command.ladder for command in table.commands if command.ladder and not self.shown]
        return _union(inputs, ladders, table.passed)

    def brief(self) -> list[str]:
        """The columns for a person to read."""
        if self.shown:
            return _union(self.key_columns(), self.shown)
        briefs = (self._brief_fields(command) for command in self.table.commands)
        headlines, rest = (_union(*each) for each in zip(*briefs, strict=True))
        rest.sort(key=lambda name: name in _COMMON)
        return _union(self.key_columns(), headlines, ["error"], rest, ["status"])

    def _brief_fields(self, command: Command) -> tuple[list[str], list[str]]:
        """The headlines that its rows can have, and their other fields for people."""
        shape = command.result
        styles = {
            name: style
            for name, style in shape.styles().items()
            if style.needs in (None, *self.table.given_to(command))
        }
        headlines = [name for name in shape.headlines() if name in styles][: None if self.table.is_batch else 1]
        return headlines, [
            name for name, style in styles.items() if style.is_brief and (shape.has_path or name not in _COMMON)
        ]

    def chosen(self, text: str, structured: bool) -> list[str]:
        """The columns named in `--columns`. JSON has two more."""
        more = ["version", *["path"] * structured, *["law_error"] * ("density" in self.shown)]
        known = _union(self.inputs, self.table.passed, self.shown, self.fields, more)
        by_lower = {name.lower(): name for name in known} | {"kappa": "margin"} | {name: name for name in known}
        names = []
        for word in (word.strip() for word in text.split(",")):
            name = by_lower.get(word) or by_lower.get(word.lower())
            if name not in known:
                guess = nearest(word, known)
                raise InputError(
                    f"there is no column {quoted(word)}: "
                    + (f"did you mean {guess}?" if guess else f"choose from {', '.join(known)}")
                )
            names.append(str(name))
        return _union(names)

    def rows(self, done: Done) -> Iterator[Row]:
        found = []
        for result in done.results:
            row = result.to_dict() | dict(done.task.passed)
            row.pop("shown", None)
            if result.shown and result.succeeded:
                found += [row | {"path": None, "shown_columns": result.shown.columns} | line for line in result.shown]
            else:
                found.append(row | dict.fromkeys(self.shown))
        for part, row in enumerate(found, 1):
            yield row | {"part": part, "parts": len(found)} if "parts" in self.fields else row
