"""The commands of the command line, made from the list in `capcalc.commands`."""

import inspect
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from capcalc import __version__
from capcalc.cli.output import Destination, deliver, notify
from capcalc.commands import COMMANDS, VERIFY, Command
from capcalc.errors import InputError
from capcalc.options import OPTIONS, Option
from capcalc.tables.grid import Repeated, grid
from capcalc.tables.library import sets
from capcalc.tables.sink import Sink

_HELP = """\b
Examples:
  capcalc ising --set ufunc --K 1.0
  capcalc spherical --margin -0.5
  capcalc ising --set ufunc --K 0.5:3:0.1 -o table.csv --plot curve.pdf
  capcalc free-energy --spins spherical --potential 'tanh(x)' --beta 2 --alpha 2

Storage capacities and free energies of random perceptrons, at full replica symmetry breaking, each with its error.
`capcalc COMMAND --help` gives a command's options."""
_SWEEPS = (
    "A number may be a list (0.5,1,2), a range (0.5:2:0.1 or 1:1024:x2), or - for a value a line on standard input. "
    "Several make a grid, in which the last one given varies fastest."
)
_FLAGS = {"K": ("--K", "-K", "--k"), "N": ("--N", "-N")}
_OUTPUT: dict[str, tuple[Any, Any, Any]] = {
    "format": (str | None, None, ("--format", "FORMAT", "table, csv, tsv, json, jsonl, markdown or latex. [default: table on a terminal, else csv]")),
    "columns": (str | None, None, ("--columns", "LIST", "The fields to write, such as K,capacity,error.")),
    "value": (bool, False, ("--value", None, "Print only the headline number of each row.")),
    "output": (Path | None, None, ("--output -o", "FILE", "Write to a file, in the format of its suffix.")),
    "resume": (bool, False, ("--resume", None, "Finish a CSV, TSV or JSON Lines file that was interrupted.")),
    "jobs": (str | None, None, ("--jobs -j", "N", "Worker processes. [default: all cores, once the table is worth it]")),
    "plot": (Path | None, None, ("--plot", "FILE", "Draw the path, the law or the sweep, as PDF, PNG or SVG.")),
}  # fmt: skip


def _parameter(name: str, kind: Any, default: Any, info: Any) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, info])


def _output_parameters(names: tuple[str, ...] = tuple(_OUTPUT)) -> list[inspect.Parameter]:
    return [
        _parameter(name, kind, default, typer.Option(*flags.split(), metavar=metavar, help=text, show_default=False))
        for name, (kind, default, (flags, metavar, text)) in _OUTPUT.items()
        if name in names
    ]


def _case_parameters(options: Mapping[str, Option], required: tuple[str, ...] = ()) -> list[inspect.Parameter]:
    """Every value is taken as text, and read by the library, so that both read it alike."""
    found = []
    for name, option in {**options, **({"kappa": options["margin"]} if "margin" in options else {})}.items():
        note = " [required]" if name in required else "" if option.default is None else f" [default: {option.default}]"
        info = typer.Option(
            *_FLAGS.get(name, (f"--{name}",)),
            metavar=option.metavar,
            help=option.help + note,
            show_default=False,
            hidden=name == "kappa",
        )
        found.append(_parameter(name, list[str] | None, None, info))
    return found


def _split(context: typer.Context) -> tuple[dict[str, Any], Destination]:
    """The options of the case, in the order in which they were typed, and those of the output."""
    output = {each.name for each in fields(Destination)}
    given: dict[str, Any] = {}
    for name, values in context.params.items():
        if name not in output and name != "file" and values:
            repeats = name in OPTIONS and OPTIONS[name].repeats
            if len(values) > 1 and not repeats:
                raise InputError(
                    f"--{name} is given {len(values)} times: give it once, and separate several values by commas"
                )
            given[name] = Repeated(values) if len(values) > 1 else values[0]
    chosen = {name: context.params[name] for name in output & context.params.keys()}
    return given, Destination(
        **{name: Path(value) if value and name in ("output", "plot") else value for name, value in chosen.items()}
    )


def _standard_input() -> Iterator[str]:
    # A private handle, so that a worker's feeder can wait on it while the interpreter shuts down.
    with open(sys.stdin.fileno(), encoding="utf-8-sig", errors="replace", closefd=False) as stream:
        while line := stream.readline(1000):
            if line.strip() and not line.lstrip().startswith("#"):
                yield line.strip()


def _run_command(command: Command, context: typer.Context) -> int:
    given, destination = _split(context)
    streamed = [name for name, value in given.items() if value == "-" and OPTIONS.get(name, OPTIONS["margin"]).sweep]
    if len(streamed) > 1:
        raise InputError(f"only one option can read standard input, not {' and '.join(streamed)}")
    show = OPTIONS["show"].read(given["show"], "show") if "show" in given else None
    table = grid(command, given | {name: _standard_input() for name in streamed})
    return deliver(replace(table, sources=[Path("-")] * len(streamed)), destination, show)


def _run_batch(context: typer.Context) -> int:
    from capcalc.tables.batch import Batch
    from capcalc.tables.records import opened

    (given, destination), source = _split(context), context.params["file"]
    show = OPTIONS["show"].read(given["show"], "show") if "show" in given else None
    with opened(source) as text:
        return deliver(Batch(text, given).table(source, notify), destination, show)


def _run_verify(context: typer.Context) -> int:
    from capcalc.tables.records import opened
    from capcalc.tables.saved import saved_results

    with opened(context.params["file"]) as text:
        return deliver(saved_results(text, context.params["file"]), _split(context)[1])


def _run_sets(context: typer.Context) -> int:
    rows, destination = sets(), _split(context)[1]
    format = destination.format_with(list(rows[0]))
    Sink(None).write(format.opening() + "".join(map(format.line, rows)) + format.closing())
    if destination.is_terminal:
        notify("any finite union of intervals is a set too: --set '(-inf,-2] U [1.5,inf)'")
    return 0


def _register(
    app: typer.Typer,
    name: str,
    summary: str,
    examples: tuple[str, ...],
    details: str,
    parameters: list[inspect.Parameter],
    action: Callable[[typer.Context], int],
) -> None:
    def call(context: typer.Context, **_: Any) -> None:
        try:
            raise typer.Exit(action(context))
        except BrokenPipeError:
            # Python would flush standard output once more as it ends, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise typer.Exit(141) from None

    context = inspect.Parameter("context", inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=typer.Context)
    call.__signature__ = inspect.Signature([context, *parameters])  # type: ignore[attr-defined]
    call.__annotations__ = {each.name: each.annotation for each in (context, *parameters)}
    shown = "".join(f"\n  capcalc {name} {example}" for example in examples)
    app.command(name, help=f"\b\nExamples:{shown}\n\n{summary} {details}", short_help=summary)(call)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"capcalc {__version__}")
        raise typer.Exit


def build_app(wanted: str | None = None) -> typer.Typer:
    """Only the `wanted` command gets its options, since making them all would take longer than a small case."""
    app = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )

    @app.callback(help=_HELP)
    def root(
        version: Annotated[
            bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
        ] = False,
    ) -> None:
        pass

    def file(text: str) -> inspect.Parameter:
        return _parameter("file", str, inspect.Parameter.empty, typer.Argument(metavar="FILE", help=text))

    for name, command in COMMANDS.items():
        parameters = (
            _case_parameters(command.options, command.required) + _output_parameters() if name == wanted else []
        )
        _register(
            app,
            name,
            command.summary,
            command.examples,
            _SWEEPS,
            parameters,
            lambda context, each=command: _run_command(each, context),
        )  # type: ignore[misc]
    defaults = {"command": Option(OPTIONS["set"].read, "NAME", "The command of the rows that name none."), **OPTIONS}
    _register(
        app,
        "batch",
        "A table of cases in, a table of results out.",
        ("cases.csv -o results.csv", "margins.tsv --spins spherical --tol 1e-8"),
        "Columns are option names; `command` picks the command, or `spins` a capacity. Options here are defaults for the rows that use them.",
        [file("CSV, TSV or JSON Lines; - for standard input."), *_case_parameters(defaults), *_output_parameters()]
        if wanted == "batch"
        else [],
        _run_batch,
    )
    _register(
        app,
        "verify",
        VERIFY.summary,
        VERIFY.examples,
        "It exits with 1 if a check fails.",
        [file("JSON or JSON Lines; - for standard input."), *_output_parameters(tuple(_OUTPUT)[:-1])]
        if wanted == "verify"
        else [],
        _run_verify,
    )
    _register(app, "sets", "List the named sets.", ("",), "", _output_parameters(("format",)), _run_sets)
    return app
