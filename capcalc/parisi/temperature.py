"""A finite temperature and zero temperature: how each ends the recursion, and where its search starts."""

import math
from abc import ABC, abstractmethod
from functools import lru_cache
from typing import TypeVar

import numpy as np

from capcalc.numerics.arrays import EMPTY
from capcalc.parisi.functional.path import GroundPath, Path, ThermalPath
from capcalc.potentials.base import Potential
from capcalc.potentials.envelope import hopf_lax
from capcalc.potentials.terminal import Terminal
from capcalc.quadrature.resolution import Resolution

T = TypeVar("T")
_SYMMETRIC_TAILS = (1.0, 0.85, 0.55, 0.2, 0.03, 0.002)
ONE_STEP_TAILS = (0.5, 0.1, 0.01, 0.001)


class Temperature(ABC):
    least_scale: float  # of the spin cost, against which errors are measured
    height: str  # the name of the path's height

    @abstractmethod
    def pick(self, finite: T, zero: T) -> T:
        """Of two forms of something, the one for this temperature."""

    @abstractmethod
    def top(self, potential: Potential, path: Path, resolution: Resolution) -> Terminal:
        """The potential after the path's tail."""

    @abstractmethod
    def symmetric_path(self, tail: float, length: float) -> Path: ...

    @abstractmethod
    def symmetric_tails(self, natural: float, length: float, is_concave: bool) -> list[float]:
        """Falling tails that bracket every RS minimum. At the `natural` one the potential balances the cost."""

    def scales_out(self, potential: Potential) -> bool:
        """Whether the tail drops out of the problem. It is then held at 1."""
        return False


class _Finite(Temperature):
    least_scale = 0.03  # A can be 0, and is then no measure of the accuracy needed
    height = "gamma"

    def pick(self, finite: T, zero: T) -> T:
        return finite

    def top(self, potential: Potential, path: Path, resolution: Resolution) -> Terminal:
        return potential.smoothed(path.tail, resolution)

    def symmetric_path(self, tail: float, length: float) -> Path:
        return ThermalPath(np.array([length - tail, tail]), np.ones(1))

    def symmetric_tails(self, natural: float, length: float, is_concave: bool) -> list[float]:
        shares = [min(1 / 2, natural)] if is_concave else sorted({*_SYMMETRIC_TAILS, min(natural, 1)}, reverse=True)
        return [length * each for each in shares]


_envelope = lru_cache(maxsize=256)(hopf_lax)  # scans, checks and differences all come back to the same c


class _Zero(Temperature):
    least_scale = 0.0
    height = "mu"

    def pick(self, finite: T, zero: T) -> T:
        return zero

    def top(self, potential: Potential, path: Path, resolution: Resolution) -> Terminal:
        return _envelope(potential, path.tail, 0 if potential.hard else float(path.tilts[-1]))

    def symmetric_path(self, tail: float, length: float) -> Path:
        return GroundPath(np.array([length]), EMPTY, tail)

    def symmetric_tails(self, natural: float, length: float, is_concave: bool) -> list[float]:
        return [natural * math.sqrt(length)]

    def scales_out(self, potential: Potential) -> bool:
        return potential.hard


FINITE, ZERO = _Finite(), _Zero()


def thermal_one_step_paths(symmetric: Path) -> list[Path]:
    """Half the weight near overlap 1, and half well below the RS overlap."""
    lowers = (max(min(symmetric.times[0], 1 - 3 * tail), 0) / 2 for tail in ONE_STEP_TAILS)
    return [
        ThermalPath(np.array([lower, 1 - lower - tail, tail]), np.full(2, 1 / 2))
        for lower, tail in zip(lowers, ONE_STEP_TAILS, strict=True)
    ]
