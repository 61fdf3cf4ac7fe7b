"""From the formula or the set that a user gives to a channel."""

from collections.abc import Sequence

from capcalc.basics.errors import InputError
from capcalc.channels.base import GivenChannel
from capcalc.channels.formula import FormulaChannel
from capcalc.channels.laws import parse_mark
from capcalc.channels.sets import SetChannel
from capcalc.constraints.closed_set import ClosedSet
from capcalc.formulas.expression import Expression, Formula
from capcalc.parisi.priors.base import Prior
from capcalc.quantities.constraint import Constraint


def formula_channel(
    formula: Formula | None, option: str, marks: Sequence[str] | None, factor: float, is_cold: bool = False
) -> GivenChannel:
    assert formula is not None
    laws = tuple(map(parse_mark, marks or ()))
    names = [law.name for law in laws]
    expression = Expression(formula, option, ["x", *names])
    for name in names:
        if name not in expression.uses or names.count(name) > 1:
            raise InputError(f"the mark {name} must be given once, and appear in the {option}", "mark")
    channel = FormulaChannel(expression, factor, laws=laws, is_cold=is_cold)
    channel.require_admissible()
    return channel


def penalty_channel(closed: ClosedSet, penalty: str, marks: Sequence[str] | None) -> GivenChannel:
    if marks:
        raise InputError("a set's penalty cannot use a mark: write it as a formula, such as '-relu(t-x)'", "mark")
    return SetChannel(closed, penalty, 1)


def constraint_of(prior: Prior, channel: GivenChannel) -> Constraint | None:
    """The hard constraint that a channel softens, if it has one."""
    return Constraint(prior, channel.closed) if isinstance(channel, SetChannel) else None
