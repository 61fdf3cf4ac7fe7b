"""What the commands return. Every output format is a view of these."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from capcalc import __version__

NAN = math.nan
SUCCESSES = ("ok", "no-root")
PHASES = ("annealed", "RS", "one-step", "multi-step", "full-RSB", "mixed", "satisfiable", "unsatisfiable", "unresolved")
_NOT_A_COLUMN = {"column": False}


class Frozen(Mapping[str, Any]):
    """A mapping that cannot be changed, and can be hashed and pickled."""

    def __init__(self, entries: Mapping[str, Any] | None = None) -> None:
        self._entries = dict(entries or {})

    def __getitem__(self, key: str) -> Any:
        return self._entries[key]

    def __iter__(self) -> Any:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __hash__(self) -> int:
        return hash(tuple(self._entries))

    def __repr__(self) -> str:
        return repr(self._entries)


@dataclass(frozen=True)
class OverlapPath:
    """A step path: `gamma` at finite temperature, or `mu` and `c` at zero temperature; `a` for Ising spins."""

    q: tuple[float, ...]
    gamma: tuple[float, ...] | None = None
    mu: tuple[float, ...] | None = None
    c: float | None = None
    a: tuple[float, ...] | None = None

    def to_dict(self) -> dict[str, Any]:
        return {name: _plain(value) for name, value in vars(self).items() if value is not None}


class Shown(NamedTuple):
    """The table that `show` asks for."""

    columns: tuple[str, ...]
    rows: tuple[tuple[float, ...], ...]

    def to_dict(self) -> dict[str, list[float]]:
        return {name: [row[index] for row in self.rows] for index, name in enumerate(self.columns)}


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(each) for each in value]
    if callable(value):
        return f"<function {getattr(value, '__name__', type(value).__name__)}>"
    return None if isinstance(value, float) and math.isnan(value) else value


@dataclass(frozen=True, kw_only=True)
class Result:
    """One answer. The inputs are attributes too. A number that is missing is NaN, and None in `to_dict`."""

    headlines: ClassVar[tuple[str, ...]] = ()  # the field that holds the answer; of several, the first that is set
    command: str = field(metadata=_NOT_A_COLUMN)
    inputs: Frozen = field(metadata=_NOT_A_COLUMN)
    error: float = NAN
    phase: str | None = None
    steps: int | None = None
    q_min: float = NAN
    q_max: float = NAN
    guarantee: str | None = None
    status: str = "ok"
    message: str = ""
    path: OverlapPath | None = field(default=None, metadata=_NOT_A_COLUMN)
    shown: Shown | None = field(default=None, repr=False, metadata=_NOT_A_COLUMN)

    def __getattr__(self, name: str) -> Any:
        try:
            return self.__dict__["inputs"][name]
        except KeyError:
            raise AttributeError(f"{type(self).__name__} has no field or input {name!r}") from None

    @property
    def succeeded(self) -> bool:
        return self.status in SUCCESSES

    @property
    def headline(self) -> str:
        """The name of the field that holds the answer."""
        return next((name for name in self.headlines if not math.isnan(getattr(self, name))), self.headlines[0])

    @property
    def value(self) -> float:
        return float(getattr(self, self.headline))

    @classmethod
    @cache
    def columns(cls) -> tuple[str, ...]:
        """The fields of a table row, in order: the answer and its error first, the status last."""
        common = [each.name for each in fields(Result) if each.metadata.get("column", True)]
        own = [each.name for each in fields(cls)[len(fields(Result)) :] if each.name not in cls.headlines]
        return (*cls.headlines, *common[:-2], *own, *common[-2:])

    def to_dict(self) -> dict[str, Any]:
        """Plain Python values, as in the JSON output."""
        found = {"command": self.command, **{name: _plain(value) for name, value in self.inputs.items()}}
        found |= {name: _plain(getattr(self, name)) for name in self.columns()}
        found |= {"version": __version__, "path": self.path.to_dict() if self.path else None}
        return found | ({"shown": self.shown.to_dict()} if self.shown else {})


R = TypeVar("R", bound=Result)


class Results(tuple[R, ...], Generic[R]):
    """The rows of an answer that has several. Other attributes are those of its `main` row."""

    @property
    def main(self) -> R:
        """The exact limit of a ladder of β, or the lowest root."""
        return next((row for row in self if getattr(row, "kind", None) == "exact"), self[0])

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.main, name)

    def to_dict(self) -> dict[str, Any]:
        return self.main.to_dict() | {"rows": [row.to_dict() for row in self]}


@dataclass(frozen=True, kw_only=True)
class Capacity(Result):
    headlines = ("capacity",)
    capacity: float = NAN
    upper_bound: float = NAN
    rs: float = NAN
    annealed: float = NAN
    bracket_low: float = NAN
    bracket_high: float = NAN
    tail_error: float = NAN


@dataclass(frozen=True, kw_only=True)
class Entropy(Result):
    headlines = ("entropy",)
    entropy: float = NAN
    upper_bound: float = NAN


@dataclass(frozen=True, kw_only=True)
class Phi(Result):
    headlines = ("phi",)
    phi: float = NAN
    cost: float = NAN


@dataclass(frozen=True, kw_only=True)
class Hardening(Result):
    headlines = ("free_energy", "ratio")
    free_energy: float = NAN
    ratio: float = NAN
    kind: str | None = None
    upper_bound: float = NAN
    part: int = 1
    parts: int = 1


@dataclass(frozen=True, kw_only=True)
class Threshold(Result):
    headlines = ("parameter",)
    parameter: float = NAN
    parameter_name: str | None = None
    part: int = 1
    parts: int = 1


@dataclass(frozen=True, kw_only=True)
class Stability(Result):
    headlines = ("alpha_unstable",)
    alpha_unstable: float = NAN
    transition: str | None = None
    capacity: float = NAN


@dataclass(frozen=True, kw_only=True)
class FreeEnergy(Result):
    headlines = ("free_energy",)
    free_energy: float = NAN
    upper_bound: float = NAN
    mean_potential: float = NAN
    rho: float = NAN


@dataclass(frozen=True, kw_only=True)
class Bipartite(Result):
    headlines = ("free_energy",)
    free_energy: float = NAN
    upper_bound: float = NAN


@dataclass(frozen=True, kw_only=True)
class GroundState(Result):
    headlines = ("energy",)
    energy: float = NAN
    lower_bound: float = NAN


@dataclass(frozen=True, kw_only=True)
class Pursuit(Result):
    headlines = ("maximum",)
    maximum: float = NAN
    r: float = NAN
    r1: float = NAN
    r2: float = NAN


@dataclass(frozen=True, kw_only=True)
class Rate(Result):
    headlines = ("rate", "free_energy")
    rate: float = NAN
    free_energy: float = NAN
    y: tuple[float, ...] | None = None
    tilt: tuple[float, ...] | None = None


@dataclass(frozen=True, kw_only=True)
class Simulation(Result):
    headlines = ("capacity",)
    capacity: float = NAN
    deviation: float = NAN
    limit: float = NAN


@dataclass(frozen=True, kw_only=True)
class Verification(Result):
    headlines = ("value_at_path",)
    value_at_path: float = NAN
    claimed: float = NAN
    value_check: str | None = None
    headline_check: str | None = None
    first_order_check: str | None = None
    first_order_gain: float = NAN

    @classmethod
    def columns(cls) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(name for name in super().columns() if name not in ("phase", "q_min", "q_max", "guarantee"))
