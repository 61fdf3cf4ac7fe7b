"""The commands about the lines of the phase diagram, and about the solution at jamming."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, Unpack

from capcalc.basics.errors import InputError
from capcalc.commands.declaration import Question, command
from capcalc.commands.of_capacities import CAPACITY_LABEL
from capcalc.commands.options import (
    BETA,
    MOST_RSB,
    PENALTY,
    RSB,
    TOL,
    Activation,
    Formula,
    Option,
    Set,
    Show,
    Spins,
    Tol,
    formula,
    one_of,
    whole,
    within,
)
from capcalc.commands.results import Digits, Result, number, other
from capcalc.constraints.named import SetParameter, closed_set

__all__ = ["jamming", "stability"]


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


def _measured(symbol: str, note: str | None = None, is_brief: bool = False) -> Any:
    return number(Digits.OWN_ERROR, symbol=symbol, note=note, is_brief=is_brief)


@dataclass(frozen=True, kw_only=True)
class Jamming(Result):
    left_out = ("steps", "q_max")
    contact_fraction: float = number(
        symbol="z", meaning="of the constraints are met with equality at the capacity.", label="contact fraction"
    )
    contact_fraction_error: float = number(Digits.ERROR)
    capacity: float = _measured(r"\alpha_c", is_brief=True)
    capacity_error: float = number(Digits.ERROR)
    isostatic: float = _measured(r"\alpha_c z", "contacts per spin", is_brief=True)
    isostatic_error: float = number(Digits.ERROR)
    q_min: float = _measured(r"q_{\min}", is_brief=True)
    q_min_error: float = number(Digits.ERROR)
    gap_low: float = _measured(r"q_-", "the widest gap between overlaps")
    gap_low_error: float = number(Digits.ERROR)
    gap_high: float = _measured(r"q_+")
    gap_high_error: float = number(Digits.ERROR)
    gap_exponent: float = _measured(r"\gamma", "small gaps have the density h^-γ", is_brief=True)
    gap_exponent_error: float = number(Digits.ERROR)
    force_exponent: float = _measured(r"\theta", "small forces have the density f^θ", is_brief=True)
    force_exponent_error: float = number(Digits.ERROR)
    path_exponent: float = _measured(r"\kappa_\mu", "μ grows as (1 - q)^(-1/κ)", is_brief=True)
    path_exponent_error: float = number(Digits.ERROR)


_TOL = TOL._replace(read=within(1e-6, 0.1), help="The relative tolerance of the contact fraction, down to 1e-6.")


@command(
    Jamming,
    "The sphere at its capacity: contacts, the overlap gap and the exponents.",
    "--margin -0.5",
    "--margin -2 --show overlaps",
    "--set ufunc --K 1",
    spins="spherical",
    is_cold=True,
    has_forces=True,
)
def jamming(
    set: Set = "halfspace", *, tol: Annotated[float, _TOL] = 1e-5, show: Show = None, **parameter: Unpack[SetParameter]
) -> Question[Jamming]:
    """The share of contacts at the spherical capacity, from the limit of the path. Each number has its `_error`.

    `isostatic` is that share times the capacity. The exponents γ, θ and κ are measured from the solution. Where the
    overlaps near 1 are no continuum they are 0, 0 and NaN.

    >>> import capcalc
    >>> round(capcalc.jamming(margin=0.5).contact_fraction, 6)
    0.691462
    """
    from capcalc.quantities.jamming import Constraint, JammingQuestion, Settings

    return JammingQuestion(Constraint.of("spherical", closed_set(set, parameter)), Settings("full", tol, show))
