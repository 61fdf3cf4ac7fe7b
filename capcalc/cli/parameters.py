"""Typer's parameters, made from the list of options, and the values that it parses for them."""

import inspect
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from capcalc.basics.errors import InputError
from capcalc.cli.output import Destination
from capcalc.commands import OPTIONS
from capcalc.commands.options import Option
from capcalc.constraints.named import ALIASES
from capcalc.tables.grid import Repeated

_FLAGS = {"K": ("--K", "-K", "--k"), "N": ("--N", "-N"), "output": ("--output", "-o"), "jobs": ("--jobs", "-j")}
# Each option's placeholder (None for a flag) and help.
OUTPUT = {
    "format": ("FORMAT", "table, csv, tsv, json, jsonl, markdown or latex. [default: table on a terminal, else csv]"),
    "columns": ("LIST", "The fields to write, such as K,capacity,error."),
    "pivot": ("NAME", "In table, markdown and latex: a column of headlines for each value of this swept option."),
    "value": (None, "Print only the headline number of each row."),
    "output": ("FILE", "Write to a file, in the format of its suffix."),
    "resume": (None, "Finish a CSV, TSV or JSON Lines file that was interrupted."),
    "jobs": ("N", "Worker processes. [default: all cores, once the table is worth it]"),
    "plot": ("FILE", "Draw the path, the law or the sweep, as PDF, PNG or SVG."),
}


class TextCommand(TyperCommand):
    """Hands over the parser's own text. Typer's conversion would import pydantic, which takes as long as a capacity."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if ctx.resilient_parsing:  # the shell asks for completions
            return super().parse_args(ctx, args)
        values, extra, order = self.make_parser(ctx).parse_args(list(args))
        if extra or "help" in values or not isinstance(values.get("file", ""), str):
            return super().parse_args(ctx, args)  # typer gives the help, or says what is amiss
        ctx.params = {each.name: values[each.name] for each in order}
        return []


def _parameter(name: str, kind: Any, default: Any, info: Any) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, info])


def _option(name: str, kind: Any, metavar: str | None, text: str) -> inspect.Parameter:
    flags = _FLAGS.get(name, (f"--{name}",))
    info = typer.Option(*flags, metavar=metavar, help=text, show_default=False, hidden=name in ALIASES)
    return _parameter(name, kind, False if kind is bool else None, info)


def file_parameter(text: str) -> inspect.Parameter:
    return _parameter("file", str, inspect.Parameter.empty, typer.Argument(metavar="FILE", help=text))


def output_parameters(names: Sequence[str] = tuple(OUTPUT)) -> list[inspect.Parameter]:
    return [_option(name, str | None if OUTPUT[name][0] else bool, *OUTPUT[name]) for name in names]


def case_parameters(options: Mapping[str, Option], required: Sequence[str] = ()) -> list[inspect.Parameter]:
    """Every value is taken as text, and read by the library, so that both read it alike."""
    found = []
    for name, option in {
        **options,
        **{alias: options[name] for alias, name in ALIASES.items() if name in options},
    }.items():
        note = (
            " [required]"
            if name in required
            else ""
            if option.default is None or name == "set"
            else f" [default: {option.default}]"
        )
        found.append(
            _option(name, list[str] | None if option.metavar else bool, option.metavar or None, option.help + note)
        )
    return found


def given_options(context: typer.Context) -> dict[str, Any]:
    """The options of the case, in the order in which they were typed."""
    given: dict[str, Any] = {}
    for name, values in context.params.items():
        if name in OPTIONS and values is True:
            given[name] = True
        elif name not in OUTPUT and name != "file" and values:
            if len(values) > 1 and not (name in OPTIONS and OPTIONS[name].repeats):
                raise InputError(f"--{name} is given {len(values)} times: give it once, with commas between values")
            given[name] = Repeated(values) if len(values) > 1 else values[0]
    if "show" in given:
        given["show"] = OPTIONS["show"].read(given["show"], "show")
    return given


def destination_of(context: typer.Context) -> Destination:
    chosen = {name: value for name, value in context.params.items() if name in OUTPUT}
    for name in ("output", "plot"):
        if chosen.get(name) is not None:
            chosen[name] = Path(chosen[name])
    return Destination(**chosen)
