"""The words and symbols on a figure."""

from collections.abc import Iterable

from capcalc.basics.spelling import printable
from capcalc.commands import OPTIONS
from capcalc.tables.digits import human, style_of
from capcalc.tables.layout import Row


def _symbol(name: str) -> str:
    return f"${OPTIONS[name].symbol}$" if name in OPTIONS and OPTIONS[name].symbol else name


def axis_label(name: str, row: Row) -> str:
    if option := OPTIONS.get(name):
        return f"{option.noun} {_symbol(name) if option.symbol or not option.noun else ''}".strip()
    return style_of(name, row).label or name.replace("_", " ")


def _entry(name: str, row: Row) -> str:
    if name == "alpha" and row.get("alpha_fraction") is not None:
        return rf"$\alpha = {human('alpha_fraction', row)}\,\alpha_c$"
    # Users' text has its dollar signs escaped, so that matplotlib does not read it as mathematics.
    value = printable(human(name, row)).replace("$", r"\$")
    called = OPTIONS[name].called if name in OPTIONS else None
    return called(value) if called else f"{_symbol(name)} = {value}"


def legend(names: Iterable[str], row: Row) -> str:
    return ", ".join(_entry(name, row) for name in names if row.get(name) is not None)
