"""A result as one line, and results as an HTML table."""

from collections.abc import Sequence
from html import escape

from capcalc.basics.spelling import quoted
from capcalc.commands import command_of
from capcalc.commands.results import Result
from capcalc.constraints.named import PARAMETERS
from capcalc.tables.digits import readable


def _telling_inputs(result: Result) -> list[str]:
    """Those that are not at their defaults."""
    options = command_of(result.command).options
    return [
        name
        for name, value in result.inputs.items()
        if value is not None and name in options and (name in PARAMETERS or str(value) != str(options[name].default))
    ]


def _verdicts(result: Result) -> list[str]:
    brief = [name for name, style in result.styles().items() if style.is_brief and not style.meaning]
    return [name for name in brief if result.to_dict().get(name) is not None] + ["status"] * (result.status != "ok")


def one_line(result: Result) -> str:
    row = result.to_dict()
    inputs = ", ".join(f"{name}={quoted(row[name])}" for name in _telling_inputs(result))
    answer = f"{result.headline}={readable(result.headline, row) or 'nan'}"
    error = f" ± {readable('error', row)}" if row["error"] and not result.error_belongs_to else ""
    others = "".join(f", {name}={readable(name, row)}" for name in _verdicts(result))
    return f"<{result.command}({inputs}): {answer}{error}{others}>"


def html_table(results: Sequence[Result]) -> str:
    names = list(
        dict.fromkeys(
            name for each in results for name in (*_telling_inputs(each), each.headline, "error", *_verdicts(each))
        )
    )
    head = "".join(f"<th>{escape(name)}</th>" for name in names)
    lines = ("".join(f"<td>{escape(readable(name, each.to_dict()))}</td>" for name in names) for each in results)
    return (
        f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(f'<tr>{each}</tr>' for each in lines)}</tbody></table>"
    )
