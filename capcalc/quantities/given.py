"""From the formula or the set that a user gives to a channel."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from capcalc.basics.errors import InputError
from capcalc.channels.base import GivenChannel
from capcalc.channels.formula import FormulaChannel
from capcalc.channels.laws import parse_mark
from capcalc.channels.sets import SetChannel
from capcalc.commands.alphabets import DISCRETE, letters_of
from capcalc.constraints.closed_set import ClosedSet
from capcalc.formulas.expression import Expression, Formula
from capcalc.parisi.functional.correlation import LINEAR, Correlation
from capcalc.parisi.priors import prior_named
from capcalc.parisi.priors.base import Prior
from capcalc.quantities.constraint import Constraint, Solvable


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


@lru_cache(maxsize=8)  # so that a sweep tabulates its activation once
def correlation_of(activation: Formula | None) -> Correlation:
    if activation is None:
        return LINEAR
    from capcalc.quantities.activation import CommitteeCorrelation

    return CommitteeCorrelation(activation)


def prior_of(spins: str, activation: Formula | None) -> Prior:
    return replace(prior_named(spins), correlation=correlation_of(activation))


def hard_constraint(
    spins: str,
    closed: ClosedSet,
    activation: Formula | None = None,
    alphabet: str | Iterable[float] | None = None,
    teacher: Formula | None = None,
    intercept: bool | None = None,
) -> Solvable:
    if (spins == DISCRETE) != (alphabet is not None):
        raise InputError(
            f"an alphabet, such as '{{-1,0,1}}', goes with {DISCRETE} spins, and they need one", "alphabet"
        )
    if teacher is None and intercept:
        raise InputError(
            "an intercept needs labels of both signs: give a teacher, such as 'sign(1-noise)'", "intercept"
        )
    if teacher is not None and (alphabet is not None or activation is not None):
        raise InputError("a teacher goes with ising or spherical spins, and with no activation", "teacher")
    if alphabet is not None:
        from capcalc.quantities.discrete import Alphabet

        return Alphabet(closed, letters_of(alphabet, "alphabet"), correlation_of(activation))
    if teacher is not None:
        from capcalc.quantities.taught import Taught

        return Taught(closed, prior_named(spins), teacher, bool(intercept))
    return Constraint(prior_of(spins, activation), closed)


def constraint_of(prior: Prior, channel: GivenChannel) -> Constraint | None:
    """The hard constraint that a channel softens, if it has one."""
    return Constraint(prior, channel.closed) if isinstance(channel, SetChannel) else None
