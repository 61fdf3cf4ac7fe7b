"""The spin costs A, and the unknowns in which each prior's problem is a plain minimum."""

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property

import numpy as np

from capcalc.arrays import Array, differences, suffix_sums
from capcalc.errors import UnreachableError
from capcalc.parisi.chart import Chart
from capcalc.parisi.expansion import Expansion
from capcalc.parisi.fields import field_recursion
from capcalc.parisi.path import Path
from capcalc.quadrature.resolution import Resolution

_ROOTS, _ROOT_WEIGHTS = np.polynomial.legendre.leggauss(24)
_FROZEN = 1e-10  # a tail this far below the top γ or μ is lost in the quadrature, and is taken as 0
_FROZEN_ESCAPE = 160.0  # γ² × the length of the top layer, at which the tail is about exp(−80)
ENDLESS = 50.0  # the last length of a field path at finite temperature: as far above the top as is ever probed


class Cost(ABC):
    """A at one value of the unknowns, `point`. Raw derivatives are those in the parameters of the overlap `path`."""

    point: Path
    path: Path
    value: float
    force: Array  # as in an Expansion
    force_rate: Array
    gradient: Array
    work = 0

    def __init__(self, point: Path, resolution: Resolution) -> None:
        self.point = point

    @staticmethod
    @abstractmethod
    def near(path: Path) -> Path:
        """Unknowns whose overlap path is roughly the given one."""

    @abstractmethod
    def logits_between(self, before: Array, after: Array) -> Array:
        """Roughly log(q/(1 − q)), up to a constant a row, at points this far from the two ends of each length."""

    @cached_property
    def chart(self) -> Chart:
        """Local coordinates for the unknowns."""
        return Chart(self.point)

    @abstractmethod
    def pull_back(self, gradient: Array, hessian: Array) -> tuple[Array, Array]:
        """In the local coordinates: the whole objective's raw gradient, and the raw Hessian of all its terms but A."""

    @abstractmethod
    def source_hessian(self) -> Array:
        """Of A, with the overlaps held fixed: in c (meaningless at finite temperature), then in the layers' γ."""


class SphericalCost(Cost):
    """A = ½ ∫ dt/λ(t), with λ(t) = ∫_t^1 γ, up to the top; plus ½ log(1 − q_n) at finite temperature."""

    def __init__(self, point: Path, resolution: Resolution) -> None:
        self.point = self.path = point
        variances, n = point.variances, point.steps
        if not point.tail > 0:
            raise UnreachableError("the spherical cost is infinite at overlap 1")
        rises = point.tilts * variances
        upper = point.tail + np.append(suffix_sums(rises[1:]), 0)  # λ at each level
        # Gauss nodes in log λ integrate the powers of λ without the cancellation of their closed forms.
        growth = np.maximum(rises / upper, 1e-100)[:, None]
        logarithm = np.log1p(growth)
        climbed = np.expm1(logarithm * (1 + _ROOTS) / 2)
        depth = variances[:, None] * climbed / growth  # back in time from the layer's upper end
        lam = (upper[:, None] * (1 + climbed)).ravel()
        dt = (variances[:, None] * logarithm / growth * (1 + climbed) * _ROOT_WEIGHTS / 2).ravel()
        order = np.arange(n + 1)
        by_level = np.broadcast_to((order[:, None] >= order)[:, :, None], (n + 1, *depth.shape))
        by_layer = (order[1:, None] > order)[:, :, None] * variances[1:, None, None] + (order[1:, None] == order)[
            :, :, None
        ] * depth
        changes = np.concatenate((by_level, by_layer)).reshape(2 * n + 1, -1)  # of λ, under each kind of change
        first = -0.5 * changes @ (dt / lam**2)
        self.value = 0.5 * float(dt @ (1 / lam))
        if not point.cold:
            self.value += 0.5 * (math.log(point.tail) if point.tail < 0.5 else math.log1p(-variances.sum()))
        self.force, self.force_rate = 2 * first[: n + 1], -1 / upper**2
        self._expansion = Expansion(
            self.value, self.force, self.force_rate, first[n + 1 :], (changes * (dt / lam**3)) @ changes.T
        )
        self.gradient = self._expansion.gradient(point)

    @staticmethod
    def near(path: Path) -> Path:
        return path

    def logits_between(self, before: Array, after: Array) -> Array:
        return np.log(np.append(0, self.path.times)[:, None] + before) - np.log(
            np.append(self.path.remaining, 0)[:, None] + after
        )

    def pull_back(self, gradient: Array, hessian: Array) -> tuple[Array, Array]:
        moves = self.chart.jacobian
        hessian = hessian + self._expansion.raw_hessian(self.path) + np.diag(gradient * self.chart.bend)
        return gradient @ moves, moves.T @ hessian @ moves

    def source_hessian(self) -> Array:
        return self._expansion.hessian[self.path.steps :, self.path.steps :]


def _frozen(point: Path) -> Path:
    lengths = point.lengths.copy()
    lengths[point.steps] = _FROZEN_ESCAPE / point.tilts[-1] ** 2
    return replace(point, lengths=lengths)


class IsingCost(Cost):
    """The unknowns are the field path a and γ. The overlaps are q = ρ(a), at which a attains the maximum in A.

    At either temperature A = f − ½ a_n·tail − ½ Σ γ_i (a_{i+1} q_{i+1} − a_i q_i), where f is the recursion on a from
    log cosh, or from |x|, and the tail is 1 − q_n, or c.
    """

    def __init__(self, point: Path, resolution: Resolution) -> None:
        # Once the top is frozen its length changes nothing. It is kept short for the mesh, but well clear of thawing.
        escape = point.variances[-1] * point.tilts[-1] ** 2
        self._evaluate(point if escape < 2 * _FROZEN_ESCAPE else _frozen(point), resolution)
        if self._frozen and escape < _FROZEN_ESCAPE / 2:
            self._evaluate(_frozen(point), resolution)

    def _evaluate(self, point: Path, resolution: Resolution) -> None:
        self.point = point
        n, tilts = point.steps, point.tilts[1:]
        self._fields = fields = point.variances.cumsum()
        if not fields[-1] < 1e18 or (point.cold and point.lengths[-1] < 1e-24):
            raise UnreachableError("the field is out of range")
        outcome = field_recursion(point, resolution)
        self._field, self.work = outcome.expansion, outcome.work
        tail = -float(self._field.force[-1])
        self._frozen = n > 0 and tail < _FROZEN * tilts[-1]
        if self._frozen:
            tail = 0.0
        lengths = np.maximum(outcome.slope_variances, 0) * (point.variances > 0)
        if point.cold:
            lengths[-1] = max(1 - lengths[:-1].sum(), 0) if lengths[-1] > 1e-3 else lengths[-1]
        else:
            lengths = np.append(lengths, tail)
        self.path = Path(lengths / lengths.sum(), point.weights, tail if point.cold else None)
        self._overlaps = overlaps = self.path.variances.cumsum()
        products = (
            point.variances[1:] * overlaps[1:] + fields[:-1] * self.path.variances[1:]
        )  # a q's growth on each layer
        self.value = self._field.value - 0.5 * fields[-1] * self.path.tail - 0.5 * float(tilts @ products)
        self.force, self.force_rate = -fields, -1 / np.maximum(self._field.force_rate, 1e-100)
        self.gradient = np.concatenate(
            (-0.5 * point.source_weights * fields, self._field.tilt_gradient - 0.5 * products)
        )

    @staticmethod
    def near(path: Path) -> Path:
        if path.cold:
            return replace(path, lengths=path.lengths * 2 / (math.pi * path.tail**2))
        # This is exact to first order at q = 0, and has the right growth toward q = 1 on a single level.
        fields = path.times * (1 + path.times * (2 / math.pi) / path.remaining) / path.remaining
        lengths = np.diff(fields, prepend=0)
        # On a layer of slope γ the walk escapes from 0 within a time 1/γ², and the overlap saturates.
        lengths[1:] = np.minimum(lengths[1:], 3 * differences(-np.log(path.remaining)) / path.tilts[1:] ** 2)
        return replace(path, lengths=np.append(lengths, ENDLESS))

    def logits_between(self, before: Array, after: Array) -> Array:
        point = self.point
        slopes = np.append(0, point.weights.cumsum())[:, None]
        logits = np.log(np.append(0, point.times)[:, None] + before) + 0.4 * slopes**2 * before
        if point.cold:
            logits -= 0.7 * np.log(np.append(point.remaining, 0)[:, None] + after)
        return logits

    @cached_property
    def chart(self) -> Chart:
        return Chart(self.point, of_fields=True)

    @cached_property
    def responses(self) -> tuple[Array, Array]:
        """The derivatives of the raw overlap parameters, and of A's gradient in them, in the raw (a, γ)."""
        point, field, n = self.point, self._field, self.point.steps
        levels = np.arange(len(point.weights))
        scale = np.concatenate((point.source_weights, np.ones(n)))
        response = field.hessian * scale  # of ρ/2 at each level, and of ∂f/∂γ on each layer
        response[levels, levels] += 0.5 * field.force_rate[levels]
        layers = np.arange(n)
        response[n + 1 + layers, layers] -= 0.5 * self._overlaps[:-1]
        response[n + 1 + layers, layers + 1] += 0.5 * self._overlaps[1:]
        if point.cold:
            # The end time follows from scaling: a → k² a and μ → μ/k multiply ρ by 1, c by 1/k and ∂f/∂μ by k².
            scaling = np.concatenate((2 * self._fields, -point.tilts[1:]))
            degree = np.concatenate((np.zeros(n), [-0.5 * field.force[-1]], 2 * field.tilt_gradient))
            response[:, n] = 0
            response[:, n] = (degree - response @ scaling) / scaling[n]
        if self._frozen:
            response[n] = 0
        jacobian = np.eye(2 * n + 1)
        jacobian[: n + 1] = 2 * response[: n + 1]
        products = self._fields[:, None] * jacobian[: n + 1]  # the change of a q at each level
        if point.cold:
            jacobian[n], products[n] = -jacobian[n], 0
        products[:, : n + 1] += np.diag(self._overlaps)
        change = np.zeros_like(jacobian)  # of A's gradient
        change[: n + 1, : n + 1] = np.diag(-0.5 * point.source_weights)
        change[layers, n + 1 + layers] = 0.5 * self._fields[:-1]
        change[levels[1:], n + levels[1:]] = -0.5 * self._fields[levels[1:]]
        change[n + 1 :] = response[n + 1 :] - 0.5 * differences(products)
        return jacobian, change

    def pull_back(self, gradient: Array, hessian: Array) -> tuple[Array, Array]:
        """Newton's model is made in the overlaps' own chart, which needs no third derivative of f."""
        jacobian, change = self.responses
        moves = jacobian @ self.chart.jacobian
        hessian = hessian + np.diag(gradient * Chart(self.path).bend)
        model = moves.T @ (change @ self.chart.jacobian + hessian @ moves)
        return gradient @ moves, (model + model.T) / 2

    def source_hessian(self) -> Array:
        jacobian, change = self.responses
        top = self.point.steps
        free, tilts = slice(0, top + 1 - self._frozen), slice(top + 1, None)
        rows = np.abs(jacobian[free, free]).max(axis=1)[:, None]
        wanted = np.column_stack((np.arange(top + 1)[free] == top, -jacobian[free, tilts]))
        hessian = change[top:, free] @ np.linalg.solve(jacobian[free, free] / rows, wanted / rows)
        hessian[:, 1:] += change[top:, tilts]
        return (hessian + hessian.T) / 2


COSTS: dict[str, type[Cost]] = {"ising": IsingCost, "spherical": SphericalCost}


def ising_cost_of(path: Path, resolution: Resolution) -> IsingCost:
    """The cost of given overlaps at finite temperature, by Newton's method on ρ(a) = q."""
    cost, cut = IsingCost(IsingCost.near(path), resolution), path.steps + 1
    moving = path.times > 0
    for _ in range(80):
        miss = (path.logits - cost.path.logits)[moving]
        if np.abs(miss).max(initial=0) < 1e-9:
            return cost
        jacobian = (cost.responses[0] @ cost.chart.jacobian)[:cut, :cut][moving][:, moving]
        step = np.zeros(2 * cut - 1)
        step[:cut][moving] = np.linalg.lstsq(
            jacobian / (cost.path.times * cost.path.remaining + 1e-300)[moving, None], np.clip(miss, -5, 5)
        )[0]
        lowest = np.maximum(cost.chart.lowest, -1.0)
        lowest[0] = max(0.9 * cost.chart.floor, -1.0) or -1.0
        cost = IsingCost(cost.chart.moved(step / max((step / lowest).max(), np.abs(step).max(), 1)), resolution)
    raise UnreachableError("no field path gives these overlaps: they lie too close to 1 for this gamma")
