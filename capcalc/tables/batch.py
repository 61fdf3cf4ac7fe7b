"""From the records of a batch file to tasks."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from rich.cells import cell_len

from capcalc.basics.errors import InputError
from capcalc.basics.spelling import choice, plain, quoted
from capcalc.commands import COMMANDS, OPTIONS, Command
from capcalc.commands.alphabets import ANY_SPINS
from capcalc.commands.options import PRIORS, SPINS
from capcalc.constraints.named import ALIASES, PARAMETERS
from capcalc.tables.columns import RESERVED, near_miss, option_named, parameter_mentioned
from capcalc.tables.delimited import Header, delimited_records, find_header
from capcalc.tables.grid import is_fraction
from capcalc.tables.ranges import is_sweep, require_few_rows
from capcalc.tables.records import Record, is_json, json_records
from capcalc.tables.table import Table, Task

_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+(e[+-]?\d+)?c?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_MOST_COLUMNS = 500


def _require_readable(name: str, value: Any) -> None:
    """Commands may read an option differently, so a default is refused only if none can read it."""
    refusals = []
    for option in (command.options[name] for command in COMMANDS.values() if name in command.options):
        try:
            option.read(value, name)
            return
        except InputError as error:
            refusals.append(error)
    raise refusals[0]


class Batch:
    """Reads a file's text, or rows, once to learn its columns and commands, and again as its tasks are asked for."""

    def __init__(self, cases: str | Sequence[Mapping[Any, Any]], defaults: Mapping[str, Any]) -> None:
        self._cases = cases
        self._defaults = {ALIASES.get(name, name): value for name, value in defaults.items() if value is not None}
        for name, value in self._defaults.items():
            if name != "command" and name not in OPTIONS:
                raise InputError(f"batch has no option {name}", name)
            if name == "command":
                choice(value, name, COMMANDS)
            elif isinstance(value, str) and is_sweep(value, OPTIONS[name].sweep):
                raise InputError(f"batch takes one default for {name}, not a sweep: put the values in the file", name)
            else:
                _require_readable(name, value)
        self._header: Header | None = find_header(cases) if isinstance(cases, str) and not is_json(cases) else None
        self._has_decimal_commas = False
        if self._header:
            self._require_distinct(self._header.names)

    @staticmethod
    def _require_distinct(names: list[str]) -> None:
        spelt = [name.lower() if option_named(name) else name for name in names if name]
        if twice := next((name for name in spelt if spelt.count(name) > 1), None):
            raise InputError(f"the column {quoted(twice)} appears twice: remove or rename one")

    def _records(self) -> Iterator[Record]:
        if not isinstance(self._cases, str):
            return (Record(line, {str(key): row[key] for key in row}) for line, row in enumerate(self._cases, 1))
        return delimited_records(self._cases, self._header) if self._header else json_records(self._cases)

    def table(self, source: str | Path, notify: Callable[[str], None]) -> Table:
        widest = dict.fromkeys((name for name in self._header.names if name) if self._header else (), 0)
        commands: dict[str, Command] = {}
        used: dict[str, set[str]] = {}
        count, has_fractions = 0, False
        for count, record in enumerate(self._records(), 1):
            require_few_rows(count)
            for column, cell in record.cells.items():
                if self._header is None or cell:
                    widest[column] = max(widest.get(column, 0), cell_len(str(cell)))
            if len(widest) > _MOST_COLUMNS:
                raise InputError(f"the file has more than {_MOST_COLUMNS} columns")
            task = self._task(record)
            if task.fault is None or not commands:
                commands[task.command.name] = task.command
            used.setdefault(task.name, set()).update(task.options)
            has_fractions = has_fractions or is_fraction(task.options.get("alpha"))
            self._has_decimal_commas |= any(
                isinstance(cell, str) and _DECIMAL_COMMA.fullmatch(plain(cell)) is not None
                for name, cell in record.cells.items()
                if option_named(name)
            )
        if not count:
            raise InputError("the file has no cases below its header")
        options = [name for column in widest if (name := option_named(column))]
        passed = [column for column in widest if not option_named(column)]
        known = [
            "command",
            "spins",
            *ALIASES,
            *(name for command in commands.values() for name in command.options if name != "show"),
        ]
        self._require_no_near_miss(
            passed, known, is_default_used=not {"set", *PARAMETERS} & {*options, *self._defaults}
        )
        if not {"command", "spins"} & {*options, *self._defaults}:
            raise InputError("the file has no spins or command column: add one, or give --spins or --command")
        renamed = {column: self._output_name(column, passed) for column in passed}
        if passed:
            notify(
                "passing through: "
                + ", ".join(old if old == new else f"{old} (as {new})" for old, new in renamed.items())
            )
        tasks = (
            self._task(record)._replace(passed={new: record.cells.get(old) for old, new in renamed.items()})
            for record in self._records()
        )
        given = list(dict.fromkeys([*options, *self._defaults]))
        return Table(
            tasks,
            count,
            list(commands.values()),
            given,
            list(dict.fromkeys(options)),
            list(renamed.values()),
            has_fractions=has_fractions,
            sources=[Path(source)],
            is_batch=True,
            widest={option_named(column) or renamed[column]: width for column, width in widest.items()},
            used=used,
        )

    @staticmethod
    def _require_no_near_miss(passed: list[str], known: list[str], is_default_used: bool) -> None:
        for column in passed:
            if guess := near_miss(column, known) or (is_default_used and parameter_mentioned(column)):
                raise InputError(
                    f"the column {quoted(column)} is not an option: did you mean {guess}? Rename it either way"
                )

    @staticmethod
    def _output_name(column: str, passed: list[str]) -> str:
        name = column
        if name.lower() in RESERVED:
            name = f"input_{name}"
            while name in passed:
                name = f"input_{name}"
        return name

    def _task(self, record: Record) -> Task:
        cells: dict[str, Any] = {}
        fault = InputError(record.fault) if record.fault else None
        for column, cell in record.cells.items():
            if (name := option_named(column)) and cell is not None and not (isinstance(cell, str) and not cell):
                if name in cells:
                    fault = fault or InputError(f"{name} is given twice", column)
                try:
                    cells[name] = self._read_cell(name, cell)
                except InputError as error:
                    cells[name], fault = cell, fault or error
        try:
            command = self._command(cells)
        except InputError as error:
            return Task(PRIORS[0], {"spins": None, **cells}, {}, record.line, fault or error)
        options = {
            name: cell
            for name, cell in cells.items()
            if name != "command" and (name != "spins" or name in command.options)
        }
        # R writes NA for an empty cell. Where the row would use the option, it is refused as no value.
        filled = {name: cell for name, cell in options.items() if cell != "NA"}
        options = {
            name: cell
            for name, cell in options.items()
            if name in filled or command.takes_default(name, filled, self._defaults | {name: cell})
        }
        if unused := next((name for name in options if name not in command.options), None):
            fault = fault or InputError(
                f"{command.name} does not use {unused}: empty the cell, or name another command", unused
            )
        defaults = {
            name: value
            for name, value in self._defaults.items()
            if command.takes_default(name, options, self._defaults)
        }
        return Task(command.name, defaults | options, {}, record.line, fault)

    def _read_cell(self, name: str, cell: Any) -> Any:
        if not isinstance(cell, str):
            return cell
        if re.match(r"'[=+\-@]", cell):  # the guard that our own tables put before a formula
            cell = cell[1:]
        option = OPTIONS.get(name)
        if self._header is None or option is None or not (option.is_list or option.sweep == "numbers"):
            return cell
        text, delimiter = plain(cell), self._header.delimiter
        if option.may_be_large and (grouped := _THOUSANDS.fullmatch(text)):
            settled = delimiter == ";" if grouped[1] == "," else not self._has_decimal_commas
            if not settled:
                raise InputError(
                    f"{quoted(cell)} may have a thousands separator or a decimal one: write it as 1500, or as 1.5",
                    name,
                )
        if not _DECIMAL_COMMA.fullmatch(text) or (delimiter == "," and option.is_list):
            return cell
        if delimiter == ",":
            raise InputError(
                f"{quoted(cell)} may be a decimal comma or a list, and a cell is never a sweep: use a decimal point",
                name,
            )
        return text.replace(",", ".")

    def _command(self, cells: dict[str, Any]) -> Command:
        named, spins = cells.get("command", self._defaults.get("command")), cells.get("spins")
        if named is None:
            if spins is None and "spins" not in self._defaults:
                raise InputError("the row names no command and no spins", "spins")
            return COMMANDS[ANY_SPINS.read(spins or self._defaults["spins"], "spins")]
        command = COMMANDS[choice(re.sub(r"[_ ]", "-", str(named).strip()), "command", COMMANDS)]
        if command.spins and spins is not None and SPINS.read(spins, "spins") != command.spins:
            raise InputError(f"the command {command.name} is not for {quoted(spins)} spins", "spins")
        return command
