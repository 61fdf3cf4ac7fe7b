"""The commands about potentials, losses, scores and observables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Unpack

from capcalc.basics.errors import InputError
from capcalc.commands.declaration import Question, command
from capcalc.commands.of_capacities import AT_PATH
from capcalc.commands.options import (
    ALPHA,
    BETA,
    FIELD,
    MARKS,
    PRIORS,
    SET,
    SPINS,
    Activation,
    Alpha,
    Formula,
    Marks,
    Option,
    Penalty,
    Rsb,
    Show,
    Spins,
    Tol,
    formula,
    formulas,
    numbers,
    one_of,
    plain_load,
    within,
)
from capcalc.commands.results import Digits, Result, number, other
from capcalc.constraints.named import SetLike, SetParameter, closed_set

__all__ = ["bipartite", "free_energy", "ground_state", "pursuit", "rate"]

_FREE_ENERGY = "is the limit of (1/N) log Z."
_SPINS = SPINS._replace(read=one_of(*PRIORS, "gaussian"), help=f"{', '.join(PRIORS)} or gaussian.")
_MASS = Option(
    within(1e-6, 1e6),
    "c",
    "For gaussian spins, whose weight is exp(-c |x|^2).",
    "numbers",
    may_be_large=True,
    applies=lambda case: str(case.get("spins")).lower() == "gaussian",
    symbol="c",
    noun="mass",
)
_AT = Option(
    numbers,
    "Y",
    "The observable's mean. Give one for each observable.",
    "numbers",
    repeats=True,
    symbol="y",
    noun="mean",
)


def _formula(text: str, *instead_of: str) -> Option:
    return Option(formula, "EXPR", text, instead_of=instead_of)


def _load(text: str) -> Option:
    return ALPHA._replace(read=plain_load, help=text)


@dataclass(frozen=True, kw_only=True)
class FreeEnergy(Result):
    free_energy: float = number(symbol="f", meaning=_FREE_ENERGY)
    upper_bound: float = number(Digits.UP, note=AT_PATH)
    mean_potential: float = number(Digits.SECONDARY)
    rho: float = number(Digits.SECONDARY, symbol=r"\rho")


@command(
    FreeEnergy,
    "(1/N) log Z for any potential.",
    "--spins spherical --potential 'tanh(x)' --beta 2 --alpha 2",
    "--spins ising --penalty count --beta 2 --alpha 0.9",
    "--spins ising --potential '-relu(t-x)' --mark 't=normal(0,0.5)' --alpha 1",
    is_verifiable=True,
)
def free_energy(
    spins: Annotated[str, _SPINS],
    potential: Annotated[
        Formula | None, _formula("A formula in x, such as 'tanh(x)'; u is beta times it.", "set", "penalty")
    ] = None,
    *,
    set: Annotated[SetLike | None, SET] = None,
    penalty: Penalty = None,
    alpha: Alpha,
    beta: Annotated[float, BETA] = 1.0,
    field: Annotated[
        float, FIELD._replace(help="The strength of a Gaussian random field, which beta does not multiply.")
    ] = 0.0,
    mark: Marks = None,
    mass: Annotated[float | None, _MASS] = None,
    activation: Activation = None,
    rsb: Rsb = "full",
    tol: Tol = 1e-6,
    show: Show = None,
    **parameter: Unpack[SetParameter],
) -> Question[FreeEnergy]:
    """lim (1/N) log Z for u = β × `potential`, or u = −β × the `penalty` of a set.

    Ising and spherical priors have mass 1. Gaussian spins have the weight exp(−mass ‖x‖²) on Lebesgue measure.
    `mean_potential` is the Gibbs mean of u per pattern.

    >>> import capcalc
    >>> round(capcalc.free_energy("spherical", "tanh(x)", beta=2, alpha=2).free_energy, 6)
    0.941064
    """
    from capcalc.quantities.free_energy import Settings, free_energy_question
    from capcalc.quantities.given import formula_channel, penalty_channel

    if penalty:
        channel = penalty_channel(closed_set(set, parameter), penalty, mark)
    else:
        channel = formula_channel(potential, "potential", mark, beta)
    return free_energy_question(
        spins, activation, channel, beta if penalty else 1, alpha, field, mass, Settings(rsb, tol, show)
    )


@dataclass(frozen=True, kw_only=True)
class Bipartite(Result):
    free_energy: float = number(symbol="f", meaning="is the limit of (1/N) log (Z / 2^(N+M)).")
    upper_bound: float = number(Digits.UP, note=AT_PATH)


@command(
    Bipartite,
    "The free energy of the bipartite Ising spin glass.",
    "--alpha 1 --beta 2",
    "--alpha 0.5 --beta 0.5:3:0.5 --field 0.2",
    spins="ising",
)
def bipartite(
    *,
    alpha: Annotated[float, _load("The ratio M/N of the two sides.")],
    beta: Annotated[float, BETA],
    field: Annotated[float, FIELD._replace(help="A uniform field on the N spins.")] = 0.0,
    rsb: Rsb = "full",
    tol: Tol = 1e-6,
    show: Show = None,
) -> Question[Bipartite]:
    """lim (1/N) log (Z / 2^(N+M)) for N and M = αN spins, couplings β/√N, and a uniform `field` on the N.

    The path is that of the M spins' overlap.

    >>> import capcalc
    >>> round(capcalc.bipartite(alpha=1, beta=0.8).free_energy, 6)
    0.32
    """
    from capcalc.quantities.bipartite import BipartiteQuestion, Settings

    return BipartiteQuestion(alpha, beta, field, Settings(rsb, tol, show))


@dataclass(frozen=True, kw_only=True)
class GroundState(Result):
    energy: float = number(symbol="e", meaning="is the least total loss, per spin.")
    lower_bound: float = number(Digits.DOWN, note=AT_PATH)


@command(
    GroundState,
    "The least total loss, per spin.",
    "--spins ising --loss '-abs(x)' --alpha 1",
    "--spins spherical --penalty count --alpha 3",
    "--spins spherical --loss '(x-t)^2' --mark 't=normal(0,2)' --alpha 2",
    is_cold=True,
    is_verifiable=True,
)
def ground_state(
    spins: Spins,
    loss: Annotated[Formula | None, _formula("A formula in x, such as 'relu(-x)'.", "set", "penalty")] = None,
    *,
    set: Annotated[SetLike | None, SET] = None,
    penalty: Penalty = None,
    alpha: Alpha,
    mark: Annotated[str | Sequence[str] | None, MARKS._replace(is_extra=True)] = None,
    activation: Activation = None,
    rsb: Rsb = "full",
    tol: Tol = 1e-6,
    show: Show = None,
    **parameter: Unpack[SetParameter],
) -> Question[GroundState]:
    """lim min (1/N) Σ loss(h_k), for a `loss` or a set's `penalty`. A penalty gives exactly 0 below the capacity.

    >>> import capcalc
    >>> round(capcalc.ground_state("spherical", margin=0.5, penalty="quadratic", alpha=2).energy, 6)
    0.09789
    """
    from capcalc.quantities.given import formula_channel, penalty_channel
    from capcalc.quantities.ground_state import GroundStateQuestion, Settings
    from capcalc.quantities.spins import prior_of

    if penalty:
        reward = penalty_channel(closed_set(set, parameter), penalty, mark)
    else:
        reward = formula_channel(loss, "loss", mark, -1, is_cold=True)
    return GroundStateQuestion(prior_of(spins, activation), reward, alpha, Settings(rsb, tol, show))


@dataclass(frozen=True, kw_only=True)
class Pursuit(Result):
    maximum: float = number(meaning="is the best mean score of a projection.")
    r: float = number(Digits.SECONDARY, symbol="r", is_brief=True, needs="teacher")
    r1: float = number(Digits.SECONDARY, symbol="r_1")
    r2: float = number(Digits.SECONDARY, symbol="r_2")


@command(
    Pursuit,
    "The best mean score of a one-dimensional projection.",
    "--score 'abs(x)' --alpha 1",
    "--score 'tanh(y*x)' --teacher 'sign(g+0.5*noise)' --alpha 4",
    spins="spherical",
    is_cold=True,
)
def pursuit(
    score: Annotated[Formula, _formula("A formula in x and, with a teacher, the label y.")],
    *,
    teacher: Annotated[
        Formula | None, _formula("The label: a formula in g (or g1 and g2) and a standard normal noise.")
    ] = None,
    alpha: Annotated[float, _load("Samples per dimension.")],
    rsb: Rsb = "full",
    tol: Tol = 1e-6,
    show: Show = None,
) -> Question[Pursuit]:
    """lim max over unit w of (1/n) Σ score(w·X_i), with α = n/d.

    A `teacher` gives each sample a label y, from g (or g1 and g2) and a standard normal noise. Then `r` is the best
    overlap of w with the teacher: in two dimensions its length, with the components in `r1` and `r2`.

    >>> import capcalc
    >>> round(capcalc.pursuit("x", alpha=4).maximum, 6)
    0.5
    """
    from capcalc.quantities.given import formula_channel
    from capcalc.quantities.pursuit import PursuitQuestion, Settings
    from capcalc.quantities.supervised import SupervisedQuestion, Teacher

    if teacher is None:
        return PursuitQuestion(formula_channel(score, "score", None, 1, is_cold=True), alpha, Settings(rsb, tol, show))
    return SupervisedQuestion(Teacher(teacher, score), alpha, Settings(rsb, tol, show))


@dataclass(frozen=True, kw_only=True)
class Rate(Result):
    rate: float = number(
        symbol="I",
        meaning="is the cost per pattern, in log-probability, of this mean or law.",
        label="rate $I(y)$",
    )
    free_energy: float = number(symbol="f", meaning=_FREE_ENERGY)
    y: tuple[float, ...] | None = other(digits=Digits.SECONDARY)
    tilt: tuple[float, ...] | None = other(digits=Digits.SECONDARY)


def _law(value: Any, name: str) -> str:
    if not isinstance(value, str):
        raise InputError("a law is text, such as 'uniform(-1,1)'", name)
    return value.strip()


_LAW = Option(
    _law,
    "LAW",
    "In place of --observable and --at: the whole law, as normal(mean,sd), uniform(a,b) or density(EXPR).",
    instead_of=("at", "weight", "observable"),
    is_extra=True,
)


@command(
    Rate,
    "Quenched large deviations of the mean of an observable, or of a whole law.",
    "--spins spherical --observable 'tanh(x)' --alpha 2 --at 0.2",
    "--spins ising --observable 'tanh(x)' --alpha 1 --weight '2*y^2'",
    "--spins spherical --law 'uniform(-1,2)' --alpha 1",
)
def rate(
    spins: Spins,
    observable: Annotated[
        Formula | Sequence[Formula] | None,
        Option(formulas, "EXPR", "A formula in x. Repeat it for several.", repeats=True),
    ] = None,
    *,
    alpha: Annotated[float, _load("Patterns per spin.")],
    at: Annotated[float | Sequence[float] | None, _AT] = None,
    weight: Annotated[
        Formula | None,
        _formula("In place of --at: a formula in y (or y1, y2, ...), for the weight exp(M weight).", "at"),
    ] = None,
    law: Annotated[str | None, _LAW] = None,
    rsb: Rsb = "full",
    tol: Tol = 1e-6,
    show: Show = None,
) -> Question[Rate]:
    """The rate I, per pattern, at which (1/M) Σ observable(h_k) equals `at`. It is ∞ where that is out of reach.

    With `weight` in place of `at`, `free_energy` is α sup over y of { weight(y) − I(y) }, reached at `y`.
    `tilt` holds the multipliers λ for which the potential λ·observable makes y typical.
    With `law` it is the rate at which the projections have that whole law.

    >>> import capcalc
    >>> round(capcalc.rate("spherical", "x", alpha=2, at=0.4).rate, 6)
    0.096416
    """
    from capcalc.quantities.rate import RateQuestion, Settings
    from capcalc.quantities.tilts import Tilts
    from capcalc.quantities.weighted import WeightedQuestion

    if law is not None:
        from capcalc.quantities.law_rate import law_question

        return law_question(spins, law, alpha, Settings(rsb, tol, show))
    if observable is None:
        raise InputError(
            "rate needs observable: give --observable EXPR, a formula in x, or a whole --law", "observable"
        )
    tilts = Tilts(spins, formulas(observable, "observable"), alpha)
    if weight is None:
        return RateQuestion(tilts, numbers(at, "at"), Settings(rsb, tol, show))
    return WeightedQuestion(tilts, weight, Settings(rsb, tol, show))
