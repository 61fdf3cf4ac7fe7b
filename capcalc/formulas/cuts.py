"""The places at which a variable's range is cut, along each of several lines."""

from typing import NamedTuple

import numpy as np

from capcalc.basics.errors import InputError
from capcalc.numerics.arrays import Array, Indices

NARROWEST = 1e-13  # relative to 1, or to the place itself
_GRADING = 16  # a cut that lies within this many of its own widths of a switch was made on the way to it
_DECIMALS = (3, 6, 9, 11)


class TooIntricateError(InputError):
    def __init__(self, option: str | None = None) -> None:
        super().__init__(f"the {option or 'formula'} switches too often, or varies too quickly, to integrate", option)


class Points(NamedTuple):
    """Sorted by line, and then along it."""

    line: Indices
    at: Array


class Cuts(NamedTuple):
    switches: Points  # where the formula may have a kink, jump or pole
    edges: Points  # the switches, and the ends of the cells that resolve its smooth features

    @classmethod
    def of(cls, switches: Points, line: Array, at: Array) -> "Cuts":
        line, at = np.append(switches.line, line).astype(np.intp), np.append(switches.at, at)
        order = np.lexsort((at, line))
        line, at = line[order], at[order]
        is_new = np.append(True, (line[1:] != line[:-1]) | (at[1:] != at[:-1]))[: len(at)]
        return cls(switches, Points(line[is_new], at[is_new]))


def merged_switches(line: Array, low: Array, high: Array) -> Points:
    """One point for each run of neighbouring cells that closed in on a switch: the roundest number in that run."""
    if not len(line):
        return Points(line.astype(np.intp), low)
    order = np.lexsort((low, line))
    line, low, high = line[order], low[order], high[order]
    slack = np.maximum(4 * (high - low)[1:], NARROWEST * np.maximum(np.abs(low[1:]), 1))
    starts = np.append(True, (line[1:] != line[:-1]) | (low[1:] > high[:-1] + slack)).nonzero()[0]
    low, high = low[starts], np.maximum.reduceat(high, starts)
    at = middle = low / 2 + high / 2
    with np.errstate(over="ignore"):
        for decimals in _DECIMALS[::-1]:  # a switch that belongs at 0 or 1 keeps an even function even
            rounded = np.round(middle, decimals) + 0.0
            at = np.where((low <= rounded) & (rounded <= high), rounded, at)
    return Points(line[starts].astype(np.intp), at)


def without_grading(cuts: Array, switches: Points) -> Array:
    """Of cuts with the rows (line, place, width), those that were not made only to close in on a switch."""
    line, at, width = cuts
    if not len(switches.at) or not len(at):
        return cuts
    span = 4 * max(np.abs(at).max(), np.abs(switches.at).max()) + 1
    after = (switches.line * span + switches.at).searchsorted(line * span + at)
    near = np.clip([after - 1, after], 0, len(switches.at) - 1)
    distance = np.where(switches.line[near] == line, np.abs(switches.at[near] - at), np.inf).min(axis=0)
    return cuts[:, distance > _GRADING * width]
