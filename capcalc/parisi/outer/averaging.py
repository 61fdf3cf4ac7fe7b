"""A random channel is an integral over its marks. This refines the rule for it cell by cell, and measures its error."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from capcalc.basics.errors import ComputationError
from capcalc.channels.base import Cell, Channel, Mark, Rule
from capcalc.parisi.error import margins
from capcalc.parisi.objective import Iterate, Objective
from capcalc.parisi.search import steering
from capcalc.parisi.search.goal import Goal, Satisfied, Solution
from capcalc.parisi.search.ladder import climb
from capcalc.parisi.search.satisfiability import ceiling_of, climb_cold, summit_depth, summit_ratio, walls_of


class Refinement(NamedTuple):
    rule: Rule
    change: float  # of the mean, from the first rule to a finer one than this
    error: float


def refined(channel: Channel, rule: Rule, share: Callable[[Sequence[Mark]], float], allowed: float) -> Refinement:
    """Refine the cells whose share of a mean changes most, until the changes add up to no more than is allowed."""

    @cache
    def on(cell: Cell, others: Rule) -> float:
        return share(channel.marks_on(cell, others))

    change = 0.0
    for _ in range(steering.MOST_REFINEMENTS_OF_RULE):
        steps = {}
        for cell in rule:
            others = tuple(each for each in rule if each.axis != cell.axis)
            steps[cell] = sum(on(part, others) for part in cell.refined()) - on(cell, others)
        error = math.fsum(map(abs, steps.values()))
        if error <= allowed or sum(cell.order for cell in rule) > steering.MOST_NODES:
            break
        # One axis at a time, so that the changes add up exactly.
        axis = max(steps, key=lambda cell: abs(steps[cell])).axis
        chosen = [cell for cell in rule if cell.axis == axis and abs(steps[cell]) > allowed / len(rule)]
        change += sum(steps[cell] for cell in chosen)
        rule = tuple(part for cell in rule for part in (cell.refined() if cell in chosen else [cell]))
        steps = {}
    if not math.isfinite(error):
        raise ComputationError("the average over the marks does not converge")
    return Refinement(rule, change + sum(steps.values()), error)


def refined_at(at: Iterate, allowed: float) -> Refinement:
    """For the objective's value on one path."""
    objective, rate = at.objective, at.multiplier / at.divisor
    return refined(objective.model.channel, objective.rule, lambda marks: rate * objective.phi(marks, at), allowed)


def with_rule_for(at: Iterate, goal: Goal, share: float = steering.COARSE_RULE) -> Objective:
    """The same model, with a rule that is fine enough to search on near this path."""
    objective = at.objective
    return Objective(objective.model, refined_at(at, share * goal.allowed(at.value)).rule, objective.budget)


def averaged(solution: Solution, goal: Goal) -> Solution:
    """With the error of its rule taken out. The value is stationary in the path, so this needs no new descent."""
    if not solution.best.objective.rule:
        return solution
    _, change, error = refined_at(solution.best, steering.RULE_SHARE * goal.allowed(solution.value))
    return solution.corrected(change, error + margins.CORRECTION_DOUBT * abs(change))


def is_settled(before: Solution, after: Solution, goal: Goal) -> bool:
    """Whether the correction for the rule was small enough to need no new search."""
    return abs(after.value - before.value) <= steering.COARSE_RULE * goal.allowed(after.value)


def climb_averaged(objective: Objective, goal: Goal) -> Solution:
    if not objective.rule:
        return climb(objective, goal)
    # The RS path tells cheaply how fine the rule must be; the full path then confirms it.
    at = climb(objective, goal.symmetric).best
    symmetric = at.point
    for share in (steering.COARSE_RULE, steering.RULE_SHARE):
        solution = climb(with_rule_for(at, goal, share), goal.tightened(steering.LADDER_SHARE), symmetric)
        found, at = averaged(solution, goal), solution.best
        if is_settled(solution, found, goal):
            break
    return found


def _with_rule_for_capacity(objective: Objective, goal: Goal, depth: float) -> Objective:
    """Whether every pattern can reach its best value is itself an average over the marks."""
    if (ratio := summit_ratio(objective, depth)) is None:
        return objective
    at = climb(ratio, goal.symmetric).best
    if at.value < objective.model.combination.load / steering.FAR_ABOVE_CAPACITY:
        return objective

    def share(marks: Sequence[Mark]) -> float:
        return ratio.phi(walls_of(marks, depth), at) / at.channel.value

    return Objective(objective.model, refined(objective.model.channel, objective.rule, share, goal.floor).rule)


def climb_cold_averaged(objective: Objective, goal: Goal) -> Solution | Satisfied:
    if not objective.rule:
        return climb_cold(objective, goal)
    depth, load = summit_depth(objective, goal), objective.model.combination.load
    objective = _with_rule_for_capacity(objective, goal, depth)
    found = climb_cold(objective, goal.rough._replace(floor=goal.floor))
    for share in (steering.COARSE_RULE, steering.RULE_SHARE):
        if isinstance(solution := found, Solution):
            objective = with_rule_for(solution.best, goal, share)
            solution = climb_cold(objective, goal.tightened(steering.LADDER_SHARE))
        if isinstance(solution, Satisfied):
            allowed = steering.RULE_SHARE * goal.allowed(solution.value)
            mean = refined(
                objective.model.channel, objective.rule, lambda marks: load * ceiling_of(marks, depth), allowed
            )
            return solution._replace(value=solution.value + mean.change, error=solution.error + mean.error)
        if is_settled(solution, found := averaged(solution, goal), goal):
            break
    return found
