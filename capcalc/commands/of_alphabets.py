"""The command about weights from a finite alphabet."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Unpack

from capcalc.commands.alphabets import ALPHABET, DISCRETE
from capcalc.commands.declaration import Question, command
from capcalc.commands.of_sets import AT_PATH, CAPACITY_LABEL, CAPACITY_MEANING
from capcalc.commands.options import Activation, Rsb, Set, Show, Tol
from capcalc.commands.results import Digits, Result, number, other
from capcalc.constraints.named import SetParameter, closed_set

__all__ = ["discrete"]


@dataclass(frozen=True, kw_only=True)
class DiscreteCapacity(Result):
    capacity: float = number(symbol=r"\alpha_c", meaning=CAPACITY_MEANING, label=CAPACITY_LABEL, is_relative=True)
    upper_bound: float = number(Digits.UP, note=AT_PATH)
    self_overlap: float = number(Digits.SECONDARY, symbol=r"\rho", note="the mean squared weight", is_brief=True)
    shares: tuple[float, ...] | None = other(digits=Digits.SECONDARY, note="of each value, from the least")


@command(
    DiscreteCapacity,
    "The capacity for weights from a finite alphabet.",
    "--alphabet '{-1,0,1}'",
    "--alphabet '{-4..3}' --margin 0:1:0.25",
    is_verifiable=True,
)
def discrete(
    alphabet: Annotated[str | Iterable[float], ALPHABET],
    set: Set = "halfspace",
    *,
    activation: Activation = None,
    rsb: Rsb = "full",
    tol: Tol = 1e-6,
    show: Show = None,
    **parameter: Unpack[SetParameter],
) -> Question[DiscreteCapacity]:
    """The capacity for weights from an `alphabet`. A projection is in units of the weights' own norm.

    >>> import capcalc
    >>> round(capcalc.discrete([0, 1]).capacity, 5)
    0.58974
    """
    from capcalc.quantities.family import Family, FamilyCapacityQuestion, Settings
    from capcalc.quantities.spins import hard_constraint

    family = hard_constraint(DISCRETE, closed_set(set, parameter), activation, alphabet)
    assert isinstance(family, Family)
    return FamilyCapacityQuestion(family, DiscreteCapacity, Settings(rsb, tol, show))
