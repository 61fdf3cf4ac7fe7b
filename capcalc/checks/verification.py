"""`verify`: every claim of a saved or hand-written result is checked, or is reported as not checked."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from capcalc.basics.errors import ComputationError, InputError, ResultError
from capcalc.basics.overlap_path import OverlapPath
from capcalc.basics.spelling import number
from capcalc.channels.sets import SetChannel
from capcalc.checks.other_claims import SLACK, other_claims, path_faults
from capcalc.checks.records import Record, command_in, has_path, options_in, path_in
from capcalc.checks.second_functional import COSTS, Functional, Reading, Steps, first_order_gain
from capcalc.checks.sources import REACH, sources_of
from capcalc.commands.declaration import ABSOLUTE_SHARE, Command
from capcalc.commands.results import Frozen, Result
from capcalc.commands.verification import Verification
from capcalc.parisi.model import Model, Ratio
from capcalc.parisi.objective import Objective
from capcalc.parisi.search.goal import Goal
from capcalc.parisi.search.ladder import climb
from capcalc.quantities.constraint import Constraint, capacity_alone
from capcalc.quantities.question import Verifiable

PASS, FAIL, NOT_CLAIMED, NOT_CHECKED = "pass", "fail", "not-claimed", "not-checked"
_LEAST_DOUBT = 5e-7  # relative to the functional's terms: what this quadrature can be sure of
_MOST_DOUBT = 3e-5  # beyond this it could not see a change of 1e-4
_CLEAR = 10  # a miss of so many doubts is one even if the doubt is large
_LEAST_SIZE = 1e-3
_COARSE_ORDER, _FINE_ORDER = 5, 7  # of the panels of a continuous mark
_FRESH_SHARE, _FRESH_TOLERANCES = 0.3, (1e-8, 1e-4)  # of the claimed error, for the fresh solution
_ROUNDING = 1e-11
_DISCRETE_PHASES = ("annealed", "RS", "one-step", "multi-step")
_ROUGH, _LEAST_PHI, _LEAST_RATIO_PHI, _NEARLY_FROZEN = 1e-3, 1e-3, 1e-9, 1e-9


@dataclass(frozen=True)
class VerificationQuestion:
    record: Record

    def solve(self) -> Verification:
        command = command_in(self.record)
        options = command.read(options_in(self.record, command))
        if isinstance(question := command.ask(**options), Verifiable):
            if not has_path(self.record) and (options.get("teacher") or options.get("alphabet")):
                raise InputError("with a teacher or an alphabet, only a result that has a path can be checked", "path")
            return _Checker(self.record, command, options, question).result()
        from capcalc.checks.reproof import ProofQuestion, reproved  # only a certificate pays for importing flint

        assert isinstance(question, ProofQuestion)
        return reproved(self.record, command, question)


def _functional(model: Model, path: Steps, order: int) -> Functional:
    combination, is_cold, correlation = model.combination, model.temperature.pick(False, True), model.prior.correlation
    freedom = path.seen_through(correlation, is_cold).freedom
    sources, alpha = (
        sources_of(model.channel, freedom, order),
        None if isinstance(combination, Ratio) else combination.load,
    )
    # A rough pass finds the size of Φ, against which the real one measures its errors.
    scale = math.exp((REACH**2 - sources[0][1].reach ** 2) / 2) / (freedom if is_cold else 1)
    likeliest = sorted(sources, key=lambda each: -each[0])[:: len(sources) // 8 + 1]
    rough = Functional("spherical", likeliest, 1, is_cold, scale, accuracy=_ROUGH, correlation=correlation)
    phi = rough.channel(path._replace(tail=path.tail or _NEARLY_FROZEN))[0] / sum(each[0] for each in likeliest)
    scale = abs(phi) + scale * (_LEAST_PHI if alpha else _LEAST_RATIO_PHI)
    return Functional(
        model.prior.name,
        sources,
        alpha,
        is_cold,
        scale,
        combination.offset,
        combination.field**2,
        exact_tails=True,
        correlation=correlation,
        site_at=model.prior.site_at,
    )


class _PathCheck:
    """The second quadrature's reading of a model on one path, and how sure it is."""

    def __init__(self, model: Model, path: OverlapPath, claimed: float | None) -> None:
        if model.prior.name not in COSTS:
            raise ComputationError(f"there is no second quadrature for {model.prior.name} spins")
        start = model.channel.marks(model.channel.first_rule)[0].start.time
        if min(path.q, default=1) < start - _ROUNDING:
            raise InputError("the path's q must not lie below r²", "path")
        self._model, self._path = model, Steps.of(path, start)
        self._is_averaged = bool(model.channel.first_rule)
        self._functional = functional = _functional(model, self._path, _FINE_ORDER)
        self.reading, earlier = functional.read(self._path), self._coarser.read(self._path)
        self.doubt = self._doubt(earlier)
        if claimed is not None and self.doubt < abs(claimed - self.reading.value) < _CLEAR**2 * self.doubt:
            # Two meshes can share an error by chance, so a near miss is judged on a third.
            self.reading, earlier = replace(functional, accuracy=functional.accuracy / 6).read(self._path), self.reading
            self.doubt = max(self._doubt(earlier), self.doubt * self._is_averaged)
        self.is_sure = self.doubt < _MOST_DOUBT * self._size

    @property
    def _size(self) -> float:
        return max(self.reading.size, _LEAST_SIZE * (not self._functional.cold))

    def _doubt(self, earlier: Reading) -> float:
        return abs(self.reading.value - earlier.value) + _LEAST_DOUBT * self._size

    @cached_property
    def _coarser(self) -> Functional:
        return (
            _functional(self._model, self._path, _COARSE_ORDER) if self._is_averaged else self._functional
        ).coarser()

    def verdict(self, miss: float) -> str:
        """On a claim that is this far from what was read."""
        if miss > self.doubt * (1 if self.is_sure else _CLEAR):
            return FAIL
        return PASS if self.is_sure else NOT_CHECKED

    def gain(self, least: float) -> float:
        return first_order_gain(self._coarser, self._path, least)


class _Checker:
    """Values are in the units of the minimised functional: a result's own are shift + sign × value."""

    def __init__(self, record: Record, command: Command, options: dict[str, Any], question: Verifiable) -> None:
        self.record, self.command, self.options = record, command, options
        self.statement = question.statement(record)
        self.model, self.most_steps = (
            self.statement.model,
            None if self.options["rsb"] == "full" else self.options["rsb"],
        )
        self.name = self.command.result.headlines()[0]
        self.headline, self.bound = map(self._claimed, (self.name, self.statement.bound))
        self.faults: list[str] = []
        self.unchecked: list[str] = []

    def _claimed(self, name: str) -> float | None:
        if self.record.get(name) is None:
            return None
        return self.statement.sign * (number(self.record[name], name, infinite=True) - self.statement.shift)

    def _shown(self, value: float | None) -> float:
        return math.nan if value is None else self.statement.shift + self.statement.sign * value

    @cached_property
    def error(self) -> float:
        """That which the record claims, as far as its tolerance and status allow it."""
        tol, size = self.options["tol"], abs(np.nan_to_num(self._shown(self.headline), posinf=0, neginf=0))
        allowed = max(tol * size, 0 if self.command.result.styles()[self.name].is_relative else ABSOLUTE_SHARE * tol)
        if self.record.get("error") is None:
            return allowed
        claimed = number(self.record["error"], "error", infinite=True)
        if claimed < 0 or (
            self.record.get("status", "ok") == "ok"
            and self.headline is not None
            and claimed > allowed * (1 + _ROUNDING)
        ):
            self.faults.append(f"the status is ok, but the error {claimed:.1e} is not between 0 and the tolerance")
            return allowed
        return claimed

    def _fresh(self) -> Result | None:
        """The same question solved again, more exactly than the record claims to be."""
        size = abs(self._shown(self.headline)) if self.headline is not None and math.isfinite(self.headline) else 0
        tol = float(np.clip(_FRESH_SHARE * self.error / size, *_FRESH_TOLERANCES)) if size else self.options["tol"]
        options = {name: value for name, value in self.options.items() if name != "method"}
        try:
            found: Result = self.command.answer(options | {"tol": min(tol, self.options["tol"])})
        except ResultError as missed:  # it is still right within its own error
            return missed.result
        except ComputationError:
            return None
        return found

    def _judged(self, verdict: str, name: str, fault: str) -> str:
        self.faults += [fault] * (verdict == FAIL)
        self.unchecked += [name] * (verdict == NOT_CHECKED)
        return verdict

    def _path_fields(self, model: Model, path: OverlapPath, bound: float | None, slack: float | None) -> dict[str, Any]:
        """`slack` is the gain that the record admits; None if it does not claim to be optimal."""
        fields = {"value_check": NOT_CHECKED, "first_order_check": NOT_CHECKED, "steps": path.steps}
        try:
            check = _PathCheck(model, path, bound)
            value, doubt = check.reading.value, check.doubt
            fault = f"the path gives {self._shown(value):.9g}, not the claimed {self._shown(bound):.9g}"
            verdict = NOT_CLAIMED if bound is None else check.verdict(abs(bound - value))
            if check.reading.slack > doubt and check.is_sure:
                verdict, fault = FAIL, "the fields a do not give the overlaps q, so the path's value is no bound"
            fields |= {
                "value_at_path": value,
                "error": doubt,
                "value_check": self._judged(verdict, "the path's value", fault),
            }
            allowed = (
                4 * doubt
                + (slack or 0)
                + 2 * max(value - (value if self.headline is None or model is not self.model else self.headline), 0)
            )
            gain = check.gain(allowed / 4)
            verdict = NOT_CLAIMED if slack is None else check.verdict(gain - allowed + doubt)
            fault = f"another level lowers the functional by {gain:.1e}, so the path is not optimal"
            return fields | {
                "first_order_gain": gain,
                "first_order_check": self._judged(verdict, "the first-order condition", fault),
            }
        except ComputationError as error:
            self.unchecked.append(f"the path ({error})")
            return fields

    def _with_path(self) -> tuple[dict[str, Any], list[str]]:
        """The fields of the result, and the faults in the record's description of its path."""
        is_hard = self.model.channel.marks(self.model.channel.first_rule)[0].potential.hard
        path = path_in(self.record, self.model, is_hard)
        # A result that calls itself only the best of so many steps does not claim to be optimal.
        is_optimal = self.most_steps is None or self.record.get("phase") in _DISCRETE_PHASES
        fields = self._path_fields(self.model, path, self.bound, 2 * self.error if is_optimal else None)
        return fields, path_faults(self.record, path, self.most_steps)

    def _without_path(self) -> tuple[dict[str, Any], list[str]]:
        """An entropy of −∞ and a satisfiable ground state rest on a capacity, so that one's path is checked."""
        if self.headline is None or not (
            math.isinf(self.headline)
            or self.model.temperature.pick(False, not isinstance(self.model.combination, Ratio))
        ):
            raise InputError(
                "the record has no path: save it with --format json or jsonl, and without --columns or --show", "path"
            )
        faults = [f"with no path, {self.statement.bound} must be the headline"] * (
            self.bound not in (None, self.headline)
        )
        if not isinstance(self.model.channel, SetChannel):
            return {"value_check": NOT_CLAIMED, "first_order_check": NOT_CLAIMED}, faults
        ratio = Constraint(self.model.prior, self.model.channel.closed).ratio()
        found = climb(Objective(ratio), Goal())
        fields = self._path_fields(
            ratio, found.best.public_path, found.bound, 2 * (found.bound - found.value + found.error)
        )
        return {name: fields[name] for name in ("value_check", "first_order_check")}, faults

    def _headline_faults(self, fresh: Result | None, at_path: float, doubt: float) -> list[str]:
        """The headline may lie below the path's value only by an extrapolation that a fresh solution confirms."""
        headline, slack = self.headline, SLACK * self.error
        if headline is None:
            return []
        is_extrapolated = self.most_steps is None or self.options.get("method") == "bisect"
        if headline > at_path + doubt + slack or (headline < at_path - doubt - slack and not is_extrapolated):
            claimed, found = self._shown(headline), self._shown(at_path)
            return [f"the headline {claimed:.9g} does not follow from the path's value {found:.9g}"]
        if fresh is None or (not is_extrapolated and "version" not in self.record and math.isfinite(at_path)):
            return []
        claimed = self._shown(headline)
        # A path that the second quadrature confirms to be lower than ours is no fault of the record's.
        is_better = (
            self.statement.sign * (fresh.value - self._shown(at_path)) > doubt + fresh.error
            and headline > at_path - doubt - slack
        )
        if (
            claimed == fresh.value
            or is_better
            or abs(claimed - fresh.value) <= slack + SLACK * fresh.error + _ROUNDING * abs(claimed) < math.inf
        ):
            return []
        return [f"the headline is {claimed:.9g}, but solving again gives {fresh.value:.9g}"]

    def _load_faults(self) -> list[str]:
        constraint = self.statement.constraint
        if constraint is None and isinstance(self.model.channel, SetChannel):
            constraint = Constraint(self.model.prior, self.model.channel.closed)
        if self.record.get("alpha_fraction") is None or constraint is None:
            return []
        tol, fraction = self.options["tol"], number(self.record["alpha_fraction"], "alpha_fraction")
        capacity = capacity_alone(constraint, tol)[0]
        share = self.model.combination.load / capacity
        return [f"alpha is {share:.7g} of the capacity, not {fraction:g}"] * (abs(share - fraction) > 3 * tol * share)

    def result(self) -> Verification:
        fields, faults = self._with_path() if has_path(self.record) else self._without_path()
        at_path, is_stated = (
            fields.pop("value_at_path", math.nan),
            any(self.record.get(name) is not None for name in self.command.result.styles()),
        )
        fresh = self._fresh() if is_stated else None
        faults += self._headline_faults(fresh, at_path, fields.get("error", math.nan)) + self._load_faults()
        if fresh is not None:
            found = other_claims(self.record, fresh, self.options["tol"], (self.name, self.statement.bound))
            faults, self.unchecked = faults + found.faults, self.unchecked + found.unchecked
        verdict = (
            FAIL
            if faults
            else NOT_CLAIMED
            if not is_stated
            else PASS
            if fresh
            else self._judged(NOT_CHECKED, "the other fields", "")
        )
        self.faults += faults
        return Verification(
            inputs=Frozen({"checked": self.command.name}),
            status="check-failed" if self.faults else "ok",
            message="; ".join(self.faults + [f"not checked: {', '.join(self.unchecked)}"] * bool(self.unchecked)),
            claimed=self._shown(self.bound if self.headline is None else self.headline),
            headline_check=verdict,
            value_at_path=self._shown(at_path),
            **fields,
        )
