"""From the records of a batch file to tasks."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields
from pathlib import Path
from typing import IO, Any

from capcalc.basics.errors import InputError
from capcalc.basics.spelling import choice, nearest, plain, quoted
from capcalc.commands import COMMANDS, OPTIONS, Command
from capcalc.commands.options import PRIORS, SPINS
from capcalc.constraints.named import ALIASES
from capcalc.tables.grid import is_fraction
from capcalc.tables.ranges import is_sweep, require_few_rows
from capcalc.tables.records import Header, Record, delimited_records, find_header, is_json, json_records
from capcalc.tables.table import Table, Task

_GREEK = {"κ": "margin", "δ": "delta", "α": "alpha", "β": "beta", "γ": "gamma", "tolerance": "tol"}
_COLUMNS = {name.lower(): name for name in (*OPTIONS, "command") if name != "show"} | ALIASES | _GREEK
_RESULT_FIELDS = {each.name for command in COMMANDS.values() for each in fields(command.result)}
_RESERVED = _RESULT_FIELDS | {"version", "alpha_fraction", "show", "h", "density", "cdf", "mu"}
_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+(e[+-]?\d+)?c?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_NEAR, _NEAR_SCORE, _LONGEST_NAME = 0.8, 0.4, 20
_MOST_COLUMNS = 500


def _option_named(column: str) -> str | None:
    return _COLUMNS.get(column.strip().lstrip("-").lower())


def _near_miss(column: str, known: list[str]) -> str | None:
    if column.strip().lower() in _RESERVED or len(column) < 3:
        return None
    scrambled = (name for name in known if sorted(name.lower()) == sorted(column.lower()))
    # "margin (kappa)" or "K value" is surely meant as the option, and would otherwise be silently ignored.
    annotated = (name for name in known if re.match(rf"{name}(\s*[(\[=*]|[ _]values?$)", column, re.IGNORECASE))
    return nearest(column, known, cutoff=_NEAR) or next(scrambled, None) or next(annotated, None)


def _score(column: str) -> float:
    return (
        1
        if _option_named(column)
        else _NEAR_SCORE
        if len(column) < _LONGEST_NAME and _near_miss(column, list(_COLUMNS))
        else 0
    )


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
    """Reads the file once to learn its columns and commands, and again as its tasks are asked for."""

    def __init__(self, file: IO[str], defaults: Mapping[str, Any]) -> None:
        self._file = file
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
        self._header: Header | None = None if is_json(file) else find_header(file, _score)
        self._has_decimal_commas = False
        if self._header:
            self._require_distinct(self._header.names)

    @staticmethod
    def _require_distinct(names: list[str]) -> None:
        spelt = [name.lower() if _option_named(name) else name for name in names if name]
        if twice := next((name for name in spelt if spelt.count(name) > 1), None):
            raise InputError(f"the column {quoted(twice)} appears twice: remove or rename one")

    def _records(self) -> Iterator[Record]:
        if self._header is None:
            return json_records(self._file)
        # A column with no name, such as the index that pandas writes, passes through under its number.
        named = self._header._replace(
            names=[name or f"column_{place}" for place, name in enumerate(self._header.names, 1)]
        )
        return delimited_records(self._file, named, first_is_text=not _option_named(named.names[0]))

    def table(self, source: str | Path, notify: Callable[[str], None]) -> Table:
        columns: dict[str, bool] = dict.fromkeys(
            (name for name in self._header.names if name) if self._header else (), True
        )
        commands: dict[str, Command] = {}
        count, has_fractions = 0, False
        for count, record in enumerate(self._records(), 1):
            require_few_rows(count)
            columns |= {name: True for name, cell in record.cells.items() if self._header is None or cell}
            if len(columns) > _MOST_COLUMNS:
                raise InputError(f"the file has more than {_MOST_COLUMNS} columns")
            task = self._task(record)
            if task.fault is None or not commands:
                commands[task.command.name] = task.command
            has_fractions = has_fractions or is_fraction(task.options.get("alpha"))
            self._has_decimal_commas |= any(
                isinstance(cell, str) and _DECIMAL_COMMA.fullmatch(plain(cell)) is not None
                for name, cell in record.cells.items()
                if _option_named(name)
            )
        if not count:
            raise InputError("the file has no cases below its header")
        options = [name for column in columns if (name := _option_named(column))]
        passed = [column for column in columns if not _option_named(column)]
        known = [
            "command",
            "spins",
            *ALIASES,
            *(name for command in commands.values() for name in command.options if name != "show"),
        ]
        for column in passed:
            if guess := _near_miss(column, known):
                raise InputError(
                    f"the column {quoted(column)} is not an option: did you mean {guess}? Rename it either way"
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
        )

    @staticmethod
    def _output_name(column: str, passed: list[str]) -> str:
        name = column
        if name.lower() in _RESERVED:
            name = f"input_{name}"
            while name in passed:
                name = f"input_{name}"
        return name

    def _task(self, record: Record) -> Task:
        cells: dict[str, Any] = {}
        fault = InputError(record.fault) if record.fault else None
        for column, cell in record.cells.items():
            if (name := _option_named(column)) and cell not in (None, ""):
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
            return COMMANDS[SPINS.read(spins or self._defaults["spins"], "spins")]
        command = COMMANDS[choice(re.sub(r"[_ ]", "-", str(named).strip()), "command", COMMANDS)]
        if command.spins and spins is not None and SPINS.read(spins, "spins") != command.spins:
            raise InputError(f"the command {command.name} is not for {quoted(spins)} spins", "spins")
        return command
