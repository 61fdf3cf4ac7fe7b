"""Rows as a LaTeX tabular that needs no package: numbers aligned at their points, with their errors in brackets."""

import re
import unicodedata
from collections.abc import Sequence

from capcalc.basics.spelling import is_number, printable
from capcalc.commands import OPTIONS, command_of
from capcalc.tables.digits import Borrowed, Row, bracketed, readable, style_of
from capcalc.tables.formats import Format

_LETTERS = "α β γ δ ε ζ η θ ι κ λ μ ν ξ π ρ σ τ υ φ χ ψ ω Γ Δ Θ Λ Ξ Π Σ Υ Φ Ψ Ω"
_SIGNS = {"−": "-", "≥": r"\geq", "≤": r"\leq", "≈": r"\approx", "≠": r"\neq", "∞": r"\infty", "∪": r"\cup"}
_SIGNS |= {
    "√": r"\surd",
    "ς": r"\varsigma",
    "ϵ": r"\epsilon",
    "ϕ": r"\phi",
    "ϰ": r"\kappa",
    "ο": "o",
    "<": "<",
    ">": ">",
}
_SHOWN_SYMBOLS = {"q": "$q$", "h": "$h$", "gamma": r"$\gamma$", "mu": r"$\mu$"}
_WORDS = {"\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum", "|": "textbar"}


def _greek(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return name.capitalize() if letter.isupper() else name.lower()


_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}
    | {character: f"\\{word}{{}}" for character, word in _WORDS.items()}
    | {character: f"${sign}$" for character, sign in _SIGNS.items()}
    | {letter: f"$\\{_greek(letter)}$" for letter in _LETTERS.split()}
    | dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧ", "ABEZHIKMNOPTX", strict=True))
)
_NUMBER = re.compile(r"(-?\d+)(\.\d+)?(\(\d+\))?(?:e\+?(-?)0*(\d+))?")


def _escaped(text: str) -> str:
    return printable(text).translate(_ESCAPES)


def _symbol(name: str, row: Row) -> str:
    if name == "alpha_fraction":
        return r"$\alpha/\alpha_c$"
    if name in row.get("shown_columns", ()):
        return _SHOWN_SYMBOLS.get(name, name.replace("_", " "))
    symbol = OPTIONS[name].symbol if name in OPTIONS else style_of(name, row).symbol
    is_field = name in command_of(row.get("command", "")).result.styles()
    return f"${symbol}$" if symbol else _escaped(name.replace("_", " ") if is_field else name)


def _aligned(cells: Sequence[str]) -> list[str]:
    """In a column set flush right, invisible digits bring the points into line."""
    parts = [_NUMBER.fullmatch(cell) for cell in cells]
    longest = max((len(each[2] or "") + len(each[3] or "()") - 2 for each in parts if each), default=0)
    has_brackets, has_powers = (any(each and each[group] for each in parts) for group in (3, 5))
    found = []
    for cell, each in zip(cells, parts, strict=True):
        if cell.endswith("c") and is_number(cell[:-1]):
            found.append(rf"${cell[:-1]}\,\alpha_c$")
            continue
        if each is None:
            found.append("$" + cell.replace("inf", r"\infty") + "$" if is_number(cell) else _escaped(cell))
            continue
        whole, fraction, error, sign, power = each.groups("")
        missing = "." * (longest > 0 and not fraction) + "0" * (longest - max(len(fraction), 1) - len(error[2:]))
        missing += "()" * (has_brackets and not error)
        end = rf" \times 10^{{{sign}{power}}}" if power else ""
        found.append(f"${whole}{fraction}{error}{end}$" + rf"\phantom{{{missing}}}" * bool(missing and not has_powers))
    return found


def _line(cells: Sequence[str]) -> str:
    return " & ".join(cells) + " \\\\\n"


class Latex(Format):
    """It waits for the last row, since the alignment and the columns depend on all of them."""

    def __init__(self, columns: Sequence[str], are_chosen: bool = True) -> None:
        super().__init__(columns)
        self._are_chosen = are_chosen
        self._rows: list[Row] = []

    def line(self, row: Row) -> str:
        self._rows.append({**row, "path": None})
        return ""

    def _kept_columns(self) -> list[str]:
        if self._are_chosen:
            return list(self.columns)
        is_well = all(row.get("status", "ok") == "ok" for row in self._rows)
        is_bracketed = all(any(bracketed(name, row) for name in self.columns) for row in self._rows)
        return [name for name in self.columns if not {"status": is_well, "error": is_bracketed}.get(name)]

    def _column(self, name: str, has_errors: bool) -> tuple[str, list[str]]:
        """Its alignment, and its cells."""
        if not any(isinstance(row.get(name), float | int | Borrowed) for row in self._rows) and name != "alpha":
            return "l", [_escaped(readable(name, row)) for row in self._rows]
        return "r", _aligned([(not has_errors and bracketed(name, row)) or readable(name, row) for row in self._rows])

    def _headings(self, names: list[str], alignments: Sequence[str]) -> str:
        cells = [next((row[name] for row in self._rows if row.get(name) is not None), None) for name in names]
        headings = [
            _pivoted(cell) if isinstance(cell, Borrowed) else _symbol(name, self._rows[0] if self._rows else {})
            for name, cell in zip(names, cells, strict=True)
        ]
        placed = zip(headings, alignments, strict=True)
        lowest = _line([rf"\multicolumn{{1}}{{c}}{{{text}}}" if side == "r" else text for text, side in placed])
        if not (pivoted := [cell for cell in cells if isinstance(cell, Borrowed)]):
            return lowest
        keys, title = len(names) - len(pivoted), _symbol(pivoted[0].name, pivoted[0].row)
        spanning = _line([""] * keys + [rf"\multicolumn{{{len(pivoted)}}}{{c}}{{{title}}}"])
        return f"{spanning}\\cline{{{keys + 1}-{len(names)}}}\n{lowest}"

    def closing(self) -> str:
        names = self._kept_columns()
        alignments, columns = zip(*(self._column(name, "error" in names) for name in names), strict=True)
        body = "".join(map(_line, zip(*columns, strict=True)))
        return (
            f"\\begin{{tabular}}{{{''.join(alignments)}}}\n\\hline\n{self._headings(names, alignments)}\\hline\n"
            f"{body}\\hline\n\\end{{tabular}}\n"
        )


def _pivoted(cell: Borrowed) -> str:
    """The heading of one value of a swept option."""
    value, option = readable(cell.option, cell.row), OPTIONS.get(cell.option)
    if option and option.called:
        return _escaped(option.called(value))
    return f"{_symbol(cell.option, cell.row)} = {_aligned([value])[0]}"
