"""`--pivot`: one column of headlines for each value of a swept option."""

from collections import Counter
from collections.abc import Callable

from capcalc.basics.errors import InputError
from capcalc.basics.spelling import quoted
from capcalc.commands import command_of
from capcalc.constraints.named import ALIASES
from capcalc.tables.digits import Borrowed, readable
from capcalc.tables.formats import Format
from capcalc.tables.layout import Layout, Row


class Pivot(Format):
    """It waits for the last row, and then writes through another format."""

    def __init__(self, layout: Layout, name: str, format_with: Callable[[list[str]], Format]) -> None:
        swept = {each.lower(): each for each in layout.table.varied}
        if (option := swept.get(ALIASES.get(word := name.strip().lstrip("-").lower(), word))) is None:
            choices = f"choose from {', '.join(swept.values())}" if swept else "give one several values"
            raise InputError(f"--pivot takes a swept option, not {quoted(name)}: {choices}")
        if layout.shown:
            raise InputError("--pivot arranges headlines, and --show a table: drop one")
        super().__init__([each for each in layout.key_columns() if each not in (option, "alpha_fraction")])
        self._option, self._format_with = option, format_with
        self._rows: list[Row] = []

    def line(self, row: Row) -> str:
        # A load that was given as a fraction of the capacity differs from row to row, and the fraction does not.
        load = {"alpha": f"{row['alpha_fraction']:g}c"} if row.get("alpha_fraction") is not None else {}
        self._rows.append(row | load | {"path": None})
        return ""

    def closing(self) -> str:
        keys = [name for name in self.columns if any(row.get(name) is not None for row in self._rows)]
        lines: dict[tuple[object, ...], Row] = {}
        headings, seen = dict[str, None](), Counter[tuple[str, ...]]()
        for row in self._rows:
            key, heading = (
                tuple(readable(name, row) for name in keys),
                f"{self._option} = {readable(self._option, row)}",
            )
            headlines = command_of(row["command"]).result.headlines()
            cell = Borrowed(
                next((each for each in headlines if row.get(each) is not None), headlines[0]), row, self._option
            )
            # A case with several answers gets a line for each.
            seen[*key, heading] += 1
            lines.setdefault((*key, seen[*key, heading]), {name: row.get(name) for name in keys})
            lines[*key, seen[*key, heading]][heading], headings[heading] = cell, None
        format = self._format_with([*keys, *headings])
        return format.whole(list(lines.values())) if lines else ""
