"""Which columns a table has, and a task's results as rows of them."""

from collections.abc import Iterator, Sequence
from typing import Any

from capcalc.errors import InputError
from capcalc.spelling import nearest, quoted
from capcalc.tables.table import Done, Table

Row = dict[str, Any]
_STATUS = ("status", "message")
_BRIEF = (
    "kind",
    "transition",
    "r",
    "limit",
    "claimed",
    "value_check",
    "headline_check",
    "first_order_check",
    "phase",
    "guarantee",
)


def _union(*groups: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(name for group in groups for name in group))


class Layout:
    def __init__(self, table: Table, show: str | None) -> None:
        self.table = table
        commands = table.commands
        self.shown = (
            _union(*(command.shown_columns(show) for command in commands if "show" in command.names)) if show else []
        )
        inputs = _union(
            ["command"], *(command.input_names for command in commands), ["alpha_fraction"] * table.has_fractions
        )
        self.inputs = [name for name in inputs if name not in self.shown]
        self.headlines = _union(*(command.result.headlines for command in commands))
        fields = _union(
            self.headlines, *(command.result.columns() for command in commands), ["part", "parts"] * bool(show)
        )
        self.fields = [*(name for name in fields if name not in _STATUS), *_STATUS]

    @property
    def has_several_rows_a_case(self) -> bool:
        """Whether one case can give more than one row."""
        names = [command.name for command in self.table.commands]
        return (
            bool(self.shown)
            or "threshold" in names
            or ("harden" in names and (self.table.is_batch or "beta" not in self.table.given))
        )

    def full(self) -> list[str]:
        """The columns for a program to read."""
        if self.shown:
            return (
                self.shown
                if self.table.is_single
                else _union(self.inputs, self.table.passed, self.shown, ["part", "parts"], _STATUS)
            )
        return _union(self.inputs, self.table.passed, self.fields)

    def brief(self) -> list[str]:
        """The columns for a person to read."""
        table = self.table
        is_ladder = table.is_single and self.has_several_rows_a_case  # its inputs would be the same in every row
        varied = table.varied or [name for name in table.given if name != "show" and not is_ladder]
        inputs = [name for name in self.inputs if name in varied or (name == "alpha_fraction" and "alpha" in varied)]
        if self.shown:
            return _union(inputs, table.passed, self.shown)
        names = [command.name for command in table.commands]
        headlines = self.headlines
        if names in (["harden"], ["rate"]):
            is_first = ("alpha" if names == ["harden"] else "at") in table.given
            headlines = headlines if table.is_batch else [headlines[0 if is_first else 1]]
        rest = [name for name in _BRIEF if name in self.fields and (name != "r" or "teacher" in table.given)]
        rest = [name for name in rest if names != ["simulate"] or name == "limit"]
        return _union(inputs, ["beta"] * ("harden" in names), table.passed, headlines, ["error"], rest, ["status"])

    def chosen(self, text: str, structured: bool) -> list[str]:
        """The columns named in `--columns`. JSON has two more."""
        known = _union(self.inputs, self.table.passed, self.shown, self.fields, ["version"], ["path"] * structured)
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
                lines = (dict(zip(result.shown.columns, line, strict=True)) for line in result.shown.rows)
                found += [row | {"path": None, "shown_columns": self.shown} | line for line in lines]
            else:
                found.append(row | dict.fromkeys(self.shown))
        for part, row in enumerate(found, 1):
            yield row | {"part": part, "parts": len(found)} if "parts" in self.fields else row
