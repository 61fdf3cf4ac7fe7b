"""Ising spins. The unknowns are the field path a and γ, and the overlaps are q = ρ(a), at which a attains A's maximum.

At either temperature A = f − ½ a_n·tail − ½ Σ γ_i (a_{i+1} q_{i+1} − a_i q_i), where f is the recursion on a from
log cosh, or from |x|, and the tail is 1 − q_n, or c.
"""

import math
from abc import abstractmethod
from dataclasses import replace
from functools import cached_property

import numpy as np

from capcalc.basics.errors import UnreachableError
from capcalc.basics.overlap_path import OverlapPath
from capcalc.numerics.arrays import TINY, Array, diagonal, differences, read_only
from capcalc.parisi.functional.coordinates import Coordinates
from capcalc.parisi.functional.path import GroundPath, Path, ThermalPath
from capcalc.parisi.functional.recursion import Outcome
from capcalc.parisi.priors.base import Cost, Prior
from capcalc.parisi.priors.ising_fields import from_absolute_value, from_log_cosh
from capcalc.parisi.temperature import FINITE, ONE_STEP_TAILS, thermal_one_step_paths
from capcalc.quadrature.resolution import Resolution

_FROZEN = 1e-10  # a tail this far below the top γ or μ is lost in the quadrature, and is taken as 0
_FROZEN_ESCAPE = 160.0  # γ² × the length of the top layer, at which the tail is about exp(−80)
_ENDLESS = 50.0  # the last length of a field path at finite temperature: as far above the top as is ever probed
_STRONGEST, _WEAKEST = 1e18, 1e-24  # fields
_LEAST_RATE = 1e-100
_SHORT = 1e-3  # a last length below this is more exact than 1 less the others
_ESCAPE_RATE, _END_RATE = 0.4, 0.7  # how the overlap's logit grows with γ² a, and with −log of the field that is left
_MOST_INVERSIONS, _INVERTED, _LONGEST_MISS, _TOWARD_ZERO = 80, 1e-9, 5, 0.9


def _frozen(point: Path, unit: float) -> Path:
    lengths = point.lengths.copy()
    lengths[point.steps] = unit * _FROZEN_ESCAPE / point.tilts[-1] ** 2
    return replace(point, lengths=lengths)


class _IsingCost(Cost):
    closest_probe = Cost.closest_probe - 3
    start = 0.0  # the overlap from which the path is counted
    field_unit = 1.0  # the field that tells the two closest values of a spin apart

    def __init__(self, point: Path, resolution: Resolution) -> None:
        # Once the top is frozen its length changes nothing. It is kept short for the mesh, but well clear of thawing.
        escape = point.variances[-1] * point.tilts[-1] ** 2 / self.field_unit
        point = point if escape < 2 * _FROZEN_ESCAPE else _frozen(point, self.field_unit)
        outcome, tail = self._solved(point, resolution)
        if not tail and escape < _FROZEN_ESCAPE / 2:
            point = _frozen(point, self.field_unit)
            outcome, tail = self._solved(point, resolution)
        self.point, self._field, self.work, self._is_frozen = point, outcome.expansion, outcome.work, not tail
        is_felt = (point.variances > 0) | (outcome.slope_variances > _FROZEN)  # a biased spin overlaps with no field
        self.path = self._overlap_path(np.maximum(outcome.slope_variances, 0) * is_felt, tail)
        self._fields, self._overlaps = fields, overlaps = (
            point.variances.cumsum(),
            self.start + self.path.variances.cumsum(),
        )
        growth = point.variances[1:] * overlaps[1:] + fields[:-1] * self.path.variances[1:]  # of a q, on each layer
        self.value = self._field.value - (fields[-1] * self.path.tail + float(point.tilts[1:] @ growth)) / 2
        self.force, self.force_rate = -fields, -1 / np.maximum(self._field.force_rate, _LEAST_RATE)
        self.gradient = np.concatenate((-point.source_weights * fields / 2, self._field.tilt_gradient - growth / 2))

    def _solved(self, point: Path, resolution: Resolution) -> tuple[Outcome, float]:
        """The field's recursion, and the tail, which is 0 if the top is frozen."""
        if not point.variances.sum() < _STRONGEST or point.lengths[-1] < _WEAKEST:
            raise UnreachableError("the field is out of range")
        outcome = self._recursion(point, resolution)
        tail = -float(outcome.expansion.force[-1])
        return outcome, 0 if point.steps and tail < _FROZEN * point.tilts[-1] else tail

    @staticmethod
    @abstractmethod
    def _recursion(point: Path, resolution: Resolution) -> Outcome: ...

    @abstractmethod
    def _overlap_path(self, lengths: Array, tail: float) -> Path: ...

    def _complete_top(self, response: Array) -> None:
        """Fill in what the recursion does not give of the response to the top's field."""

    def _top_rows(self, jacobian: Array, products: Array) -> None:
        """Turn the top's rows from those of an overlap into those of its raw parameter."""

    def logits_between(self, before: Array, after: Array) -> Array:
        slopes = np.append(0, self.point.weights.cumsum())[:, None]
        return (
            np.log(np.append(0, self.point.times)[:, None] + before)
            + _ESCAPE_RATE * slopes**2 * before / self.field_unit
        )

    @property
    def _lowest_unit(self) -> float:
        """The field over which the lowest overlap changes by much. It grows as β²."""
        return float(-self.force_rate[0] * self.path.lengths[1:].sum())

    @cached_property
    def coordinates(self) -> Coordinates:
        return Coordinates(self.point, self._lowest_unit)

    @cached_property
    def responses(self) -> tuple[Array, Array]:
        """The derivatives of the raw overlap parameters, and of A's gradient in them, in the raw (a, γ)."""
        point, field, n = self.point, self._field, self.point.steps
        levels, half_overlaps, half_fields = len(point.weights), self._overlaps / 2, self._fields / 2
        # Of ρ/2 at each level, and of ∂f/∂γ on each layer.
        response = field.hessian * np.concatenate((point.source_weights, np.ones(n)))
        diagonal(response)[:levels] += field.force_rate[:levels] / 2
        diagonal(response, n + 1, 0)[:n] -= half_overlaps[:-1]
        diagonal(response, n + 1, 1)[:n] += half_overlaps[1:]
        self._complete_top(response)
        if self._is_frozen:
            response[n] = 0
        jacobian, change = np.zeros((2, *response.shape))  # the second is of A's gradient
        jacobian[: n + 1], diagonal(jacobian)[n + 1 :] = 2 * response[: n + 1], 1
        products = self._fields[:, None] * jacobian[: n + 1]  # the change of a q at each level
        self._top_rows(jacobian, products)
        diagonal(products)[:] += self._overlaps
        diagonal(change)[: n + 1] = point.source_weights / -2
        diagonal(change, 0, n + 1)[:n] = half_fields[:-1]
        diagonal(change, 1, n + 1)[: max(levels - 1, 0)] = -half_fields[1:levels]
        change[n + 1 :] = response[n + 1 :] - differences(products) / 2
        return jacobian, change

    def pull_back(self, gradient: Array, hessian: Array) -> tuple[Array, Array]:
        """Newton's model is made in the overlaps' own coordinates, which needs no third derivative of f."""
        (jacobian, change), local = self.responses, self.coordinates.jacobian
        moves = jacobian.dot(local)
        bent = hessian.dot(moves) + (gradient * Coordinates(self.path).bend)[:, None] * moves
        model = moves.T.dot(change.dot(local) + bent)
        return gradient.dot(moves), (model + model.T) / 2

    def source_hessian(self) -> Array:
        jacobian, change = self.responses
        top = self.point.steps
        free, tilts = slice(0, top + 1 - self._is_frozen), slice(top + 1, None)
        rows = np.abs(jacobian[free, free]).max(axis=1)[:, None]
        wanted = np.column_stack((np.arange(top + 1)[free] == top, -jacobian[free, tilts]))
        hessian = change[top:, free] @ np.linalg.solve(jacobian[free, free] / rows, wanted / rows)
        hessian[:, 1:] += change[top:, tilts]
        return (hessian + hessian.T) / 2

    def public_path(self, start: float) -> OverlapPath:
        return replace(self.path.public(start), a=read_only(self._fields))


class ThermalCost(_IsingCost):
    middle_place = -4.6
    _recursion = staticmethod(from_log_cosh)

    def _overlap_path(self, lengths: Array, tail: float) -> Path:
        lengths = np.concatenate((lengths, [tail]))
        return ThermalPath(lengths * (1 - self.start) / lengths.sum(), self.point.weights)

    @property
    def depth_unit(self) -> float:
        return self._lowest_unit

    def share_until(self, force: float) -> float:
        return min(max(force + self.force[-1], 0) / self.point.lengths[-1], 1)

    @classmethod
    def near(cls, path: Path) -> Path:
        # This is exact to first order at q = 0, and has the right growth toward q = 1 on a single level.
        fields = path.times * (1 + path.times * (2 / math.pi) / path.remaining) / path.remaining
        lengths = np.diff(fields, prepend=0)
        # On a layer of slope γ the walk escapes from 0 within a time 1/γ², and the overlap saturates.
        lengths[1:] = np.minimum(lengths[1:], 3 * differences(-np.log(path.remaining)) / path.tilts[1:] ** 2)
        return replace(path, lengths=np.append(lengths, _ENDLESS * cls.field_unit))

    @classmethod
    def at(cls, path: Path, resolution: Resolution) -> Cost:
        """By Newton's method on ρ(a) = q."""
        cost, cut = cls(cls.near(path), resolution), path.steps + 1
        moving = path.times > 0
        for _ in range(_MOST_INVERSIONS):
            miss, coordinates = (path.logits - cost.path.logits)[moving], cost.coordinates
            if np.abs(miss).max(initial=0) < _INVERTED:
                return cost
            jacobian = (cost.responses[0] @ coordinates.jacobian)[:cut, :cut][moving][:, moving]
            jacobian /= (cost.path.times * cost.path.remaining + TINY)[moving, None]
            step = np.zeros(2 * cut - 1)
            step[:cut][moving] = np.linalg.lstsq(jacobian, np.clip(miss, -_LONGEST_MISS, _LONGEST_MISS))[0]
            lowest = np.maximum(coordinates.lowest, -1)
            lowest[0] = max(_TOWARD_ZERO * coordinates.floor, -1) or -1
            cost = cls(coordinates.moved(step / max((step / lowest).max(), np.abs(step).max(), 1)), resolution)
        raise UnreachableError("no field path gives these overlaps: they lie too close to 1 for this gamma")

    def one_step_starts(self, is_scale_free: bool) -> list[Path]:
        return [self.near(path) for path in thermal_one_step_paths(self.path)]


class _GroundCost(_IsingCost):
    _recursion = staticmethod(from_absolute_value)

    def _overlap_path(self, lengths: Array, tail: float) -> Path:
        if lengths[-1] > _SHORT:
            lengths[-1] = max(1 - lengths[:-1].sum(), 0)
        return GroundPath(lengths / lengths.sum(), self.point.weights, tail)

    def _complete_top(self, response: Array) -> None:
        # The end time follows from scaling: a → k² a and μ → μ/k multiply ρ by 1, c by 1/k and ∂f/∂μ by k².
        n, field = self.point.steps, self._field
        scaling = np.concatenate((2 * self._fields, -self.point.tilts[1:]))
        degree = np.concatenate((np.zeros(n), [-field.force[-1] / 2], 2 * field.tilt_gradient))
        response[:, n] = 0
        response[:, n] = (degree - response @ scaling) / scaling[n]

    def _top_rows(self, jacobian: Array, products: Array) -> None:
        n = self.point.steps
        jacobian[n], products[n] = -jacobian[n], 0

    @classmethod
    def near(cls, path: Path) -> Path:
        return replace(path, lengths=path.lengths * 2 / (math.pi * path.tail**2))

    @classmethod
    def rescaled(cls, point: Path, factor: float) -> Path:
        return replace(point, lengths=point.lengths * factor)

    def logits_between(self, before: Array, after: Array) -> Array:
        left = np.append(self.point.remaining, 0)[:, None] + after
        return super().logits_between(before, after) - _END_RATE * np.log(left)

    def one_step_starts(self, is_scale_free: bool) -> list[Path]:
        field = self.point.lengths[0]
        return [
            GroundPath(field * np.array([tail / 2, 1]), np.array([-2 * math.log(tail) / math.sqrt(field)]))
            for tail in ONE_STEP_TAILS[:-1]
        ]


class _Ising(Prior):
    def aligned(self, overlap: float) -> Prior:
        from capcalc.parisi.priors.alphabet import magnetised_prior  # which builds on this module

        return magnetised_prior(overlap)

    def cooled(self, point: Path, factor: float) -> Path:
        """The whole hard path is cooled, and a frozen level is put on top of it."""
        return GroundPath(np.append(point.variances, _FROZEN_ESCAPE) / factor**2, point.weights * factor)


PRIOR = _Ising("ising", math.log(2), (ThermalCost, _GroundCost), FINITE, covers_integrable_potentials=True)
