"""The limiting law of the overlap: γ or μ, its density and its atoms."""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev

from capcalc.numerics.arrays import TINY, Array
from capcalc.parisi.limit.equations import Sample
from capcalc.parisi.limit.shape import across
from capcalc.parisi.limit.solution import Estimate, Limit

_ROWS = 400  # of a continuum
_BENT = 4.0  # the depth below a cut that is not shown, since the cut bends it
_BESIDE = 1e-12  # the rows that bound a gap lie this far inside it


class OverlapLaw(NamedTuple):
    q: Array
    height: Array  # just above q
    density: Array
    atom: Array
    error: Array  # of the height


def _unit(sample: Sample, is_critical: bool) -> float:
    """Where c is 0, μ is scaled to have the integral 1."""
    return sample.at.path.freedom if is_critical else 1


def _depths(sample: Sample, levels: range) -> Array:
    """−log(1 − q), which for Ising spins is not the depth of the field."""
    path = sample.at.path
    return np.log1p(path.times[levels] / np.maximum(path.remaining[levels], TINY))


def overlaps_at(sample: Sample, depths: Array) -> Array:
    start = sample.at.objective.start_time
    return start - (1 - start) * np.expm1(-depths)


def part_ends(sample: Sample) -> Array:
    """The lowest and highest overlap of each part. At zero temperature overlap 1 is one too."""
    ends = [overlaps_at(sample, _depths(sample, levels)[[0, -1]]) for levels in sample.nodes]
    if sample.shape.reaches_end:
        return np.array([*ends[:-1], [ends[-1][0], 1]])
    return np.array(ends + [np.ones(2)] * sample.at.path.end_levels)


def _continuum(limit: Limit, index: int) -> tuple[Array, Estimate, Array]:
    """Its overlaps, heights and densities."""
    shape, own = limit.finest.shape, limit.finest.shape.parts[index]
    x = across(_ROWS)
    if shape.is_cut(index):
        x = (1 + x) * (1 + own.places(np.array([own.upper - min(_BENT, own.span / 2)]))) / 2 - 1

    def columns(sample: Sample) -> Array:
        part, unit = sample.shape.parts[index], _unit(sample, limit.is_critical)
        depth = Chebyshev.fit(across(part.order), _depths(sample, sample.nodes[index]), part.order, (-1, 1))
        return np.array((depth(x), part.heights(x) / unit, part.growth(x) / depth.deriv()(x) / unit))

    (depths, heights, growth), (depth_error, error, _) = limit.estimate(columns)
    bending = shape.is_cut(index) * np.exp(own.depths(x) - own.upper)
    shift = own.shift / _unit(limit.finest, limit.is_critical)
    error += growth * depth_error + (heights + shift) * (own.truncation + bending)
    q = overlaps_at(limit.finest, np.maximum(depths, 0))
    q[0] *= own.lower > 0 or limit.finest.at.path.times[0] > 0
    density = growth * np.exp(depths) / (1 - limit.finest.at.objective.start_time)
    rising = np.maximum.accumulate(np.maximum(heights, 0))  # it is flat across a gap that is too narrow to open
    density *= (rising[-1] - rising[0]) / (heights[-1] - heights[0])  # so that it has the mass of the heights shown
    return q, Estimate(rising, error + (rising - heights).max()), np.maximum(density, 0)


def overlap_law(limit: Limit) -> OverlapLaw:
    shape, (ends, end_errors) = limit.finest.shape, limit.estimate(part_ends)
    above = limit.estimate(lambda each: [part.above / _unit(each, limit.is_critical) for part in each.shape.parts])
    blocks, below = list[Array](), 0.0
    for index, (part, top, top_error) in enumerate(zip(shape.parts, *above, strict=True)):
        if not part.order:
            blocks.append(np.array([[ends[index, 0], top, 0, top - below, max(top_error, end_errors[index, 0])]]))
        else:
            q, (heights, error), density = _continuum(limit, index)
            atoms = np.zeros(len(q))
            atoms[0] = max(heights[0] - below, 0)
            if not shape.is_cut(index):
                atoms[-1], heights[-1], error[-1] = max(top - heights[-1], 0), top, error[-1] + top_error
            # So that the density can be integrated from row to row, it is 0 on the rows beside a gap.
            blocks += [np.array([[q[0] - _BESIDE, below, 0, 0, blocks[-1][-1, -1]]])] if blocks else []
            blocks.append(np.column_stack((q, heights, density, atoms, error)))
            blocks += [np.array([[q[-1] + _BESIDE, top, 0, 0, top_error]])] * shape.is_followed(index)
        below = top
    # At zero temperature all but a vanishing share of the weight lies at overlap 1.
    blocks += [np.array([[1, math.inf, 0, math.inf, 0]])] * limit.finest.at.path.end_levels
    return OverlapLaw(*np.concatenate(blocks).T)
