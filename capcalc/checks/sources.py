"""A model's channel as plain values for the second quadrature, with its own search for where the walk can go."""

import math
from collections.abc import Callable
from itertools import product

import numpy as np

from capcalc.channels.base import Channel, ListedChannel, Mark
from capcalc.channels.formula import FormulaChannel
from capcalc.channels.laws import ContinuousLaw
from capcalc.channels.sets import SetChannel
from capcalc.checks.second_recursion import Source
from capcalc.formulas.partition import Search, partition
from capcalc.formulas.tree import Node
from capcalc.numerics.arrays import Array
from capcalc.numerics.audit import exact_log_mass
from capcalc.potentials.penalties import SetPotential
from capcalc.quadrature.rules import composite

REACH = 8.0  # in standard deviations
_RAREST = 1e-30
_HALF = np.concatenate((np.arange(0, 12, 0.02), np.geomspace(12, 3000, 400)))
_LINE = np.concatenate((-_HALF[:0:-1], _HALF))
_SEARCHED = np.arange(-24.0, 24.5, 0.5)
_NEGLIGIBLE = 1e-9
_MARK_PANELS = np.arange(-7.0, 7.5, 2)  # in units of a mark's spread
_SLIGHT = 1e-13


def _core(values: Callable[[Array], Array], joints: Array, freedom: float, reach: float) -> tuple[float, float]:
    """How far left and right the tilt can carry a walk."""
    y = np.union1d(_LINE, np.append(joints, (joints[1:] + joints[:-1]) / 2))
    x = reach * np.linspace(-1, 1, 17)
    moved = y[np.nanargmax(values(y) - (y - x[:, None]) ** 2 / (2 * freedom), axis=1)] - x
    return min(moved[x <= 0].min(), 0), max(moved[x >= 0].max(), 0)


def _of_set(channel: SetChannel, freedom: float) -> Source:
    closed, ends = channel.closed, np.array(channel.closed.intervals)
    joints = np.append(ends, [(lower + upper) / 2 for lower, upper in closed.gaps])
    joints = np.unique(joints[np.abs(joints) < _HALF[-1]])

    def values(x: Array) -> Array:
        distance = np.maximum(np.maximum(ends[:, 0] - x[:, None], x[:, None] - ends[:, 1]), 0).min(axis=1)
        loss = {"linear": distance, "quadratic": distance**2 / 2}.get(channel.penalty, distance > 0)
        return np.where(loss > 0, -channel.beta * np.maximum(loss, _RAREST), 0)

    missed = sum(
        math.exp(exact_log_mass(*gap)) for gap in closed.gaps if min(map(abs, gap)) < _HALF[-1] or gap[0] < 0 < gap[1]
    )
    reach = math.sqrt(REACH**2 - 2 * math.log(min(max(missed, _RAREST), 1)))
    core = (0, 0) if closed.period else _core(values, joints, freedom, reach)
    return Source(
        values,
        joints,
        core,
        ends if channel.is_hard else None,
        closed.period,
        closed.is_even and not closed.period,
        reach,
    )


def _of_label(mark: Mark, freedom: float) -> Source:
    """The law of the teacher's projection, given the label, is the solver's."""
    wall, start = mark.potential, mark.start
    assert isinstance(wall, SetPotential)
    rule = start.rule(wall.joints, np.full(len(wall.joints), math.sqrt(1 - start.time) / 2))
    return _of_set(SetChannel(wall.closed), freedom)._replace(start=rule, start_time=start.time)


def _of_tree(tree: Node, freedom: float) -> Source:
    def values(x: Array) -> Array:
        return np.array(tree(x=x))

    searched = _SEARCHED[np.isfinite(values(_SEARCHED))]
    joints = partition(tree, Search("x", _NEGLIGIBLE), searched).edges.at
    return Source(values, joints, _core(values, joints, freedom, REACH))


def _rule(law: ContinuousLaw, edges: Array, order: int) -> list[tuple[float, float]]:
    """Gauss-Legendre panels, which end wherever the formula's own cells do."""
    panels = np.union1d(edges, np.clip(law.centre + law.spread * _MARK_PANELS, edges[0], edges[-1]))
    nodes, weights = composite(panels, order)
    weights = weights * law.density(nodes)
    return [pair for pair in zip(nodes.tolist(), (weights / weights.sum()).tolist(), strict=True) if pair[1] > _SLIGHT]


def sources_of(channel: Channel, freedom: float, order: int) -> list[tuple[float, Source]]:
    """Each with its probability. `order` is that of the panels of a continuous mark."""
    if isinstance(channel, SetChannel):
        return [(1, _of_set(channel, freedom))]
    if isinstance(channel, ListedChannel):
        return [(mark.probability, _of_label(mark, freedom)) for mark in channel.listed]
    assert isinstance(channel, FormulaChannel)
    rules = [_rule(law, edges, order) for law, edges in zip(channel.continuous, channel.edges, strict=True)]
    found = []
    for (probability, values), chosen in product(channel.discrete_values, product(*rules)):
        nodes = {law.name: node for law, (node, _) in zip(channel.continuous, chosen, strict=True)}
        found.append(
            (probability * math.prod(mass for _, mass in chosen), _of_tree(channel.tree(**values, **nodes), freedom))
        )
    return found
