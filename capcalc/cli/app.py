"""The commands of the command line, made from the list in `capcalc.commands`."""

import inspect
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from capcalc.basics.citation import BIBTEX
from capcalc.basics.errors import InputError
from capcalc.basics.version import __version__
from capcalc.cli.output import deliver, notify
from capcalc.cli.parameters import (
    OUTPUT,
    TextCommand,
    case_parameters,
    destination_of,
    file_parameter,
    given_options,
    output_parameters,
)
from capcalc.commands import COMMANDS, OPTIONS, VERIFY, Command
from capcalc.commands.options import Option, as_given
from capcalc.constraints.named import ALIASES
from capcalc.tables.batch import Batch
from capcalc.tables.grid import grid
from capcalc.tables.library import sets
from capcalc.tables.saved import saved_results
from capcalc.tables.sink import Sink
from capcalc.tables.text import read_text, streamed_values

_HELP = """\b
Examples:
  capcalc ising --set ufunc --K 1.0
  capcalc spherical --margin -0.5
  capcalc ising --set ufunc --K 0.5:3:0.1 -o table.csv --plot curve.pdf
  capcalc free-energy --spins spherical --potential 'tanh(x)' --beta 2 --alpha 2

Storage capacities and free energies of random perceptrons, at full replica symmetry breaking, each with its error.
`capcalc COMMAND --help` gives a command's options."""
_COMPLETING = "_CAPCALC_COMPLETE"  # the shell sets it when it asks for completions
_SWEEPS = (
    "A number may be a list (0.5,1,2), a range (0.5:2:0.1 or 1:1024:x2), or - for a value a line on standard input. "
    "Several make a grid, in which the last one given varies fastest."
)


def _do_command(command: Command, context: typer.Context) -> int:
    given = given_options(context)
    streamed = [name for name, value in given.items() if value == "-" and OPTIONS[ALIASES.get(name, name)].sweep]
    if len(streamed) > 1:
        raise InputError(f"only one option can read standard input, not {' and '.join(streamed)}")
    table = grid(command, given | {name: streamed_values() for name in streamed})
    return deliver(replace(table, sources=[Path("-")] * len(streamed)), destination_of(context), given.get("show"))


def _do_batch(context: typer.Context) -> int:
    given, source = given_options(context), context.params["file"]
    table = Batch(read_text(source), given).table(source, notify)
    return deliver(table, destination_of(context), given.get("show"))


def _do_verify(context: typer.Context) -> int:
    return deliver(saved_results(read_text(context.params["file"]), context.params["file"]), destination_of(context))


def _do_cite(_: typer.Context) -> int:
    Sink(None).write(BIBTEX)
    return 0


def _do_sets(context: typer.Context) -> int:
    rows, destination = sets(), destination_of(context)
    Sink(None).write(destination.format_with(list(rows[0])).whole(rows))
    if destination.is_terminal:
        notify("any finite union of intervals is a set too: --set '(-inf,-2] U [1.5,inf)'")
    return 0


class _Entry(NamedTuple):
    name: str
    summary: str
    examples: Sequence[str]
    details: str
    parameters: Callable[[], list[inspect.Parameter]]
    action: Callable[[typer.Context], int]

    @classmethod
    def of(cls, command: Command) -> "_Entry":
        def parameters() -> list[inspect.Parameter]:
            return case_parameters(command.options, command.required) + output_parameters()

        return cls(command.name, command.summary, command.examples, _SWEEPS, parameters, partial(_do_command, command))


_DEFAULTS = {"command": Option(as_given, "NAME", "The command of the rows that name none.")} | {
    name: option._replace(default=None) for name, option in OPTIONS.items()
}
_ENTRIES = [
    *map(_Entry.of, COMMANDS.values()),
    _Entry(
        "batch",
        "A table of cases in, a table of results out.",
        ("cases.csv -o results.csv", "margins.tsv --spins spherical --tol 1e-8"),
        "Columns are option names; `command` picks the command, or `spins` a capacity. "
        "Options here are defaults for the rows that use them.",
        lambda: [
            file_parameter("CSV, TSV or JSON Lines; - for standard input."),
            *case_parameters(_DEFAULTS),
            *output_parameters(),
        ],
        _do_batch,
    ),
    _Entry(
        VERIFY.name,
        VERIFY.summary,
        VERIFY.examples,
        "It exits with 1 if a check fails.",
        lambda: [
            file_parameter("JSON or JSON Lines; - for standard input."),
            *output_parameters([name for name in OUTPUT if name not in ("plot", "pivot")]),
        ],
        _do_verify,
    ),
    _Entry("sets", "List the named sets.", ("",), "", lambda: output_parameters(["format"]), _do_sets),
    _Entry("cite", "Print BibTeX for capcalc and for the manuscripts that it evaluates.", ("",), "", list, _do_cite),
]


def _register(app: typer.Typer, entry: _Entry, parameters: list[inspect.Parameter]) -> None:
    def call(context: typer.Context, **_: Any) -> None:
        try:
            raise typer.Exit(entry.action(context))
        except BrokenPipeError:
            # Python would flush standard output once more as it ends, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise typer.Exit(141) from None

    context = inspect.Parameter("context", inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=typer.Context)
    call.__signature__ = inspect.Signature([context, *parameters])  # type: ignore[attr-defined]
    call.__annotations__ = {each.name: each.annotation for each in (context, *parameters)}
    examples = "".join(f"\n  capcalc {entry.name} {example}" for example in entry.examples)
    text = f"\b\nExamples:{examples}\n\n{entry.summary} {entry.details}"
    app.command(entry.name, cls=TextCommand, help=text, short_help=entry.summary)(call)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"capcalc {__version__}")
        raise typer.Exit


def build_app(wanted: str | None = None) -> typer.Typer:
    """Only the `wanted` command gets its options, since making them all would take longer than a small case."""
    chosen = [entry for entry in _ENTRIES if entry.name == wanted]
    app = typer.Typer(
        add_completion=not chosen,
        rich_markup_mode=None,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    version_option = typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")

    def root(version: Annotated[bool, version_option] = False) -> None:
        pass

    # Before a command there is no option, and converting even a default would import pydantic.
    app.callback(help=_HELP, add_help_option=not chosen)((lambda: None) if chosen else root)
    for entry in chosen or _ENTRIES:
        _register(app, entry, entry.parameters() if entry.name == wanted or _COMPLETING in os.environ else [])
    return app
