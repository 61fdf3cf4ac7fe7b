"""The public form of a step path, on which the solver, `verify` and `prove` all evaluate a model."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class OverlapPath:
    """A step path: `gamma` at finite temperature, or `mu` and `c` at zero temperature; `a` for Ising spins."""

    q: tuple[float, ...]
    gamma: tuple[float, ...] | None = None
    mu: tuple[float, ...] | None = None
    c: float | None = None
    a: tuple[float, ...] | None = None

    @property
    def steps(self) -> int:
        return len(self.gamma) - 1 if self.gamma else len(self.q)

    @property
    def q_min(self) -> float:
        return min(self.q, default=1.0)

    @property
    def q_max(self) -> float:
        return self.q[-1] if self.gamma else 1.0

    def to_dict(self) -> dict[str, Any]:
        given = {name: value for name, value in vars(self).items() if value is not None}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in given.items()}
