"""What the engine needs to know about a prior."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from capcalc.basics.overlap_path import OverlapPath
from capcalc.numerics.arrays import Array
from capcalc.parisi.functional.coordinates import Coordinates
from capcalc.parisi.functional.correlation import LINEAR, Correlation
from capcalc.parisi.functional.path import Path
from capcalc.parisi.temperature import Temperature
from capcalc.quadrature.resolution import Resolution

if TYPE_CHECKING:
    from capcalc.parisi.priors.alphabet import Site


class Cost(ABC):
    """A at one value of the unknowns, `point`, in which the problem is a plain minimum.

    Raw derivatives are those in the parameters of the overlap `path`. There is a class for each temperature.
    """

    point: Path
    path: Path
    value: float
    force: Array  # as in an Expansion
    force_rate: Array
    gradient: Array
    work = 0

    # Hints for the first-order test and for resampling.
    closest_probe: ClassVar[float] = 22.0  # the logit of the highest overlap that the arithmetic allows
    middle_place: ClassVar[float] = 0.0  # the logit of the share of the last length at which the overlap is about 1/2

    @abstractmethod
    def __init__(self, point: Path, resolution: Resolution) -> None: ...

    @classmethod
    @abstractmethod
    def near(cls, path: Path) -> Path:
        """Unknowns whose overlap path is roughly the given one."""

    @classmethod
    def at(cls, path: Path, resolution: Resolution) -> "Cost":
        """The cost of exactly these overlaps."""
        return cls(cls.near(path), resolution)

    @classmethod
    def begun_at(cls, point: Path, time: float) -> Path:
        """A nearby problem's unknowns, for a path that begins at this overlap."""
        return point

    @classmethod
    def rescaled(cls, point: Path, factor: float) -> Path:
        """With the unknown that sets c, if there is one, multiplied by a factor."""
        return point.with_unknowns(point.lengths, point.weights, point.free_tail * factor)

    @abstractmethod
    def one_step_starts(self, is_scale_free: bool) -> list[Path]:
        """From an RS optimum, unknowns of one step that lie far from it."""

    @abstractmethod
    def logits_between(self, before: Array, after: Array) -> Array:
        """Roughly log(q/(1 − q)), up to a constant a row, at points this far from the two ends of each length."""

    @property
    def depth_unit(self) -> float | None:
        """If the last length of the unknowns is arbitrary: the length over which the lowest overlap changes by much."""
        return None

    def share_until(self, force: float) -> float:
        """The share of the last length within which A's force grows this strong; 1 if it never does."""
        return 1

    @cached_property
    def coordinates(self) -> Coordinates:
        return Coordinates(self.point)

    @abstractmethod
    def pull_back(self, gradient: Array, hessian: Array) -> tuple[Array, Array]:
        """In the local coordinates: the whole objective's raw gradient, and the raw Hessian of all its terms but A."""

    @abstractmethod
    def source_hessian(self) -> Array:
        """Of A, with the overlaps held fixed: in c (meaningless at finite temperature), then in the layers' γ."""

    def public_path(self, start: float) -> OverlapPath:
        return self.path.public(start)


@dataclass(frozen=True)
class Prior(ABC):
    name: str
    log_states: float  # per spin; 0 for a continuum, whose entropy is the log of a share
    costs: tuple[type[Cost], type[Cost]]  # at a finite temperature, and at zero
    capacity_temperature: Temperature  # of the ratio whose minimum is the capacity
    # Beyond Lipschitz potentials, the theorems cover:
    covers_integrable_potentials: bool = False
    covers_bounded_ground_states: bool = False
    correlation: Correlation = LINEAR

    @property
    def is_discrete(self) -> bool:
        """Then the solutions freeze: the entropy reaches 0 at the capacity, and a ground state has one more step."""
        return self.log_states > 0

    def cost_at(self, temperature: Temperature) -> type[Cost]:
        return temperature.pick(*self.costs)

    def site_at(self, path: OverlapPath) -> "Site | None":
        """For discrete spins with a multiplier: the single-site term that goes with this path's fields."""
        return None

    def aligned(self, overlap: float) -> "Prior":
        """Held at this overlap with a teacher. A cost that is written in the overlaps only starts its path later."""
        return self

    @abstractmethod
    def cooled(self, point: Path, factor: float) -> Path:
        """Zero-temperature unknowns that continue those of the capacity. The factor grows as the load nears it."""
