"""Step paths."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from capcalc.arrays import Array, suffix_sums


@dataclass(frozen=True)
class Path:
    """Levels with `weights`, and the `lengths` of time before, between and after them.

    Increments are stored, not their sums, since 1 − q and 1 − γ need relative accuracy. At a finite temperature
    (c is None) the weights add up to 1, and the last level is the top. At zero temperature they are the steps of μ,
    and the top lies at the end of time. An Ising field path has the same form, with a in place of q.
    """

    lengths: Array
    weights: Array
    c: float | None = None

    @property
    def cold(self) -> bool:
        return self.c is not None

    @property
    def steps(self) -> int:
        return len(self.weights) - (not self.cold)

    @property
    def variances(self) -> Array:
        """Of the layers, from the bottom up to the top."""
        return self.lengths[: self.steps + 1]

    @cached_property
    def tilts(self) -> Array:
        """γ or μ on each layer."""
        return np.concatenate(([0.0], self.weights[: self.steps].cumsum()))

    @property
    def tail(self) -> float:
        """1 − q_n, or c."""
        return float(self.lengths[-1]) if self.c is None else self.c

    @property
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
        return np.log(np.maximum(self.times, 1e-300)) - np.log(np.maximum(self.remaining, 1e-300))

    @cached_property
    def source_weights(self) -> Array:
        """How much ∫γ grows when a level's time, or c, does."""
        return np.append(-self.weights, 1.0) if self.cold else -self.weights

    def without(self, level: int, into: int) -> "Path":
        """Merge a level into a neighbour, at their mean time. Into the cold top, it keeps c + ∫μ."""
        weight = self.weights[level]
        lengths, weights = self.lengths.copy(), self.weights.copy()
        between = max(level, into)
        if into == len(weights):
            lengths[level] += lengths[between]
            return Path(lengths[:-1], weights[:-1], self.tail + weight * lengths[between])
        weights[into] += weight
        lower_share = self.weights[between - 1] / weights[into]
        lengths[between - 1] += (1 - lower_share) * lengths[between]
        lengths[between + 1] += lower_share * lengths[between]
        return Path(np.delete(lengths, between), np.delete(weights, level), self.c)

    def with_weights(self, weights: Array) -> "Path":
        """The same times with other weights. Levels of weight 0 are dropped."""
        kept = weights > 0
        lengths = np.add.reduceat(self.lengths, np.concatenate(([0], kept.nonzero()[0] + 1)))
        return replace(self, lengths=lengths, weights=weights[kept])
