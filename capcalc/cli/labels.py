"""The words and symbols on a figure."""

from collections.abc import Iterable

from capcalc.spelling import printable
from capcalc.tables.digits import human
from capcalc.tables.layout import Row

_SYMBOLS = {
    "margin": r"$\kappa$",
    "K": "$K$",
    "delta": r"$\delta$",
    "alpha": r"$\alpha$",
    "beta": r"$\beta$",
    "N": "$N$",
}
_AXES = {
    "margin": r"margin $\kappa$",
    "alpha": r"load $\alpha$",
    "capacity": r"capacity $\alpha_c$",
    "alpha_unstable": r"load $\alpha$ at the instability",
    "phi": r"$\Phi$",
    "at": "mean $y$",
    "rate": "rate $I(y)$",
    "rsb": "steps of RSB",
    "field": "field $b$",
    "mass": "mass $c$",
}


def axis_label(name: str) -> str:
    return (_SYMBOLS | _AXES).get(name, name.replace("_", " "))


def legend(names: Iterable[str], row: Row) -> str:
    """Users' text has its dollar signs escaped, so that matplotlib does not read it as mathematics."""
    values = {name: printable(human(name, row)).replace("$", r"\$") for name in names if row.get(name) is not None}
    return ", ".join(f"{_SYMBOLS.get(name, name)} = {value}" for name, value in values.items())
