"""From the kind of spins that a user names, with any activation, alphabet or teacher, to a prior or a constraint."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from capcalc.basics.errors import InputError
from capcalc.commands.alphabets import DISCRETE, letters_of
from capcalc.commands.options import Formula
from capcalc.constraints.closed_set import ClosedSet
from capcalc.parisi.functional.correlation import LINEAR, Correlation
from capcalc.parisi.priors import prior_named
from capcalc.parisi.priors.base import Prior
from capcalc.quantities.constraint import Constraint, Solvable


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
