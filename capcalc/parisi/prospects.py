"""What new levels would gain, and what weights they should start with, from the Hessian of the first-order test."""

from functools import cached_property

import numpy as np

from capcalc.arrays import Array, Indices
from capcalc.parisi.first_order import Scan
from capcalc.parisi.path import Path

_NATURAL_SHARE = 0.22  # of the harmonic mean of the neighbours' weights; 0.24 on a fine and even mesh


class Prospects:
    """A quadratic model in the weights of a scan's probes."""

    def __init__(self, scan: Scan) -> None:
        self.scan = scan

    @cached_property
    def _model(self) -> tuple[Array, Array, Array]:
        """The gradient and Hessian in the new weights, with the real ones readjusted; and that readjustment.

        Each has one more entry at its end, for c.
        """
        scan = self.scan
        fine, top, free = scan.fine, scan.fine.path.steps, np.append(scan.free, False)
        directions = np.pad(scan.directions, ((0, 1), (1, 0)))
        directions[-1, 0] = 1
        in_sources = (fine.cost.source_hessian() + fine.rest.hessian[top:, top:]) / fine.divisor
        hessian = directions @ in_sources @ directions.T
        scale = np.sqrt(np.abs(hessian.diagonal()[free]) + 1e-300)[:, None]
        # Where the real weights are not at a strict minimum, readjusting them would seem to stiffen the new ones.
        curvatures, axes = np.linalg.eigh(hessian[free][:, free] / (scale * scale.T))
        firm = curvatures > 1e-13 * curvatures.max(initial=0)
        response = -(axes[:, firm] / curvatures[firm]) @ axes[:, firm].T @ (hessian[free] / scale) / scale
        gradient = np.append(scan.raw_derivative, fine.raw_gradient[top])
        return gradient + gradient[free] @ response, hessian + hessian[:, free] @ response, response

    @cached_property
    def _heaviest(self) -> Array:
        """The largest new weight for which the quadratic model means anything."""
        scan = self.scan
        path = scan.fine.path
        if path.cold:
            freedom = path.tail + np.cumsum((path.tilts * path.variances)[::-1])[::-1][1:]
            return 2 * freedom / np.maximum(path.remaining, 1e-300)
        weights = np.append(scan.at.path.weights, scan.at.path.weights[-1])
        above = scan.length_index
        return 0.5 * np.maximum(weights[above], weights[np.maximum(above - 1, 0)])

    def _parabolas(self, with_c: bool) -> tuple[Array, Array]:
        """The slope and curvature in each new weight alone. If `with_c`, c is readjusted too."""
        gradient, hessian, _ = self._model
        yielding = hessian[-1] / hessian[-1, -1] if with_c and hessian[-1, -1] > 0 else 0 * gradient
        slopes = (gradient - yielding * gradient[-1])[:-1]
        curvatures = (hessian.diagonal() - yielding * hessian[-1])[:-1]
        return slopes, np.maximum(curvatures, np.abs(slopes) / self._heaviest) + 1e-300

    @cached_property
    def gains(self) -> Array:
        """What a level at each probe would gain alone."""
        scan = self.scan
        # Near the cold top a new level mostly takes the place of c, and gains little unless c gives way.
        path = scan.at.path
        gradient, curvatures = self._parabolas(with_c=path.cold and path.tail > 0 and not scan.at.problem.scale_free)
        # Between two levels that would both split, a slight misfit of their weights can hide the dip of G itself.
        splits = np.concatenate(([False], scan.unstable[scan.real], [False]))
        dips = (scan.derivative < -scan.blur) | (splits[:-1] & splits[1:])[scan.length_index]
        promising = ~scan.real & ~scan.clear & dips & (gradient < -scan.blur)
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
        return _NATURAL_SHARE * 2 * below * above / np.maximum(below + above, 1e-300) * is_inside

    @cached_property
    def candidates(self) -> Indices:
        """The best probe of each dip of G, the most promising first."""
        gains = np.concatenate(([0], self.gains, [0]))
        peaks = ((gains[1:-1] > gains[:-2]) & (gains[1:-1] >= gains[2:])).nonzero()[0]
        return peaks[np.argsort(-self.gains[peaks])]

    def propose(self, chosen: Indices, damping: float = 1.0) -> Path:
        """The path with new levels at the chosen probes."""
        scan = self.scan
        (_, hessian, response), (gradient, curvatures) = self._model, self._parabolas(with_c=False)
        added = -gradient[chosen] / curvatures[chosen]
        # Neighbouring new levels help each other: together they take up to twice the weight that each would alone.
        alone = added**2 @ curvatures[chosen]
        together = alone + added @ hessian[chosen][:, chosen] @ added - added**2 @ hessian.diagonal()[chosen]
        added *= alone / max(together, 0.5 * alone)
        change = np.zeros(len(gradient))
        change[chosen], change[scan.free] = added, response[:, chosen] @ added
        old = scan.point.weights
        if not scan.point.cold:
            change[scan.real & ~scan.free] = -change.sum()
        # No real level loses more than most of its weight; the new ones are cut back with it.
        allowed = min(damping, (0.8 * old / np.maximum(-change, 1e-300))[scan.real & (change < 0)].min(initial=1.0))
        weights = old + change * allowed if allowed < 0.5 or damping < 1 else np.maximum(old + change, 0.2 * old)
        if not scan.point.cold:
            weights /= weights.sum()
        return scan.point.with_weights(weights)
