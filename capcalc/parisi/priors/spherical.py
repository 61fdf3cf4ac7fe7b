"""Spins on the sphere. The unknowns are the overlaps themselves."""

import math
from dataclasses import replace

import numpy as np

from capcalc.basics.errors import UnreachableError
from capcalc.numerics.arrays import Array, diagonal, suffix_sums
from capcalc.parisi.functional.expansion import Expansion
from capcalc.parisi.functional.path import GroundPath, Path
from capcalc.parisi.priors.base import Cost, Prior
from capcalc.parisi.temperature import ONE_STEP_TAILS, ZERO, thermal_one_step_paths
from capcalc.quadrature.resolution import Resolution
from capcalc.quadrature.rules import composite

_NODES, _WEIGHTS = composite(np.array([0.0, 1.0]), 24)
_ONES = np.ones(len(_NODES))
_ROUNDING = 1e-14  # a path that is no more than this short of length 1 starts from overlap 0
_LEAST_GROWTH = 1e-100


class _SphericalCost(Cost):
    """½ ∫ dt/λ(t) up to the top, with λ(t) = ∫_t^1 γ, or c + ∫_t^1 μ."""

    def __init__(self, point: Path, resolution: Resolution) -> None:
        self.point = self.path = point
        variances, n = point.variances, point.steps
        if not point.tail > 0:
            raise UnreachableError("the spherical cost is infinite at overlap 1")
        rises = point.tilts * variances
        upper = point.tail + np.concatenate((suffix_sums(rises[1:]), [0]))  # λ at each level
        # Gauss nodes in log λ integrate the powers of λ without the cancellation of their closed forms.
        growth = np.maximum(rises / upper, _LEAST_GROWTH)
        logarithm, stretch = np.log1p(growth), variances / growth
        climbed = np.expm1(logarithm[:, None] * _NODES)
        depth, ratio = stretch[:, None] * climbed, 1 / (1 + climbed)  # back in time from the upper end; upper/λ
        unit = stretch * logarithm / upper  # ∫ dt/λ on each layer
        weights = (unit / upper)[:, None] * ratio * _WEIGHTS  # dt/λ²
        square, square_depth = weights.dot(_ONES), (weights * depth).dot(_ONES)
        weights *= ratio / upper[:, None]
        cube, cube_depth, cube_depth_squared = np.array((weights, weights * depth, weights * depth * depth)).dot(_ONES)
        # λ grows by one unit below a level, by a layer's length below that layer, and by the depth within it.
        rank = np.arange(n + 1)
        below = np.concatenate((rank[:, None] >= rank, (rank[1:, None] > rank) * variances[1:, None]))
        first, hessian = below.dot(square) / -2, (below * cube).dot(below.T)
        first[n + 1 :] -= square_depth[1:] / 2
        within = below[:, 1:] * cube_depth[1:]
        hessian[:, n + 1 :] += within
        hessian[n + 1 :] += within.T
        diagonal(hessian)[n + 1 :] += cube_depth_squared[1:]
        self.value = float(unit.sum()) / 2 + self._beyond_top()
        self.force, self.force_rate = 2 * first[: n + 1], -1 / upper**2
        self._expansion = Expansion(self.value, self.force, self.force_rate, first[n + 1 :], hessian)
        self.gradient = self._expansion.gradient(point)

    def _beyond_top(self) -> float:
        return 0

    @classmethod
    def near(cls, path: Path) -> Path:
        return path

    @classmethod
    def begun_at(cls, point: Path, time: float) -> Path:
        return replace(point, lengths=point.lengths * ((1 - time) / point.lengths.sum()))

    def logits_between(self, before: Array, after: Array) -> Array:
        times, remaining = np.append(0, self.path.times), np.append(self.path.remaining, 0)
        return np.log(times[:, None] + before) - np.log(remaining[:, None] + after)

    def pull_back(self, gradient: Array, hessian: Array) -> tuple[Array, Array]:
        moves = self.coordinates.jacobian
        hessian = hessian + self._expansion.raw_hessian(self.path)
        diagonal(hessian)[:] += gradient * self.coordinates.bend
        return gradient.dot(moves), moves.T.dot(hessian).dot(moves)

    def source_hessian(self) -> Array:
        return self._expansion.hessian[self.path.steps :, self.path.steps :]


class _ThermalCost(_SphericalCost):
    def _beyond_top(self) -> float:
        """½ log(1 − q_n)."""
        tail, start = self.path.tail, max(1 - self.path.lengths.sum() - _ROUNDING, 0)
        return (math.log(tail) if 2 * tail < 1 else math.log1p(-start - self.path.variances.sum())) / 2

    def share_until(self, force: float) -> float:
        return 1 - 1 / (1 + max(force + self.force[-1], 0) * self.path.tail)

    def one_step_starts(self, is_scale_free: bool) -> list[Path]:
        return thermal_one_step_paths(self.path)


class _GroundCost(_SphericalCost):
    def one_step_starts(self, is_scale_free: bool) -> list[Path]:
        """Most of the freedom c + ∫μ is given to the new step: from near overlap 1, and from overlap 0."""
        length = self.path.lengths.sum()
        shapes = [(tail, tail, 1 / 2) for tail in ONE_STEP_TAILS] + [(1, tail, tail) for tail in ONE_STEP_TAILS[:-1]]
        paths: list[Path] = []
        for span, share, shrinkage in shapes:
            c = self.path.tail * (1 if is_scale_free else shrinkage)
            paths.append(GroundPath(length * np.array([1 - span, span], float), np.array([c / (share * length)]), c))
        return paths


class _Sphere(Prior):
    def cooled(self, point: Path, factor: float) -> Path:
        return GroundPath(point.lengths, point.weights * factor, factor)


PRIOR = _Sphere("spherical", 0.0, (_ThermalCost, _GroundCost), ZERO, covers_bounded_ground_states=True)
