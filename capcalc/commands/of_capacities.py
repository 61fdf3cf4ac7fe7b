"""The commands that give a capacity."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any, Unpack

from capcalc.commands.alphabets import ALPHABET, DISCRETE
from capcalc.commands.declaration import Question, command
from capcalc.commands.options import (
    Activation,
    Intercept,
    Option,
    Rsb,
    Set,
    Show,
    Spins,
    Teacher,
    Tol,
    one_of,
)
from capcalc.commands.results import Digits, Result, number, other
from capcalc.constraints.named import SetParameter, closed_set

__all__ = ["discrete", "ising", "prove", "spherical"]

AT_PATH = "at the path found, not extrapolated"
CAPACITY_MEANING = "patterns per spin: above this load, no configuration meets all the constraints."
CAPACITY_LABEL = r"capacity $\alpha_c$"
Method = Annotated[
    str, Option(one_of("ratio", "bisect"), "HOW", "ratio minimises the ratio directly; bisect bisects alpha.", "words")
]


def of_teacher(symbol: str, needs: str = "teacher", digits: Digits = Digits.SECONDARY) -> Any:
    return number(digits, symbol=symbol, needs=needs, is_extra=True, is_brief=True)


@dataclass(frozen=True, kw_only=True)
class Capacity(Result):
    capacity: float = number(
        symbol=r"\alpha_c",
        meaning=CAPACITY_MEANING,
        label=CAPACITY_LABEL,
        is_relative=True,
    )
    upper_bound: float = number(Digits.UP, note=AT_PATH)
    rs: float = number(Digits.UP, symbol=r"\alpha_{\mathrm{RS}}", note="replica symmetric")
    annealed: float = number(Digits.UP, symbol=r"\alpha_{\mathrm{ann}}", note="first moment")
    bracket_low: float = number(Digits.DOWN)
    bracket_high: float = number(Digits.UP)
    tail_error: float = number(Digits.MAGNITUDE, note="fast Gaussian tails against mpmath")
    r: float = of_teacher("r", digits=Digits.OVERLAP)
    bias: float = of_teacher("b", "intercept")
    test_error: float = of_teacher(r"\epsilon")


@command(
    Capacity,
    "The capacity for Ising spins.",
    "--set ufunc --K 1.0",
    "--margin -1:1:0.25 -o table.csv",
    "--set '(-inf,-2] U [1.5,inf)' --show path",
    spins="ising",
    is_verifiable=True,
)
def ising(
    set: Set = "halfspace",
    *,
    method: Method = "ratio",
    activation: Activation = None,
    teacher: Teacher = None,
    intercept: Intercept = None,
    rsb: Rsb = "full",
    tol: Tol = 1e-6,
    show: Show = None,
    **parameter: Unpack[SetParameter],
) -> Question[Capacity]:
    """The capacity for Ising spins: the infimum over overlap paths of (log 2 + A) / (−Φ).

    It is the sharp SAT/UNSAT threshold for a set that holds a half-line, and otherwise an upper bound on it.
    The ladder stops when its estimated error is below `tol`, relatively; if it cannot, ResultError is raised.

    >>> import capcalc
    >>> round(capcalc.ising("ufunc", K=1).capacity, 6)
    0.603657
    """
    from capcalc.quantities.capacity import Settings, capacity_question
    from capcalc.quantities.spins import hard_constraint

    constraint = hard_constraint("ising", closed_set(set, parameter), activation, None, teacher, intercept)
    return capacity_question(constraint, method, Settings(rsb, tol, show))


@command(
    Capacity,
    "The capacity on the sphere.",
    "--margin -0.5",
    "--margin -1 --rsb 0,1,2,full --format latex",
    "--margin -0.5 --show fields",
    "--activation 'relu(x)'",
    "--teacher 'sign(g+0.5*noise)' --intercept",
    spins="spherical",
    is_cold=True,
    has_forces=True,
    is_verifiable=True,
)
def spherical(
    set: Set = "halfspace",
    *,
    method: Method = "ratio",
    activation: Activation = None,
    teacher: Teacher = None,
    intercept: Intercept = None,
    rsb: Rsb = "full",
    tol: Tol = 1e-6,
    show: Show = None,
    **parameter: Unpack[SetParameter],
) -> Question[Capacity]:
    """The capacity on the sphere: the largest load at which the solutions' log-volume per spin is finite.

    Above it there is no solution, for any set. For a set with no half-line it is only an upper bound.
    The ladder stops when its estimated error is below `tol`, relatively; if it cannot, ResultError is raised.

    >>> import capcalc
    >>> round(capcalc.spherical(margin=-0.5).capacity, 5)
    4.6966
    """
    from capcalc.quantities.capacity import Settings, capacity_question
    from capcalc.quantities.spins import hard_constraint

    constraint = hard_constraint("spherical", closed_set(set, parameter), activation, None, teacher, intercept)
    return capacity_question(constraint, method, Settings(rsb, tol, show))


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


@dataclass(frozen=True, kw_only=True)
class Proof(Result):
    has_guarantee = False
    error_belongs_to = "capacity"
    proved_bound: float = number(
        Digits.EXACT,
        meaning="patterns per spin: a proved upper bound on the capacity. The lower side is not proved.",
        label=r"proved bound on $\alpha_c$",
        is_relative=True,
    )
    capacity: float = number(symbol=r"\alpha_c", note="numerical", label=CAPACITY_LABEL, is_brief=True)
    rs: float = number(Digits.UP, symbol=r"\alpha_{\mathrm{RS}}", note="replica symmetric")
    annealed: float = number(Digits.UP, symbol=r"\alpha_{\mathrm{ann}}", note="first moment")
    statement: str | None = other()


@command(
    Proof,
    "A rigorous upper bound on the capacity, by ball arithmetic.",
    "--spins ising --set ufunc --K 1",
    "--spins spherical --margin -0.5 --tol 1e-8 -o certificate.json",
    is_verifiable=True,
)
def prove(
    spins: Spins, set: Set = "halfspace", *, rsb: Rsb = "full", tol: Tol = 1e-6, **parameter: Unpack[SetParameter]
) -> Question[Proof]:
    """A load above which solutions are proved to vanish, at most 1 + 2 tol times the numerical `capacity`.

    Every error is enclosed. The result is a certificate, which `verify` proves again with no search.

    >>> import capcalc
    >>> capcalc.prove("ising").proved_bound
    0.833079
    """
    from capcalc.quantities.proof import Constraint, ProofQuestion, Settings

    return ProofQuestion(Constraint.of(spins, closed_set(set, parameter)), Settings(rsb, tol))
