"""The command about the solution at the sphere's capacity."""

from dataclasses import dataclass
from typing import Annotated, Any, Unpack

from capcalc.commands.declaration import Question, command
from capcalc.commands.options import TOL, Set, Show, within
from capcalc.commands.results import Digits, Result, number
from capcalc.constraints.named import SetParameter, closed_set

__all__ = ["jamming"]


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
    path_exponent: float = _measured(r"\kappa", "μ grows as (1 - q)^(-1/κ)", is_brief=True)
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
