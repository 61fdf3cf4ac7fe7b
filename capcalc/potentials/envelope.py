"""The Hopf-Lax transform H_c(x) = sup over y of { H(y) − (y − x)²/2c }, with every joint located."""

import numpy as np

from capcalc.basics.errors import UnreachableError
from capcalc.numerics.arrays import EPSILON, TINY, Array, Indices, Mask, differences
from capcalc.numerics.roots import rising_roots
from capcalc.potentials.base import Arcs, Potential
from capcalc.potentials.terminal import Terminal, TopColumns

_SLIVER = 1e-9  # the relative width of the panel that carries a kink's point mass
_STEEP = 4.0
_MOVING = 1e-12  # the least point mass that counts, relative to the slope cubed
_LEAST_STIFFNESS = 1e-6
_TIE, _NARROW = 1e-13, 4 * EPSILON


def hopf_lax(potential: Potential, c: float, tilt: float = 0) -> Terminal:
    """Meshed for a transform of this tilt."""
    arcs, crossings = _winning_arcs(potential, c)
    begin, end = np.append(-np.inf, crossings), np.append(crossings, np.inf)
    # An arc's maximiser stays at one of its ends until x passes that end's foot.
    feet = [_foot(potential, c, ends, arcs.piece) for ends in (arcs.lower, arcs.upper)]
    released = [foot[(begin < foot) & (foot < end)] for foot in feet]

    before = np.arange(len(crossings))
    left, right = ((_best(potential, c, arcs, crossings, arc)[0] - crossings) / c for arc in (before, before + 1))
    # Where two branches cross and the crossing moves with c, the second derivative in c has a point mass.
    mass = (left + right) ** 2 * (right - left) / 4
    moving = mass > _MOVING * np.maximum(np.abs(left), np.abs(right)) ** 3
    kinks, mass = crossings[moving], mass[moving]
    sliver = _SLIVER * np.maximum(np.abs(kinks), 1)

    def columns(x: Array) -> TopColumns:
        arc = crossings.searchsorted(x)
        y, value, slope, curvature = _best(potential, c, arcs, x, arc)
        pinned = (y <= arcs.lower[arc]) | (y >= arcs.upper[arc])
        found = TopColumns.of(
            value,
            np.where(pinned, (y - x) / c, slope),
            np.where(pinned, -1 / c, curvature / np.maximum(1 - c * curvature, _LEAST_STIFFNESS)),
        )
        if len(kinks):
            last = np.maximum(kinks.searchsorted(x) - 1, 0)
            within = (kinks[last] < x) & (x < kinks[last] + sliver[last])
            found.source_change[within] += (mass / sliver)[last[within]]
        return found

    centres, widths = potential.features
    joints = np.concatenate((crossings, *released))
    centres = _foot(potential, c, centres, potential.piece_at(centres))
    # A small c barely rounds a concave corner, and beside it the integrand falls at the rate m |Δu′|.
    rates = -tilt * potential.steps[1]
    corner = (rates > _STEEP).nonzero()[0]
    sides = [_foot(potential, c, potential.upper[corner], corner + side) for side in (0, 1)]
    centres, widths = np.concatenate((centres, *sides)), np.append(widths, np.tile(4 * _STEEP / rates[corner], 2))
    return Terminal(columns, centres, widths, np.concatenate((joints, kinks + sliver)))


def _foot(potential: Potential, c: float, y: Array, piece: Indices) -> Array:
    """The x for which y is a stationary point."""
    return y - c * potential.on_piece(np.where(np.isfinite(y), y, 0), piece)[1]


def _best(potential: Potential, c: float, arcs: Arcs, x: Array, arc: Indices) -> tuple[Array, Array, Array, Array]:
    """The maximiser on each point's arc, the maximum, and two derivatives of H there."""
    y = potential.maximiser(x, c, arcs, arc)
    value, slope, curvature = potential.on_piece(y, arcs.piece[arc])
    return y, value - (y - x) ** 2 / (2 * c), slope, curvature


def _winning_arcs(potential: Potential, c: float) -> tuple[Arcs, Array]:
    """The arcs that hold the maximiser for some x, and the x at which each hands over to the next."""
    arcs = potential.arcs(c)
    while True:
        crossings = _crossings(potential, c, arcs)
        wins = np.concatenate(([True], differences(crossings) > 0, [True]))[: len(arcs.piece)]
        if wins.all():
            return arcs, crossings
        arcs = Arcs(arcs.piece[wins], arcs.lower[wins], arcs.upper[wins])


def _crossings(potential: Potential, c: float, arcs: Arcs) -> Array:
    """Where neighbouring arcs tie. The later one's lead grows with x, at the rate of their maximisers' distance."""
    before = np.arange(len(arcs.piece) - 1)
    x = _foot(potential, c, arcs.upper[:-1], arcs.piece[:-1]) + _foot(potential, c, arcs.lower[1:], arcs.piece[1:])
    x /= 2

    def newton(x: Array, turn: int) -> tuple[Array, Array, Mask]:
        (y_left, left, *_), (y_right, right, *_) = (_best(potential, c, arcs, x, arc) for arc in (before, before + 1))
        lead, rate = right - left, (y_right - y_left) / c
        is_tied = np.abs(lead) <= _TIE * (np.abs(left) + np.abs(right)) + _NARROW * (1 + np.abs(x)) * rate
        # The rate can be 0, so Newton's step is held to what a curvature of 1/c allows, and less each time.
        step = 2 * lead / (rate + np.sqrt(rate * rate + 2 * np.abs(lead) / c / 2**turn) + TINY)
        return lead * ~is_tied, x - step * ~is_tied, is_tied

    roots, is_found = rising_roots(newton, x, np.full(len(x), -np.inf), np.full(len(x), np.inf))
    if not is_found:
        raise UnreachableError("the potential's envelope cannot be found")
    return roots
