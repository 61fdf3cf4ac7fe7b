"""Step paths, as the engine holds them, at a finite temperature and at zero temperature."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from capcalc.basics.overlap_path import OverlapPath
from capcalc.numerics.arrays import EMPTY, TINY, Array, Indices, read_only, suffix_sums


@dataclass(frozen=True)
class Path(ABC):
    """Levels with `weights`, and the `lengths` of time before, between and after them.

    Increments are stored, not their sums, since 1 − q and 1 − γ need relative accuracy. An Ising field path has the
    same form, with a in place of q.
    """

    lengths: Array
    weights: Array
    end_levels: ClassVar[int]  # how many levels stand at the end of time, with no weight of their own
    has_unit_weight: ClassVar[bool]

    @property
    @abstractmethod
    def tail(self) -> float:
        """1 − q_n, or c."""

    @property
    @abstractmethod
    def free_tail(self) -> Array:
        """The tail, if it is an unknown of its own; otherwise empty."""

    @abstractmethod
    def with_unknowns(self, lengths: Array, weights: Array, free_tail: Array) -> Self: ...

    @abstractmethod
    def heaviest_additions(self, probed: "Path", above: Indices) -> Array:
        """The largest new weight, at each level of `probed`, for which a quadratic model means anything.

        `above` has the index of this path's next level.
        """

    @abstractmethod
    def public(self, start: float = 0.0) -> OverlapPath:
        """With its overlaps counted from `start`."""

    @cached_property
    def steps(self) -> int:
        return len(self.weights) + self.end_levels - 1

    @cached_property
    def variances(self) -> Array:
        """Of the layers, from the bottom up to the top."""
        return self.lengths[: self.steps + 1]

    @cached_property
    def tilts(self) -> Array:
        """γ or μ on each layer."""
        return np.concatenate(([0], self.weights[: self.steps].cumsum()))

    @cached_property
    def freedom(self) -> float:
        """∫γ, or c + ∫μ."""
        return self.tail + float(self.tilts @ self.variances)

    @cached_property
    def times(self) -> Array:
        """Of the levels."""
        return self.lengths[:-1].cumsum()

    @cached_property
    def remaining(self) -> Array:
        """The time left after each level."""
        return suffix_sums(self.lengths[1:])

    @cached_property
    def logits(self) -> Array:
        return np.log(np.maximum(self.times, TINY)) - np.log(np.maximum(self.remaining, TINY))

    @cached_property
    def source_weights(self) -> Array:
        """How much ∫γ grows when a level's time, or c, does."""
        return np.concatenate((-self.weights, np.ones(self.end_levels)))

    def without(self, level: int, into: int) -> Self:
        """Merge a level into a neighbour, at their mean time. Into a level at the end of time, it keeps c + ∫μ."""
        weight = self.weights[level]
        lengths, weights = self.lengths.copy(), self.weights.copy()
        between = max(level, into)
        if into == len(weights):
            lengths[level] += lengths[between]
            return self.with_unknowns(lengths[:-1], weights[:-1], self.free_tail + weight * lengths[between])
        weights[into] += weight
        lower_share = self.weights[between - 1] / weights[into]
        lengths[between - 1] += (1 - lower_share) * lengths[between]
        lengths[between + 1] += lower_share * lengths[between]
        return replace(self, lengths=np.delete(lengths, between), weights=np.delete(weights, level))

    def with_weights(self, weights: Array) -> Self:
        """The same times with other weights, normalised if they must be. Levels of weight 0 are dropped."""
        kept = weights > 0
        lengths = np.add.reduceat(self.lengths, np.concatenate(([0], kept.nonzero()[0] + 1)))
        return replace(self, lengths=lengths, weights=weights[kept] / (weights.sum() if self.has_unit_weight else 1))


@dataclass(frozen=True)
class ThermalPath(Path):
    """The weights add up to 1, and the last level is the top."""

    end_levels = 0
    has_unit_weight = True

    @property
    def tail(self) -> float:
        return float(self.lengths[-1])

    @property
    def free_tail(self) -> Array:
        return EMPTY

    def with_unknowns(self, lengths: Array, weights: Array, free_tail: Array) -> Self:
        return type(self)(lengths, weights)

    def heaviest_additions(self, probed: Path, above: Indices) -> Array:
        weights = np.append(self.weights, self.weights[-1])
        return np.maximum(weights[above], weights[np.maximum(above - 1, 0)]) / 2

    def public(self, start: float = 0.0) -> OverlapPath:
        overlaps = read_only(np.minimum(start + self.times, 1))
        return OverlapPath(overlaps, gamma=read_only(np.append(np.minimum(self.tilts[1:], 1), 1)))

    @classmethod
    def of(cls, path: OverlapPath) -> "ThermalPath":
        """Equal overlaps are merged, and levels of no weight dropped."""
        lengths, weights = np.diff([0, *path.q, 1]), np.diff([0, *(path.gamma or ())])
        for level in range(len(path.q) - 1):
            if lengths[level + 1] == 0:
                weights[level : level + 2] = 0, weights[level] + weights[level + 1]
        return cls(lengths, weights).with_weights(weights)


@dataclass(frozen=True)
class GroundPath(Path):
    """The weights are the steps of μ, and the top lies at the end of time."""

    c: float = 1.0
    end_levels = 1
    has_unit_weight = False

    @property
    def tail(self) -> float:
        return self.c

    @property
    def free_tail(self) -> Array:
        return np.array([self.c])

    def with_unknowns(self, lengths: Array, weights: Array, free_tail: Array) -> Self:
        return type(self)(lengths, weights, float(free_tail[0]))

    def heaviest_additions(self, probed: Path, above: Indices) -> Array:
        freedom = probed.tail + suffix_sums(probed.tilts * probed.variances)[1:]
        return 2 * freedom / np.maximum(probed.remaining, TINY)

    def public(self, start: float = 0.0) -> OverlapPath:
        return OverlapPath(read_only(np.minimum(start + self.times, 1)), mu=read_only(self.tilts[1:]), c=self.c)
