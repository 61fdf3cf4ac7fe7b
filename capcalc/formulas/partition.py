"""Cut a variable's range where a formula switches, and into cells in which no feature can hide.

A box is plain if no kink, jump or pole can lie in it, and the argument of each smooth function moves by no more than
that function's own scale. Other boxes are cut, until they are plain or have closed in on a switch.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from capcalc.formulas.calculus import KINKS, is_singular, switch_level
from capcalc.formulas.cuts import NARROWEST, Cuts, TooIntricateError, merged_switches, without_grading
from capcalc.formulas.enclosure import Bounds, Box, enclose, influences, may_switch
from capcalc.formulas.intervals import Interval, point, times
from capcalc.formulas.sampling import sampled_cuts
from capcalc.formulas.tree import Node
from capcalc.numerics.arrays import Array, Indices, Mask, ragged

_UNBENDING = ("constant", "variable", "add", "multiply")
_PERIODIC_OR_EXPONENTIAL = ("exp", "sin", "cos")
_PHASE = 10.0  # how far their argument may move
_CORE = 6.0  # how far that of a sigmoid may move near 0
_RATIO = 3.0  # how far an argument may move, in units of its distance from a sigmoid's core or from a singularity
_FAN = 8  # the parts that a box is cut into while it is far too wide; otherwise it is halved
_MOST_BOXES, _BOXES_A_LINE = 60_000, 100
_NOISY = 8.0  # an argument that varies by fewer rounding errors than this cannot be followed further
_BEYOND_FLOATS = 1e30  # past this a formula may overflow, and its expansion at infinity takes over
# Why a box is cut: only to close in on a switch; for a feature; or for one that may turn out to be a switch.
_SEARCH, _FEATURE, _GRADING = range(3)


@dataclass(frozen=True)
class Search:
    """What to look for along the variable `name`."""

    name: str
    negligible: float = 0.0  # a feature that changes the formula by less than this is left alone
    unit: float = 0.0  # if given, so is a smooth one whose change times its width in this unit is negligible
    # Variables that will be averaged over, each with the shift that this smooths out.
    smoothed: Mapping[str, float] = field(default_factory=dict)
    only_singular: bool = False  # look for jumps, poles and cusps, but not for kinks or smooth features
    keeps_grading: bool = False  # keep the cells that shrink toward a cusp or pole, for a rule that will not adapt


def partition(tree: Node, search: Search, edges: Array, others: Box | None = None) -> Cuts:
    """The cuts between `edges`. Other variables are fixed, at one value for each line, or range over an interval."""
    others = others or {}
    lines = max((np.size(side.low) for side in others.values()), default=1)
    if tree.is_opaque and search.name in tree.variables:
        return sampled_cuts(tree, search.name, edges, others, lines, search.keeps_grading)
    line = np.arange(lines).repeat(len(edges) - 1)
    fixed = {name: np.broadcast_to(side.low, lines) for name, side in others.items() if side.low is side.high}
    names = [search.name, *(name for name in others if name in tree.variables and name not in fixed)]
    low, high = (
        np.array([np.tile(own, lines), *(np.full(len(line), others[name][end], dtype=float) for name in names[1:])])
        for end, own in enumerate((edges[:-1], edges[1:]))
    )
    features, grading, switches = ([np.empty((3, 0))] for _ in range(3))
    count, is_pursued = 0, line < 0
    while len(line) and search.name in tree.variables:
        if (count := count + len(line)) > _MOST_BOXES * len(names) + _BOXES_A_LINE * lines:
            raise TooIntricateError
        box = {name: Interval(low[axis], high[axis]) for axis, name in enumerate(names)}
        with np.errstate(all="ignore"):
            plan = _Plan(tree, search, box, {name: point(values[line]) for name, values in fixed.items()}, is_pursued)
        switches.append(np.array([line, low[0], high[0]])[:, plan.is_final])
        owner, place, low, high = plan.parts_of(low, high)
        line, is_pursued = line[owner], plan.is_pursued[owner]
        cuts, is_edge = np.array([line, low[0], high[0] - low[0]]), (place > 0) & (plan.axis[owner] == 0)
        features.append(cuts[:, is_edge & (plan.reason[owner] == _FEATURE)])
        grading.append(cuts[:, is_edge & (plan.reason[owner] == _GRADING)])
    found = merged_switches(*np.hstack(switches))
    kept = np.hstack(
        (*features, np.hstack(grading) if search.keeps_grading else without_grading(np.hstack(grading), found))
    )
    return Cuts.of(found, kept[0], kept[1])


def _allowed_move(node: Node, argument: Interval) -> Any:
    if node.op in _PERIODIC_OR_EXPONENTIAL:
        return _PHASE
    degree = abs(node.args[1].leaf) if node.op == "power" else 1
    if is_singular(node):
        level = switch_level(node)
        return Interval(argument.low - level, argument.high - level).least * _RATIO / max(degree / _RATIO, 1)
    return argument.largest * _PHASE / degree if node.op == "power" else _CORE + _RATIO * argument.least


class _Plan:
    """How to cut each of a batch of boxes, for the first node that is not plain on it."""

    def __init__(self, tree: Node, search: Search, box: Box, fixed: Box, is_pursued: Mask) -> None:
        self._tree, self._search, self._box, self._side = tree, search, box, box[search.name]
        self._bounds, size = enclose(tree, {**box, **fixed}), len(is_pursued)
        self._width = self._side.width
        self.parts, self.axis, self.reason = np.zeros((3, size), dtype=np.intp)  # a plain box has no parts
        self.is_final, self.is_pursued = np.zeros(size, dtype=bool), is_pursued.copy()
        self._root = np.full((2, size), np.nan)
        bending = [node for node in tree.nodes if node.op not in _UNBENDING and search.name in node.args[0].variables]
        # Smooth features come first, since the cuts that only close in on a switch are not kept.
        for node in () if search.only_singular else bending:
            if switch_level(node) is None or is_singular(node):
                self._resolve(node)
        for node in bending:
            if switch_level(node) is not None and not (search.only_singular and node.op in KINKS):
                self._close_in(node)

    @cached_property
    def _influences(self) -> dict[Node, Any]:
        return influences(self._tree, self._bounds)

    @cached_property
    def _shifts(self) -> dict[Node, Any]:
        """Where a move along the searched variable does no more to a node than a small shift of a smoothed one."""
        found: dict[Node, Any] = {}
        for node in self._tree.nodes:
            slopes, moving = self._bounds[node].slopes, [each for each in node.args if self._bounds[each].slopes]
            if len(moving) == 1 or (node.op == "max" and len(moving) == 2):
                found[node] = found[moving[0]]
            else:
                reach = sum(
                    shift * slopes[name].least for name, shift in self._search.smoothed.items() if name in slopes
                )
                found[node] = self._move(self._bounds[node], self._search.name) < reach
        return found

    def _move(self, bounds: Bounds, name: str) -> Any:
        return times(bounds.slopes.get(name, point(0.0)).largest, self._box[name].width)

    def _undecided(self, node: Node, offends: Mask) -> Mask:
        """Of the boxes on which this node is not plain, those that matter and have no plan yet."""
        offends = offends & (self.parts == 0)
        if offends.any():
            whole = self._bounds[self._tree]
            offends &= ~np.isnan(whole.centre) | (whole.may_jump & (self._side.least < _BEYOND_FLOATS))
            if self._search.smoothed:
                offends &= ~self._shifts[node.args[0]]
        return offends

    def _change(self, node: Node) -> Any:
        return times(self._influences[node], self._bounds[node].value.width)

    def _resolve(self, node: Node) -> None:
        search, argument = self._search, self._bounds[node.args[0]]
        move = np.fmin(self._move(argument, search.name), argument.value.width)
        excess = move / _allowed_move(node, argument.value)
        if (chosen := self._undecided(node, excess > 1)).any():
            share = np.minimum(self._width / search.unit, 1) if search.unit else 1
            chosen &= self._change(node) * share > search.negligible
            self._divide(chosen, argument, excess > _FAN**2, _GRADING if is_singular(node) else _FEATURE)
            self.is_pursued |= chosen & is_singular(node)

    def _close_in(self, node: Node) -> None:
        search, argument = self._search, self._bounds[node.args[0]]
        offends = may_switch(node, argument.value) & (self._move(argument, search.name) > 0)
        if not (chosen := self._undecided(node, offends)).any():
            return
        # A kink changes little in a narrow box, so one that once mattered is followed to the end.
        chosen &= (self._change(node) > search.negligible) | (self.is_pursued & (self._influences[node] > 0))
        self._divide(chosen, argument, True, _SEARCH)
        self.is_pursued |= chosen
        if len(argument.slopes) == 1:
            self._root = np.where(chosen, self._newton(node, argument), self._root)

    def _newton(self, node: Node, argument: Bounds) -> Array:
        """Bounds on the switch, or NaN where they would not halve the box."""
        side, slope = self._side, argument.slopes[self._search.name]
        ends = [side.middle + (switch_level(node) - argument.centre) / each for each in slope]
        pad = np.abs(ends[0] - ends[1]) / 2 + np.maximum(self._finest, argument.noise / slope.least)
        found = np.clip([np.minimum(*ends) - pad, np.maximum(*ends) + pad], *side)
        is_narrower = (slope.least > 0) & (found[0] < found[1]) & (found[1] - found[0] < self._width / 2)
        return np.where(is_narrower & np.logical_not(argument.may_jump), found, np.nan)

    @cached_property
    def _finest(self) -> Array:
        return NARROWEST * np.maximum(self._side.largest, 1)

    def _divide(self, chosen: Mask, argument: Bounds, is_far: Any, reason: int) -> None:
        """Across the variable that moves the argument most."""
        moves = np.array([self._move(argument, name) for name in self._box])
        shifts = [shift * argument.slopes[name].largest for name, shift in self._search.smoothed.items()
                  if name in argument.slopes]  # fmt: skip
        # No narrowing of the smoothed variables can make up for a move beyond their reach.
        is_beyond = (moves[0] > sum(shifts)) & bool(shifts)
        is_noise = (argument.value.width <= _NOISY * argument.noise) & np.isfinite(argument.noise)
        for plan, value in (
            (self.axis, np.where(is_beyond & (moves[0] * _FAN**2 > moves.max(axis=0)), 0, moves.argmax(axis=0))),
            (self.parts, np.where(is_far & (not shifts), _FAN, 2)),
            (self.reason, np.where(is_beyond & (reason == _SEARCH), _GRADING, reason)),
            (self.is_final, (self._width <= 4 * self._finest) | is_noise),
        ):
            np.copyto(plan, value, where=chosen)

    def parts_of(self, low: Array, high: Array) -> tuple[Indices, Indices, Array, Array]:
        """Each part's owner and place, and its corners. Newton's bounds make three parts; otherwise they are even."""
        has_root = np.isfinite(self._root[0])
        parts = np.where(has_root, 3, self.parts) * ~self.is_final
        owner, place = ragged(0, parts)
        low, high, own = low[:, owner], high[:, owner], (self.axis[owner], np.arange(len(owner)))
        start, end = low[own], high[own]
        marks = np.array([start, *self._root[:, owner], end])
        for corner, step in ((low, 0), (high, 1)):
            share = (place + step) / parts[owner]
            even = np.where(share == 1, end, start + (end - start) * share)
            corner[own] = np.where(has_root[owner], marks[np.minimum(place + step, 3), own[1]], even)
        kept = high[own] > low[own]
        return owner[kept], place[kept], low[:, kept], high[:, kept]
