"""What new levels would gain, and what weights they should start with, from the Hessian of the first-order test."""

from functools import cached_property

import numpy as np

from capcalc.numerics.arrays import TINY, Array, Indices
from capcalc.parisi.error import margins
from capcalc.parisi.error.extrapolation import Forecast
from capcalc.parisi.functional.path import Path
from capcalc.parisi.search import steering
from capcalc.parisi.search.first_order import Scan


class Gains:
    """A quadratic model in the weights of a scan's probes."""

    def __init__(self, scan: Scan) -> None:
        self.scan = scan

    @cached_property
    def _model(self) -> tuple[Array, Array, Array]:
        """The gradient and Hessian in the new weights, with the real ones readjusted; and that readjustment.

        Each has one more entry at its end, for c.
        """
        scan = self.scan
        fine, top, free = scan.with_hessian, scan.fine.path.steps, np.append(scan.free, False)
        directions = np.zeros((len(free), top + 1))
        directions[:-1, 1:], directions[-1, 0] = scan.directions, 1
        in_sources = (fine.cost.source_hessian() + fine.rest.hessian[top:, top:]) / fine.divisor
        hessian = directions @ in_sources @ directions.T
        scale = np.sqrt(np.abs(hessian.diagonal()[free]) + TINY)[:, None]
        # Where the real weights are not at a strict minimum, readjusting them would seem to stiffen the new ones.
        curvatures, axes = np.linalg.eigh(hessian[free][:, free] / (scale * scale.T))
        firm = curvatures > steering.FIRM_CURVATURE * curvatures.max(initial=0)
        response = -(axes[:, firm] / curvatures[firm]) @ axes[:, firm].T @ (hessian[free] / scale) / scale
        gradient = np.append(scan.raw_derivative, fine.raw_gradient[top])
        return gradient + gradient[free] @ response, hessian + hessian[:, free] @ response, response

    def _one_at_a_time(self, with_c: bool) -> tuple[Array, Array]:
        """The slope and curvature in each new weight alone. If `with_c`, c is readjusted too."""
        scan, (gradient, hessian, _) = self.scan, self._model
        yielding = hessian[-1] / hessian[-1, -1] if with_c and hessian[-1, -1] > 0 else 0 * gradient
        slopes = (gradient - yielding * gradient[-1])[:-1]
        curvatures = (hessian.diagonal() - yielding * hessian[-1])[:-1]
        heaviest = scan.at.path.heaviest_additions(scan.fine.path, scan.length_index)
        return slopes, np.maximum(curvatures, np.abs(slopes) / heaviest) + TINY

    @cached_property
    def by_probe(self) -> Array:
        """What a level at each probe would gain alone."""
        scan = self.scan
        # Between two levels that would both split, a slight misfit of their weights can hide the dip of G itself.
        splits = np.concatenate(([False], scan.unstable[scan.real], [False]))
        dips = (scan.derivative < -scan.blur) | (splits[:-1] & splits[1:])[scan.length_index]
        if not (dips := dips & ~scan.real & ~scan.clear).any():
            return np.zeros(len(dips))
        # Near the end of time a new level mostly takes the place of c, and gains little unless c gives way.
        gradient, curvatures = self._one_at_a_time(
            bool(scan.at.path.free_tail.any()) and not scan.at.objective.is_scale_free
        )
        promising = dips & (gradient < -scan.blur)
        return np.where(promising, np.maximum(gradient**2 / curvatures, -gradient * self._lightest) / 2, 0)

    @cached_property
    def _lightest(self) -> Array:
        """Inside a continuous part, the share of its two neighbours' weight that a new level takes at least.

        The model holds the overlaps fixed, which makes it far too stiff where the problem is nearly degenerate.
        """
        scan = self.scan
        weights = np.concatenate(([0], scan.at.path.weights, [0]))
        below, above = weights[scan.length_index], weights[scan.length_index + 1]
        is_inside = scan.levels_beside(np.arange(len(scan.real))) > 2
        return steering.NATURAL_SHARE * 2 * below * above / np.maximum(below + above, TINY) * is_inside

    @cached_property
    def candidates(self) -> Indices:
        """The best probe of each dip of G, the most promising first."""
        gains = np.concatenate(([0], self.by_probe, [0]))
        peaks = ((gains[1:-1] > gains[:-2]) & (gains[1:-1] >= gains[2:])).nonzero()[0]
        return peaks[np.argsort(-self.by_probe[peaks])]

    def forecast(self, value: float) -> Forecast:
        scan, candidates, path = self.scan, self.candidates, self.scan.at.path
        gains, levels = self.by_probe[candidates], scan.levels_beside(candidates)
        new, young, mature = np.bincount(np.digitize(levels, [1, 3]), gains, 3)
        if path.steps:
            beside_end = gains[(levels == 0) & (scan.regions[candidates] == scan.regions[-1])].sum()
            known = margins.TOP_STANDS_IN * path.end_levels * beside_end
            new, young = new - known, young + known
        # On a well resolved part the dips are about equal. One that stands out lies where there are too few levels.
        if len(settled := np.sort(gains[levels > 2])) > 3:
            excess = np.maximum(settled - margins.STANDS_OUT * settled[len(settled) // 2], 0).sum()
            young, mature = young + excess, mature - excess
        topmost = gains[candidates > scan.real.nonzero()[0].max(initial=-1)].sum()
        return Forecast(
            value, path.steps, mature, young, new, topmost * path.end_levels * (not scan.at.objective.is_concave)
        )

    def propose(self, chosen: Indices, damping: float = 1) -> Path:
        """The path with new levels at the chosen probes."""
        scan = self.scan
        (_, hessian, response), (gradient, curvatures) = self._model, self._one_at_a_time(with_c=False)
        added = -gradient[chosen] / curvatures[chosen]
        # Neighbouring new levels help each other: together they take up to twice the weight that each would alone.
        alone = added**2 @ curvatures[chosen]
        together = alone + added @ hessian[chosen][:, chosen] @ added - added**2 @ hessian.diagonal()[chosen]
        added *= alone / max(together, alone / 2)
        change = np.zeros(len(gradient))
        change[chosen], change[scan.free] = added, response[:, chosen] @ added
        change[scan.real & ~scan.free] = -change.sum()  # a top that has a weight pays for the rest
        # No real level loses more than most of its weight; the new ones are cut back with it.
        old, kept = scan.point.weights, steering.LEAST_KEPT
        allowed = min(damping, ((1 - kept) * old / np.maximum(-change, TINY))[scan.real & (change < 0)].min(initial=1))
        is_scaled = 2 * allowed < 1 or damping < 1
        return scan.point.with_weights(old + change * allowed if is_scaled else np.maximum(old + change, kept * old))
