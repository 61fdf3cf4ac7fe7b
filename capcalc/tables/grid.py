"""Sweeps: the grid of cases that lists and ranges of options make."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sized
from itertools import islice
from typing import Any

from capcalc.basics.spelling import is_number
from capcalc.commands import Command
from capcalc.tables.ranges import MOST_ROWS, Values, is_sweep, parse_values, require_few_rows
from capcalc.tables.table import Table, Task

_MEASURED = 1000  # values of a sweep that set the width of its column
_Key = tuple[str, int | None]  # an option, and its place if it is repeated


def grid(command: Command, options: Mapping[str, Any]) -> Table:
    """Each option is one value, a sweep written as text, or an iterable. The last varies fastest, a stream slowest."""
    fixed: dict[_Key, Any] = {}
    axes: dict[_Key, Iterable[Any]] = {}
    for name, value in command.named(options).items():
        for place, each in enumerate(value) if isinstance(value, Repeated) else [(None, value)]:
            if (axis := _axis(command, name, each)) is not None:
                axes[name, place] = axis
            elif each is not None:
                fixed[name, place] = each
    streams = [key for key, axis in axes.items() if not isinstance(axis, Sized)]
    axes = {key: axes[key] for key in streams[:1]} | {
        key: list(axis) if key in streams else axis for key, axis in axes.items() if key not in streams[:1]
    }
    count = math.prod(len(axis) for axis in axes.values() if isinstance(axis, Sized))
    require_few_rows(count)
    alphas = axes.get(("alpha", None), [fixed.get(("alpha", None))])
    return Table(
        tasks=_tasks(command, fixed, list(axes.items())),
        count=None if streams else count,
        commands=[command],
        given=list(dict.fromkeys(name for name, _ in (*fixed, *axes))),
        varied=list(dict.fromkeys(name for name, _ in axes)),
        is_single=not axes,
        widest={
            name: max(map(len, map(str, islice(axis, _MEASURED))), default=0)
            for (name, _), axis in axes.items()
            if isinstance(axis, Sized)
        },
        has_fractions=not isinstance(alphas, Sized) or any(map(is_fraction, alphas)),
    )


class Repeated(tuple[Any, ...]):
    """The values of an option that was given several times, each of which may be a sweep."""


def is_fraction(alpha: object) -> bool:
    return isinstance(alpha, str) and alpha.strip().lower().endswith("c")


def _axis(command: Command, name: str, value: Any) -> Iterable[Any] | None:
    option = command.options[name]
    if isinstance(value, str):
        if not is_sweep(value, option.sweep):
            return None
        values: Values = parse_values(value, name)
        # A number out of range fails only its own row, but anything else is a slip of the pen.
        for part in values.parts:
            if isinstance(part, tuple) and not is_number(part[0]):
                option.read(part[0], name)
        return values
    if not isinstance(value, Iterable) or getattr(value, "ndim", 1) == 0:
        return None
    if (
        isinstance(value, Sized)
        and len(value)
        and _is_one_value(name, option.is_list or (option.repeats and not option.sweep), next(iter(value)))
    ):
        return None
    return value


def _is_one_value(name: str, is_list: bool, first: Any) -> bool:
    """Whether a collection with this first item is a single value of the option, such as a set's list of pairs."""
    is_nested = isinstance(first, Iterable) and not isinstance(first, str)
    if name == "set":
        return is_nested and not isinstance(next(iter(first), None), tuple | list)
    return not isinstance(first, Iterable) if name == "alphabet" else is_list and not is_nested


def _tasks(command: Command, fixed: dict[_Key, Any], axes: list[tuple[_Key, Iterable[Any]]]) -> Iterator[Task]:
    def product(chosen: dict[_Key, Any], rest: list[tuple[_Key, Iterable[Any]]]) -> Iterator[dict[_Key, Any]]:
        # itertools.product would hold every axis in memory, and wait for the end of a stream.
        if not rest:
            yield chosen
            return
        for value in rest[0][1]:
            yield from product({**chosen, rest[0][0]: value}, rest[1:])

    for index, chosen in enumerate(product(fixed, axes)):
        if index == MOST_ROWS:
            require_few_rows(index + 1)
        options: dict[str, Any] = {}
        for (name, place), value in sorted(chosen.items(), key=lambda item: item[0][1] or 0):
            options[name] = value if place is None else (*options.get(name, ()), value)
        yield Task(command.name, options)
