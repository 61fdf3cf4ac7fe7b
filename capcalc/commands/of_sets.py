"""The commands about hard constraints."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Unpack

from capcalc.basics.errors import InputError
from capcalc.commands.alphabets import Alphabet, AnySpins
from capcalc.commands.declaration import Question, command
from capcalc.commands.options import (
    ALPHA,
    BETA,
    HARD_BETA,
    MOST_RSB,
    PENALTY,
    RSB,
    SET,
    SET_NAMES,
    SPINS,
    Activation,
    Alpha,
    Formula,
    Intercept,
    Option,
    Rsb,
    Set,
    Show,
    Spins,
    Teacher,
    Tol,
    formula,
    numbers,
    one_of,
    plain_load,
    whole,
)
from capcalc.commands.results import Digits, Result, Results, number, other
from capcalc.constraints.named import SetParameter, closed_set, family_name, is_literal

__all__ = ["entropy", "harden", "ising", "phi", "prove", "simulate", "spherical", "stability", "threshold"]

AT_PATH = "at the path found, not extrapolated"
CAPACITY_MEANING = "patterns per spin: above this load, no configuration meets all the constraints."
CAPACITY_LABEL = r"capacity $\alpha_c$"
Method = Annotated[
    str, Option(one_of("ratio", "bisect"), "HOW", "ratio minimises the ratio directly; bisect bisects alpha.", "words")
]


def _of_teacher(symbol: str, needs: str = "teacher", digits: Digits = Digits.SECONDARY) -> Any:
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
    r: float = _of_teacher("r", digits=Digits.OVERLAP)
    bias: float = _of_teacher("b", "intercept")
    test_error: float = _of_teacher(r"\epsilon")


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


@dataclass(frozen=True, kw_only=True)
class Entropy(Result):
    entropy: float = number(
        symbol="s", meaning="is (1/N) log of the number of solutions (on the sphere, of their share of it)."
    )
    upper_bound: float = number(Digits.UP, note=AT_PATH)
    self_overlap: float = number(Digits.SECONDARY, symbol=r"\rho", needs="alphabet", is_extra=True, is_brief=True)
    shares: tuple[float, ...] | None = other(digits=Digits.SECONDARY, needs="alphabet", is_extra=True)
    r: float = _of_teacher("r", digits=Digits.OVERLAP)
    bias: float = _of_teacher("b", "intercept")
    test_error: float = _of_teacher(r"\epsilon")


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
class Stability(Result):
    alpha_unstable: float = number(
        symbol=r"\alpha_{\mathrm{inst}}",
        meaning="is the load at this line: by default, where this many steps of symmetry breaking stop being optimal.",
        label=r"load $\alpha$",
    )
    transition: str | None = other(is_brief=True, width=13, marks_points=True)
    capacity: float = number(symbol=r"\alpha_c", label=CAPACITY_LABEL, is_drawn=True)
    q_plateau: float = number(Digits.OVERLAP, symbol=r"q_{\mathrm{d}}", needs="line", is_extra=True, is_brief=True)
    complexity: float = number(Digits.SECONDARY, symbol=r"\Sigma", needs="line", is_extra=True, is_brief=True)


_LINE = Option(
    one_of("static", "at", "dynamical"),
    "LINE",
    "static (the default: Kauzmann's where it is discontinuous, and Gardner's with --rsb 1), "
    "at (de Almeida-Thouless) or dynamical.",
    "words",
    is_extra=True,
)
_POTENTIAL = Option(
    formula,
    "EXPR",
    "A formula in x, in place of a set; u is beta times it.",
    instead_of=("penalty", "set"),
    is_extra=True,
)
_SOFT_BETA = BETA._replace(
    help="The inverse temperature of a potential or a penalty (default 1).",
    is_extra=True,
    applies=lambda case: bool(case.keys() & {"potential", "penalty"}),
)


def _finite_steps(value: Any, name: str) -> int:
    if RSB.read(value, name) == "full":
        raise InputError("stability tests a finite number of steps: give rsb 0 for RS, 1 for one step, and so on", name)
    return int(whole(0, MOST_RSB)(value, name))


@command(
    Stability,
    "The de Almeida-Thouless, Gardner, Kauzmann and dynamical lines.",
    "--spins spherical --margin -1",
    "--spins spherical --margin -3 --rsb 1",
    "--spins spherical --margin -3 --line dynamical,static,at",
    "--spins ising --penalty quadratic --beta 10 --line at",
)
def stability(
    spins: Spins,
    set: Set = "halfspace",
    *,
    potential: Annotated[Formula | None, _POTENTIAL] = None,
    penalty: Annotated[str | None, PENALTY._replace(is_extra=True)] = None,
    beta: Annotated[float | None, _SOFT_BETA] = None,
    line: Annotated[str | None, _LINE] = None,
    activation: Activation = None,
    rsb: Annotated[int, RSB._replace(read=_finite_steps, help="The number of steps to test (0 is RS).")] = 0,
    tol: Tol = 1e-6,
    **parameter: Unpack[SetParameter],
) -> Question[Stability]:
    """The least load at which the best path of at most `rsb` steps fails the first-order test.

    `transition` says whether a level splits (continuous) or a new one appears at a distance (discontinuous).
    If the path stays optimal up to the capacity, it is "none" and `alpha_unstable` is NaN.
    With `line="at"` only a split counts, and `line="dynamical"` is where a second solution of weight 0 appears.

    >>> import capcalc
    >>> round(capcalc.stability("spherical", margin=-1).alpha_unstable, 5)
    7.87356
    """
    from capcalc.quantities.given import SetChannel, formula_channel
    from capcalc.quantities.spins import prior_of
    from capcalc.quantities.stability import StabilityQuestion

    if beta == 0 or (beta and potential is None and penalty is None):
        raise InputError(
            "beta must be positive, and needs a potential or a penalty, such as --penalty quadratic", "beta"
        )
    if potential is not None:
        channel = formula_channel(potential, "potential", None, beta or 1)
    else:
        channel = SetChannel(closed_set(set, parameter), penalty or "linear", (beta or 1) if penalty else math.inf)
    return StabilityQuestion(prior_of(spins, activation), channel, line or "static", rsb, tol)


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
