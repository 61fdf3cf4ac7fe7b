"""What the commands return. Every output format is a view of these."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, fields
from enum import Enum, auto
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeVar

from capcalc.basics.errors import InputError
from capcalc.basics.overlap_path import OverlapPath
from capcalc.basics.version import __version__

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUCCESSES = ("ok", "no-root")
PHASES = ("annealed", "RS", "one-step", "multi-step", "full-RSB", "mixed", "satisfiable", "unsatisfiable", "RSB")


class Digits(Enum):
    """How a number is rounded for people."""

    AS_GIVEN = auto()
    EXACT = auto()  # already rounded, and never again
    SUPPORTED = auto()  # those that the error supports
    UP = auto()  # the same, as an upper bound
    DOWN = auto()
    OWN_ERROR = auto()  # those that the field of its name with _error supports
    STATISTICAL = auto()  # a mean, which is shown with the digits of its standard error
    ERROR = auto()
    MAGNITUDE = auto()
    SECONDARY = auto()  # not stationary in the path, and so with about half the headline's digits
    OVERLAP = auto()


class Column(NamedTuple):
    """How a field of a result is shown."""

    digits: Digits = Digits.AS_GIVEN
    meaning: str | None = None  # only a headline has one
    note: str | None = None
    label: str | None = None  # on an axis
    symbol: str | None = None  # in TeX
    is_brief: bool = False  # whether a table for people has it
    needs: str | None = None  # the option without which it is empty
    is_extra: bool = False  # whether it is left out altogether without that option
    is_drawn: bool = False  # as a thin curve beside the headline's
    marks_points: bool = False  # whether its values, and not the phases, choose the markers of a curve
    is_relative: bool = False  # of a headline: no absolute error is good enough
    width: int = 0  # of its usual cells


def number(digits: Digits = Digits.SUPPORTED, **style: Any) -> Any:
    return field(default=math.nan, metadata={"column": Column(digits, **style)})


def other(default: Any = None, digits: Digits = Digits.AS_GIVEN, **style: Any) -> Any:
    return field(default=default, metadata={"column": Column(digits, **style)})


class Frozen(Mapping[str, Any]):
    """A mapping that cannot be changed, and can be hashed and pickled."""

    def __init__(self, entries: Mapping[str, Any] | None = None) -> None:
        self._entries = dict(entries or {})

    def __getitem__(self, key: str) -> Any:
        return self._entries[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __hash__(self) -> int:
        return hash(tuple(self._entries))

    def __repr__(self) -> str:
        return repr(self._entries)


@dataclass(frozen=True)
class Shown:
    """The table that `show` asks for. It iterates over its rows as dicts, which is a form that pandas reads."""

    columns: tuple[str, ...]
    rows: tuple[tuple[float, ...], ...]

    def __iter__(self) -> Iterator[dict[str, float]]:
        return (dict(zip(self.columns, row, strict=True)) for row in self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"<{len(self)} rows of {', '.join(self.columns)}>"

    def to_dict(self) -> dict[str, list[float]]:
        return {name: [row[index] for row in self.rows] for index, name in enumerate(self.columns)}


def require_matplotlib() -> None:
    if not find_spec("matplotlib"):
        raise InputError("plots need matplotlib, which is optional: pip install matplotlib")


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(each) for each in value]
    if callable(value):
        return f"<function {getattr(value, '__name__', type(value).__name__)}>"
    return None if isinstance(value, float) and math.isnan(value) else value


@dataclass(frozen=True, kw_only=True)
class Result:
    """One answer. The inputs are attributes too. A number that is missing is NaN, and None in `to_dict`."""

    has_guarantee: ClassVar[bool] = True  # whether it is worth a sentence
    has_path: ClassVar[bool] = True
    error_belongs_to: ClassVar[str | None] = None  # if not to the headline
    left_out: ClassVar[tuple[str, ...]] = ()  # common fields that its tables do not have

    command: str = ""
    inputs: Frozen = field(default=Frozen())
    error: float = number(Digits.ERROR, width=7)
    phase: str | None = other(is_brief=True, width=13)
    steps: int | None = other()
    q_min: float = number(Digits.OVERLAP, symbol=r"q_{\min}")
    q_max: float = number(Digits.OVERLAP, symbol=r"q_{\max}")
    guarantee: str | None = other(is_brief=True, width=16)
    status: str = other("ok")
    message: str = other("")
    path: OverlapPath | None = None
    shown: Shown | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        own = {name: float(value) + 0 if isinstance(value, float) else value for name, value in vars(self).items()}
        inputs = {name: value for name, value in self.inputs.items() if not hasattr(type(self), name)}
        vars(self).update(inputs | own)

    def __init_subclass__(cls) -> None:
        cls.__repr__ = Result.__repr__  # type: ignore[method-assign]  # or dataclass would write one of every field

    def __repr__(self) -> str:
        from capcalc.tables.notebook import one_line

        return one_line(self)

    def _repr_html_(self) -> str:
        return Results([self])._repr_html_()

    def __float__(self) -> float:
        return self.value

    def plot(self, file: str | Path | None = None) -> "Figure":
        """Draw the overlap path, or the law that `show` asked for, and save it if a file is named."""
        return Results([self]).plot(file)

    if TYPE_CHECKING:  # the inputs, which differ between commands

        def __getattr__(self, name: str) -> object: ...

    @property
    def succeeded(self) -> bool:
        return self.status in SUCCESSES

    @property
    def is_main(self) -> bool:
        """Whether it stands for an answer of several rows. Of those that do, the first is taken."""
        return True

    @classmethod
    @cache
    def styles(cls) -> dict[str, Column]:
        """The fields of a table row, in order: the answer and its error first, the status last."""
        declared = {each.name: each.metadata["column"] for each in fields(cls) if "column" in each.metadata}
        rank = {name: -1 for name, style in declared.items() if style.meaning} | {"status": 1, "message": 1}
        return {
            name: declared[name]
            for name in sorted(declared, key=lambda name: rank.get(name, 0))
            if name not in cls.left_out
        }

    @classmethod
    def fields_with(cls, given: Collection[str]) -> list[str]:
        """Those that a row has when these options are given."""
        return [name for name, style in cls.styles().items() if not style.is_extra or style.needs in given]

    @classmethod
    @cache
    def headlines(cls) -> tuple[str, ...]:
        return tuple(name for name, style in cls.styles().items() if style.meaning)

    @property
    def headline(self) -> str:
        """The name of the field that holds the answer; of several, the first that is set."""
        return next((name for name in self.headlines() if not math.isnan(getattr(self, name))), self.headlines()[0])

    @property
    def value(self) -> float:
        return float(getattr(self, self.headline))

    def to_dict(self) -> dict[str, Any]:
        """Plain Python values, as in the JSON output."""
        found = {"command": self.command, **{name: _plain(value) for name, value in self.inputs.items()}}
        found |= {name: _plain(getattr(self, name)) for name in self.fields_with(self.inputs)}
        found |= {"version": __version__, "path": self.path.to_dict() if self.path else None}
        return found | ({"shown": self.shown.to_dict()} if self.shown else {})


R = TypeVar("R", bound=Result)


class Results(tuple[R, ...], Generic[R]):
    """The rows of an answer that has several. Other attributes are those of its `main` row."""

    @property
    def main(self) -> R:
        """The exact limit of a ladder of β, or the lowest root."""
        return next((row for row in self if row.is_main), self[0])

    def __getattr__(self, name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.main, name)

    def __float__(self) -> float:
        return self.main.value

    def _repr_html_(self) -> str:
        from capcalc.tables.notebook import html_table

        return html_table(self)

    def plot(self, file: str | Path | None = None) -> "Figure":
        """Draw what `--plot` would, and save it if a file is named. `Results(sweep(…)).plot()` draws a sweep."""
        require_matplotlib()
        from capcalc.plots.figure import figure_of

        return figure_of(self, file)

    def to_dict(self) -> dict[str, Any]:
        return self.main.to_dict() | {"rows": [row.to_dict() for row in self]}
