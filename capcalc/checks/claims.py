"""Read a saved or hand-written result: the functional that it is about, its path, and what it claims."""

import math
from collections.abc import Callable, Mapping
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np

from capcalc.basics.errors import InputError
from capcalc.basics.spelling import nearest, number, quoted
from capcalc.case import Case
from capcalc.checks.functional import Functional, Steps
from capcalc.checks.recheck import Source
from capcalc.commands import COMMANDS
from capcalc.numerics.arrays import Array
from capcalc.parisi.spins import ising_cost_of
from capcalc.potentials.base import Potential
from capcalc.potentials.expression import Expression
from capcalc.potentials.formulas import combination
from capcalc.potentials.marks import Law, parse_mark, switches_of
from capcalc.potentials.penalties import SetPotential
from capcalc.quadrature.resolution import FINE
from capcalc.quantities.capacity import with_load
from capcalc.quantities.phi import path_from

VERIFIABLE = ("ising", "spherical", "entropy", "free-energy", "ground-state")
_MOST_LEVELS = 100


class Claim(NamedTuple):
    """Values are in the units of the minimised functional: the result's own are `shift + sign × value`."""

    case: Case
    headline: float | None
    bound: float | None
    error: float
    sign: float
    shift: float
    stretch: float  # √ρ, for Gaussian spins

    @property
    def is_cold(self) -> bool:
        return self.case.command.name in ("spherical", "ground-state")


def read_claim(record: Mapping[str, Any]) -> Claim:
    name = record.get("command") or _implied_command(record)
    if name not in VERIFIABLE:
        raise InputError(f"verify checks the results of {', '.join(VERIFIABLE)}, not of {quoted(name)}", "command")
    if record.get("status", "ok") in ("invalid", "failed"):
        raise InputError("this row holds a failure, and no result to check", "status")
    command = COMMANDS[name]
    known = [*command.names, *command.input_names, *command.result.columns(), "kappa", "command", "path"]
    for key in record if "version" not in record else ():  # a saved result may carry a batch file's own columns
        if key not in (*known, "q", "gamma", "mu", "c", "a") and (guess := nearest(key, known, cutoff=0.8)):
            raise InputError(f"{quoted(key)} is not a field: did you mean {guess}?", key)
    case = with_load(Case(name, {**record, "show": None}))
    sign, shift, stretch = (
        -1.0 if name == "ground-state" else 1.0,
        math.log(2) * (name == "entropy" and case.spins == "ising"),
        1.0,
    )
    if case.spins == "gaussian":
        rho = number(record.get("rho"), "rho")
        if rho <= 0 or case.mass is None:
            raise InputError("a result for Gaussian spins needs its mass, and a positive rho", "rho")
        shift, stretch = 0.5 * math.log(2 * math.pi * math.e * rho) - case.mass * rho, math.sqrt(rho)
    headline, bound = (
        None if record.get(field) is None else sign * (number(record[field], field, infinite=True) - shift)
        for field in (case.command.result.headlines[0], "lower_bound" if sign < 0 else "upper_bound")
    )
    error = case.tol * abs(shift + (headline or 0)) if record.get("error") is None else number(record["error"], "error")
    return Claim(case, headline, bound, error, sign, shift, stretch)


def _implied_command(record: Mapping[str, Any]) -> Any:
    """A hand-written record need not name its command."""
    for name in VERIFIABLE[2:]:
        if COMMANDS[name].result.headlines[0] in record:
            return name
    if "alpha" not in record and record.get("spins") is not None:
        return str(record["spins"]).lower()
    if "alpha" in record and not record.keys() & {"potential", "loss", "penalty"}:
        return "entropy"
    raise InputError(f'the record does not say what it is: add "command", one of {", ".join(VERIFIABLE)}', "command")


def read_path(record: Mapping[str, Any], claim: Claim) -> Steps:
    path, cold = record.get("path") or record, claim.is_cold
    heights_name, is_ising = "mu" if cold else "gamma", claim.case.spins == "ising"

    def listed(name: str) -> Array:
        if not isinstance(path, Mapping) or not isinstance(path.get(name), list) or len(path[name]) > _MOST_LEVELS:
            raise InputError(f"the path needs a list {name}, of at most {_MOST_LEVELS} numbers", "path")
        values = np.array([number(each, name) for each in path[name]])
        if (np.diff(values, prepend=0) < 0).any():
            raise InputError(f"the path's {name} must not decrease, or be negative", "path")
        return values

    q, heights = listed("q"), listed(heights_name)
    if len(q) != len(heights) or (q > 1).any() or (not cold and (not len(q) or heights[-1] != 1)):
        raise InputError(
            f"the path needs one {heights_name} for each q, with q ≤ 1" + ("" if cold else " and gamma ending at 1"),
            "path",
        )
    tail = number(path.get("c", 1 if claim.case.command.name == "spherical" else None), "c") if cold else 1 - q[-1]
    is_hard = claim.case.has_set and claim.case.inputs.get("penalty") is None
    if tail < 0 or (tail == 0 and (is_hard or not is_ising)):
        raise InputError("the functional is infinite on this path: it needs " + ("c > 0" if cold else "q < 1"), "path")
    fields = None
    if is_ising and not cold and path.get("a") is None:
        # The engine only suggests the fields; whether they attain the maximum is checked like any others.
        cost = ising_cost_of(path_from(q.tolist(), heights.tolist()), FINE)
        q, heights, fields = cost.path.times, cost.path.weights.cumsum(), cost.point.times
    elif is_ising and len(fields := listed("a")) != len(q) + cold:
        raise InputError(f"the path's a must have {len(q) + cold} values", "path")
    if cold and fields is not None and not fields[-1]:
        raise InputError("at zero temperature the last value of a must be positive", "path")
    return Steps(np.append(q, 1), heights, tail, fields) if cold else Steps(q, heights[:-1], tail, fields)


def functional_of(claim: Claim, path: Steps, fineness: int = 1) -> Functional:
    case, name = claim.case, claim.case.command.name
    freedom = path.tail + float(path.heights @ np.diff(path.q))
    sources = [(probability, _source(claim, values, freedom)) for probability, values in _marks(case, fineness)]
    alpha = None if name in ("ising", "spherical") else case.alpha
    field = case.inputs.get("field", 0.0) * claim.stretch
    offset = math.log(2) * (name == "ising")
    # A rough pass finds the size of Φ, against which the real one measures its errors.
    rarity = math.exp(-0.5 * (sources[0][1].reach ** 2 - 64))
    scale = rarity / freedom if claim.is_cold else rarity
    rough = Functional(sources, 1.0, claim.is_cold, scale, accuracy=1e-3)
    on_sphere = path._replace(a=None, tail=path.tail or 1e-9)
    spin_side = Functional([], 1.0, claim.is_cold, 1.0).read(on_sphere).value
    scale = abs(rough.read(on_sphere).value - spin_side) + (1e-3 * scale if alpha else 1e-9 * scale)
    return Functional(sources, alpha, claim.is_cold, scale, offset, field**2, exact_tails=True)


def _marks(case: Case, fineness: int) -> list[tuple[float, dict[str, float]]]:
    laws = [parse_mark(text) for text in case.inputs.get("mark") or ()]
    rules = [_rule(law, laws, case, fineness) for law in laws]
    return [
        (math.prod(mass for _, mass in joint), {law.name: value for law, (value, _) in zip(laws, joint, strict=True)})
        for joint in product(*rules)
    ]


def _rule(law: Law, laws: list[Law], case: Case, fineness: int) -> list[tuple[float, float]]:
    if law.kind == "discrete":
        return list(zip(law.first.tolist(), law.second.tolist(), strict=True))
    mean, deviation = law.first[0], law.second[0]
    lower, upper = (mean - 6.5 * deviation, mean + 6.5 * deviation) if law.kind == "normal" else law.support
    cuts = switches_of(law, Expression(case.potential, "potential", ["x", *(each.name for each in laws)]), laws)
    if law.kind == "normal" and not len(cuts):  # the trapezoid rule converges fastest here
        nodes = np.linspace(lower, upper, 19 + 8 * fineness)
        weights = np.ones(len(nodes))
    else:
        roots, own = np.polynomial.legendre.leggauss(12 + 5 * fineness)
        spans = list(pairwise([lower, *cuts[(lower < cuts) & (cuts < upper)], upper]))
        nodes = np.concatenate([(start + end + (end - start) * roots) / 2 for start, end in spans])
        weights = np.concatenate([(end - start) * own for start, end in spans])
    if law.kind == "normal":
        weights = weights * np.exp(-0.5 * ((nodes - mean) / deviation) ** 2)
    return list(zip(nodes.tolist(), (weights / weights.sum()).tolist(), strict=True))


def reward_of(claim: Claim, marks: dict[str, float]) -> tuple[Callable[[Array], Array], Potential]:
    """The potential as plain values; and as the engine has it, which is asked only where its kinks lie."""
    case, stretch = claim.case, claim.stretch
    strength = case.inputs.get("beta", 1.0)
    if not case.has_set:
        option = "potential" if "potential" in case.inputs else "loss"
        expression, factor = Expression(case.inputs[option], option, ["x", *marks]), claim.sign * strength
        return lambda x: factor * expression({**marks, "x": stretch * x}), combination(
            [(factor, expression)], marks, stretch
        )
    ends, penalty = np.array(case.closed.scaled(1 / stretch).intervals), case.inputs.get("penalty", "")

    def values(x: Array) -> Array:
        distance = stretch * np.maximum(np.maximum(ends[:, 0] - x[:, None], x[:, None] - ends[:, 1]), 0).min(axis=1)
        return -strength * {"linear": distance, "quadratic": distance**2 / 2}.get(penalty, distance > 0)

    return values, SetPotential(case.closed.scaled(1 / stretch), "linear", 1.0)


def _source(claim: Claim, marks: dict[str, float], freedom: float) -> Source:
    case = claim.case
    values, potential = reward_of(claim, marks)
    reach = math.sqrt(64 - 2 * math.log(potential.rarity))
    is_hard = case.has_set and case.inputs.get("penalty") is None
    intervals = np.array(case.closed.intervals) if is_hard else None
    return Source(
        values,
        potential.joints,
        potential.drift(freedom, reach),
        intervals,
        potential.symmetry.period,
        potential.symmetry.even,
        reach,
    )
