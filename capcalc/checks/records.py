"""Read a saved or hand-written result: the question that it answers, and its path."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

from capcalc.basics.errors import InputError
from capcalc.basics.overlap_path import OverlapPath
from capcalc.basics.spelling import nearest, number, quoted
from capcalc.commands import COMMANDS, Command
from capcalc.constraints.named import ALIASES
from capcalc.parisi.functional.path import ThermalPath
from capcalc.parisi.model import Model
from capcalc.quadrature.resolution import FINE

Record = Mapping[str, Any]
_MOST_LEVELS = 100
_NEAR = 0.8
_FRAME_KEYS = ("command", "version", "part", "parts")
_PATH_KEYS = ("path", "q", "gamma", "mu", "c", "a")


def command_in(record: Record) -> Command:
    verifiable = {name: command for name, command in COMMANDS.items() if command.is_verifiable}
    if (name := record.get("command") or _implied_command(record, verifiable)) not in list(verifiable):
        raise InputError(f"verify checks the results of {', '.join(verifiable)}, not of {quoted(name)}", "command")
    if record.get("status", "ok") in ("invalid", "failed"):
        raise InputError("this row holds a failure, and no result to check", "status")
    command = verifiable[name]
    # A saved result has every input, and may carry a batch file's own columns.
    is_saved = record.keys() >= {"version", *command.inputs_with(())}
    for key in () if is_saved else unread_keys(record, command):
        if guess := nearest(str(key), _known_keys(command), cutoff=_NEAR):
            raise InputError(f"{quoted(key)} is not a field: did you mean {guess}?", key)
        if "version" not in record and not isinstance(record[key], str | None):  # it may be meant as an input
            raise InputError(f"{quoted(key)} is not a field of {command.name}: drop it, or make it text", key)
    return command


def _known_keys(command: Command) -> list[str]:
    return [*command.options, *command.input_names, *command.result.styles(), *ALIASES, *_FRAME_KEYS, *_PATH_KEYS]


def unread_keys(record: Record, command: Command) -> list[str]:
    known = _known_keys(command)
    return [key for key in record if key not in known]


def _implied_command(record: Record, commands: Mapping[str, Command]) -> str:
    """For a hand-written record: of the commands that have its options, the one with its headline, or the plainest."""
    options = record.keys() & {name for command in commands.values() for name in command.input_names}
    fitting = [
        command
        for command in commands.values()
        if options <= set(command.input_names)
        and set(command.required) <= options
        and command.spins in (None, str(record.get("spins")).lower())
    ]
    headed = [command for command in fitting if command.result.headlines()[0] in record]
    if chosen := headed or [
        command for command in fitting if not any(each.instead_of for each in command.options.values())
    ]:
        return chosen[0].name
    raise InputError(f'the record does not say what it is: add "command", one of {", ".join(commands)}', "command")


def options_in(record: Record, command: Command) -> dict[str, Any]:
    return {key: value for key, value in record.items() if ALIASES.get(key, key) in command.options and key != "show"}


def has_path(record: Record) -> bool:
    return record.get("path") is not None or "q" in record


def _listed(path: Any, name: str) -> tuple[float, ...]:
    if not isinstance(path, Mapping) or not isinstance(path.get(name), list | tuple) or len(path[name]) > _MOST_LEVELS:
        raise InputError(f"the path needs a list {name}, of at most {_MOST_LEVELS} numbers", "path")
    values = tuple(number(each, name) for each in path[name])
    if any(after < before for before, after in pairwise((0, *values))):
        raise InputError(f"the path's {name} must not decrease, or be negative", "path")
    return values


def path_in(record: Record, model: Model, is_hard: bool) -> OverlapPath:
    given, height = record.get("path") or record, model.temperature.height
    q, heights = _listed(given, "q"), _listed(given, height)
    if len(q) != len(heights) or max(q, default=0) > 1:
        raise InputError(f"the path needs one {height} for each q, with q ≤ 1", "path")
    path = model.temperature.pick(_thermal, _ground)(given, q, heights, model, is_hard)
    tail = 1 - path.q[-1] if path.c is None else path.c
    if tail < 0 or (tail == 0 and (is_hard or not model.prior.is_discrete)):
        raise InputError("the functional is infinite on this path: it needs q < 1, or c > 0", "path")
    if not model.prior.is_discrete:
        return path
    if path.gamma and given.get("a") is None:
        # The engine only suggests the fields; whether they attain the maximum is checked like any others.
        return model.prior.cost_at(model.temperature).at(ThermalPath.of(path), FINE).public_path(0)
    if len(fields := _listed(given, "a")) != path.steps + 1 or not (path.gamma or fields[-1]):
        raise InputError(
            f"the path's a must have {path.steps + 1} values, and at zero temperature a positive last one", "path"
        )
    return replace(path, a=fields)


def _thermal(given: Record, q: tuple[float, ...], gamma: tuple[float, ...], model: Model, is_hard: bool) -> OverlapPath:
    if gamma[-1:] != (1,):
        raise InputError("the path's gamma must end at 1", "path")
    return OverlapPath(q, gamma)


def _ground(given: Record, q: tuple[float, ...], mu: tuple[float, ...], model: Model, is_hard: bool) -> OverlapPath:
    return OverlapPath(q, mu=mu, c=number(given.get("c", 1 if is_hard else None), "c"))
