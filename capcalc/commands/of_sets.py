"""The other commands about hard constraints."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Unpack

from capcalc.basics.errors import InputError
from capcalc.commands.alphabets import Alphabet, AnySpins
from capcalc.commands.declaration import Question, command
from capcalc.commands.of_capacities import AT_PATH, CAPACITY_LABEL, of_teacher
from capcalc.commands.options import (
    ALPHA,
    HARD_BETA,
    SET,
    SET_NAMES,
    SPINS,
    Activation,
    Alpha,
    Intercept,
    Option,
    Rsb,
    Set,
    Show,
    Spins,
    Teacher,
    Tol,
    numbers,
    one_of,
    plain_load,
    whole,
)
from capcalc.commands.results import Digits, Result, Results, number, other
from capcalc.constraints.named import SetParameter, closed_set, family_name, is_literal

__all__ = ["entropy", "harden", "phi", "simulate", "threshold"]


@dataclass(frozen=True, kw_only=True)
class Entropy(Result):
    entropy: float = number(
        symbol="s", meaning="is (1/N) log of the number of solutions (on the sphere, of their share of it)."
    )
    upper_bound: float = number(Digits.UP, note=AT_PATH)
    self_overlap: float = number(Digits.SECONDARY, symbol=r"\rho", needs="alphabet", is_extra=True, is_brief=True)
    shares: tuple[float, ...] | None = other(digits=Digits.SECONDARY, needs="alphabet", is_extra=True)
    r: float = of_teacher("r", digits=Digits.OVERLAP)
    bias: float = of_teacher("b", "intercept")
    test_error: float = of_teacher(r"\epsilon")


@command(
    Entropy,
    "The log of the number (or share) of solutions, per spin.",
    "--spins ising --alpha 0.5",
    "--spins spherical --margin -1 --alpha 0.9c,0.99c",
    "--spins discrete --alphabet '{-1,0,1}' --alpha 1",
    "--spins spherical --teacher 'sign(g)' --alpha 1:5:1",
    is_verifiable=True,
)
def entropy(
    spins: AnySpins,
    set: Set = "halfspace",
    *,
    alpha: Alpha,
    alphabet: Alphabet = None,
    activation: Activation = None,
    teacher: Teacher = None,
    intercept: Intercept = None,
    rsb: Rsb = "full",
    tol: Tol = 1e-6,
    show: Show = None,
    **parameter: Unpack[SetParameter],
) -> Question[Entropy]:
    """(1/N) log of the number of solutions or of their share of the sphere. It is −∞ above the capacity.

    With `rsb=0` it is the replica-symmetric branch, even where that is negative.

    >>> import capcalc
    >>> round(capcalc.entropy("ising", alpha=0.5).entropy, 6)
    0.31439
    """
    from capcalc.quantities.entropy import Settings, entropy_question
    from capcalc.quantities.spins import hard_constraint

    constraint = hard_constraint(spins, closed_set(set, parameter), activation, alphabet, teacher, intercept)
    return entropy_question(constraint, alpha, Settings(rsb, tol, show))


@dataclass(frozen=True, kw_only=True)
class Phi(Result):
    has_guarantee = False
    phi: float = number(symbol=r"\Phi", meaning="is the channel term Φ on the given path.", label=r"$\Phi$")
    cost: float = number(symbol="A")


@command(
    Phi,
    "The channel term, and the spin cost, on a given path.",
    "--set ufunc --K 1 --q 0.1,0.5 --gamma 0.4,1",
    "--q 0.5 --gamma 1 --beta 8 --spins ising",
)
def phi(
    set: Set = "halfspace",
    *,
    q: Annotated[
        Sequence[float] | float, Option(numbers, "LIST", "The overlaps of the path, rising and below 1.", is_list=True)
    ],
    gamma: Annotated[
        Sequence[float] | float, Option(numbers, "LIST", "Its values of gamma, rising to 1.", is_list=True)
    ],
    beta: Annotated[float, HARD_BETA] = math.inf,
    spins: Annotated[str | None, SPINS] = None,
    show: Show = None,
    **parameter: Unpack[SetParameter],
) -> Question[Phi]:
    """Φ for u = −β dist(h, set) on a step path, exactly at β = ∞. With `spins`, the spin cost A too.

    >>> import capcalc
    >>> round(capcalc.phi("ufunc", K=1, q=[0.1, 0.5], gamma=[0.4, 1]).phi, 6)
    -1.230359
    """
    from capcalc.quantities.phi import PhiQuestion, thermal_path

    return PhiQuestion(
        closed_set(set, parameter), thermal_path(numbers(q, "q"), numbers(gamma, "gamma")), beta, spins, show
    )


@dataclass(frozen=True, kw_only=True)
class Hardening(Result):
    free_energy: float = number(
        symbol="f", meaning="is the free energy with the constraints softened to −β × distance.", needs="alpha"
    )
    ratio: float = number(
        meaning="is the least ratio with the constraints softened to −β × distance.", is_relative=True
    )
    kind: str | None = other(is_brief=True, width=12)
    upper_bound: float = number(Digits.UP, note=AT_PATH)
    part: int = other(1)
    parts: int = other(1)

    @property
    def is_main(self) -> bool:
        return self.kind == "exact"


@command(
    Hardening,
    "Soft constraints on their way to the hard limit.",
    "--spins ising --alpha 0.5",
    "--spins ising --beta 1:1024:x4",
    ladder="beta",
)
def harden(
    spins: Spins,
    set: Set = "halfspace",
    *,
    alpha: Annotated[float | str | None, ALPHA] = None,
    beta: Annotated[float | None, HARD_BETA] = None,
    rsb: Rsb = "full",
    tol: Tol = 1e-6,
    show: Show = None,
    **parameter: Unpack[SetParameter],
) -> Question[Hardening | Results[Hardening]]:
    """P_β(α) or, without `alpha`, the least Ising ratio at this β.

    Without `beta` there are several rows: a ladder of β, its extrapolation in 1/β, and the exact limit.

    >>> import capcalc
    >>> round(capcalc.harden("ising", beta=64).ratio, 6)
    0.850362
    """
    from capcalc.quantities.hardening import Constraint, HardeningQuestion, Settings

    return HardeningQuestion(Constraint.of(spins, closed_set(set, parameter)), alpha, beta, Settings(rsb, tol, show))


@dataclass(frozen=True, kw_only=True)
class Threshold(Result):
    parameter: float = number(meaning="is the value of the set's parameter at which the capacity is this load.")
    parameter_name: str | None = other()
    part: int = other(1)
    parts: int = other(1)


def _named_set(value: Any, name: str) -> str:
    if is_literal(value):
        raise InputError("threshold varies the parameter of a named set, and a literal has none", name)
    return family_name(value)


@command(
    Threshold,
    "The margin, K or delta at which the capacity is alpha.",
    "--spins ising --set halfspace --alpha 0.5",
    "--spins ising --set wedge --alpha 0.95",
    has_branches=True,
)
def threshold(
    spins: AnySpins,
    set: Annotated[str, SET._replace(read=_named_set, help=f"{SET_NAMES}.")] = "halfspace",
    *,
    alpha: Annotated[float, ALPHA._replace(read=plain_load, help="The capacity that is wanted.")],
    alphabet: Alphabet = None,
    activation: Activation = None,
    rsb: Rsb = "full",
    tol: Tol = 1e-6,
) -> Question[Results[Threshold]]:
    """Every margin, K or δ in the supported range at which the capacity is `alpha`, or one row of status no-root.

    >>> import capcalc
    >>> round(capcalc.threshold("ising", alpha=0.5).parameter, 6)
    0.418062
    """
    from capcalc.quantities.spins import hard_constraint
    from capcalc.quantities.threshold import Settings, ThresholdQuestion

    return ThresholdQuestion(
        lambda closed: hard_constraint(spins, closed, activation, alphabet), set, alpha, Settings(rsb, tol)
    )


@dataclass(frozen=True, kw_only=True)
class Simulation(Result):
    has_guarantee = has_path = False
    capacity: float = number(
        Digits.STATISTICAL,
        symbol=r"\alpha_c",
        meaning="patterns per spin could be met on average at this size. The error is one standard error.",
        label=CAPACITY_LABEL,
    )
    deviation: float = number(Digits.SECONDARY)
    limit: float = number(
        Digits.STATISTICAL,
        symbol=r"\alpha_c(\infty)",
        note="as N → ∞",
        label=r"$N \to \infty$",
        is_brief=True,
        is_drawn=True,
    )


def _count(lowest: int, highest: int, metavar: str, text: str, symbol: str | None = None) -> Option:
    return Option(whole(lowest, highest), metavar, text, "numbers", may_be_large=True, symbol=symbol)


@command(
    Simulation,
    "Finite-size capacities by exact methods, beside the limit.",
    "--spins ising --N 12:24:4 --samples 200",
    "--spins spherical --margin 0.5 --N 50 --seed 1",
)
def simulate(
    spins: AnySpins,
    set: Set = "halfspace",
    *,
    N: Annotated[int, _count(1, 500, "n", "The number of spins: up to 30 for ising, 500 for spherical.", "N")],
    samples: Annotated[int, _count(2, 1_000_000, "k", "How many instances to solve.")] = 100,
    seed: Annotated[int, _count(0, 2**53, "s", "Of the random patterns.")] = 0,
    patterns: Annotated[
        str, Option(one_of("gaussian", "sign"), "LAW", "gaussian, or sign for random signs.", "words")
    ] = "gaussian",
    alphabet: Alphabet = None,
    **parameter: Unpack[SetParameter],
) -> Question[Simulation]:
    """The mean over instances of M/N, where M is the longest run of constraints, from the first, that has a solution.

    `error` is its standard error, `deviation` the spread between instances, and `limit` the capacity as N → ∞.

    >>> import capcalc
    >>> capcalc.simulate("ising", N=10, samples=20).limit < 1
    True
    """
    from capcalc.checks.simulation import SimulationQuestion
    from capcalc.quantities.spins import hard_constraint

    return SimulationQuestion(
        hard_constraint(spins, closed_set(set, parameter), alphabet=alphabet), N, samples, seed, patterns
    )
