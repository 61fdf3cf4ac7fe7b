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


def legend(names: Iterable[str], row: Row) -> str:
    """Users' text has its dollar signs escaped, so that matplotlib does not read it as mathematics."""
    values = {name: printable(human(name, row)).replace("$", r"\$") for name in names if row.get(name) is not None}
    return ", ".join(f"{_symbol(name)} = {value}" for name, value in values.items())
