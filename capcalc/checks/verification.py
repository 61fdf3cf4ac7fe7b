"""`verify`: three independent checks of a saved or hand-written result."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from capcalc.basics.errors import InputError
from capcalc.checks.claims import Claim, functional_of, read_claim, read_path, reward_of
from capcalc.checks.functional import first_order_gain
from capcalc.commands import COMMANDS
from capcalc.quantities.report import command
from capcalc.results import Frozen, Verification

PASS, FAIL, NOT_CLAIMED = "pass", "fail", "not-claimed"
_LEAST_DOUBT = 5e-7  # relative to the functional's terms: what this quadrature can be sure of
_MOST_DOUBT = 3e-5  # beyond this it could not see a change of 1e-4
_LONGEST_EXTRAPOLATION = 80  # in units of the claimed error; the ladder's own estimate allows no more


@command
def verify_record(record: Mapping[str, Any], source: int, checked: Any) -> Verification:
    claim = read_claim(record)
    has_path = record.get("path") is not None or "q" in record
    fields, faults = _check_path(record, claim) if has_path else _check_without_path(record, claim)
    inputs = Frozen({"source": source, "checked": claim.case.command.name})
    fields = {name: float(value) if isinstance(value, float) else value for name, value in fields.items()}
    return Verification(
        command="verify", inputs=inputs, status="check-failed" if faults else "ok", message="; ".join(faults), **fields
    )


def _check_path(record: Mapping[str, Any], claim: Claim) -> tuple[dict[str, Any], list[str]]:
    path, case = read_path(record, claim), claim.case
    functional = functional_of(claim, path)
    rough = (functional_of(claim, path, 0) if case.inputs.get("mark") else functional).coarser()
    reading, earlier = functional.read(path), rough.read(path)
    size = max(reading.size, 1e-3 * (not claim.is_cold))
    doubt = abs(reading.value - earlier.value) + _LEAST_DOUBT * size
    if claim.bound is not None and doubt < abs(claim.bound - reading.value) < 10 * doubt:
        # Two meshes can share an error by chance, so a near miss is judged on a third.
        reading, earlier = replace(functional, accuracy=functional.accuracy / 6).read(path), reading
        doubt = abs(reading.value - earlier.value) + _LEAST_DOUBT * size
    faults = []
    if not doubt < _MOST_DOUBT * size:
        faults.append(f"the independent quadrature is sure only to {doubt:.1e}, too little to confirm the result")

    def outcome(claimed: float | None, holds: bool, fault: str) -> str:
        faults.extend([fault] * (claimed is not None and not holds))
        return NOT_CLAIMED if claimed is None else PASS if holds else FAIL

    def shown(value: float | None) -> float:
        return math.nan if value is None else claim.shift + claim.sign * value

    value_check = outcome(
        claim.bound,
        abs((claim.bound or 0) - reading.value) <= doubt,
        f"the path gives {shown(reading.value):.9g}, not the claimed {shown(claim.bound):.9g}",
    )
    if reading.slack > doubt:
        value_check = outcome(0, False, "the fields a do not give the overlaps q, so the path's value is no bound")
    # The headline may lie below the path's value, but only by an extrapolation that its error can vouch for.
    drop = reading.value - (reading.value if claim.headline is None else claim.headline)
    error = (
        min(claim.error, max(case.tol * abs(shown(reading.value)), case.tol / 1000))
        if record.get("status", "ok") == "ok"
        else claim.error
    )
    is_extrapolated = case.most_steps is None or record.get("method") == "bisect"
    headline_check = outcome(
        claim.headline,
        -doubt - error <= drop <= doubt + error * (_LONGEST_EXTRAPOLATION if is_extrapolated else 1),
        f"the headline {shown(claim.headline):.9g} does not follow from the path's value {shown(reading.value):.9g}",
    )
    # A result that calls itself only the best of so many steps does not claim to be optimal.
    claims_optimum = case.most_steps is None or record.get("phase") in ("annealed", "RS", "one-step", "multi-step")
    allowed = 2 * max(drop, 0) * (headline_check != FAIL) + 2 * error + 4 * doubt
    gain = first_order_gain(rough, path, allowed / 4)
    first_order_check = outcome(
        0 if claims_optimum else None,
        gain <= allowed,
        f"another level lowers the functional by {gain:.1e}, so the path is not optimal",
    )
    return {
        "value_at_path": shown(reading.value), "error": doubt, "steps": len(path.heights), "first_order_gain": gain,
        "claimed": shown(claim.bound if claim.headline is None else claim.headline),
        "value_check": value_check, "headline_check": headline_check, "first_order_check": first_order_check,
    }, faults  # fmt: skip


def _check_without_path(record: Mapping[str, Any], claim: Claim) -> tuple[dict[str, Any], list[str]]:
    """An entropy of −∞ and a satisfiable ground state rest on a capacity, so that is solved for and checked."""
    case, name = claim.case, claim.case.command.name
    if claim.headline is None or not (name == "ground-state" or (name == "entropy" and claim.headline == -math.inf)):
        raise InputError(
            "the record has no path: save it with --format json or jsonl, and without --columns or --show", "path"
        )
    faults, fields = (
        [],
        dict[str, Any](
            claimed=claim.shift + claim.sign * claim.headline, value_check=NOT_CLAIMED, first_order_check=NOT_CLAIMED
        ),
    )
    if name == "ground-state":
        reward, potential = reward_of(claim, {})
        top = 0.0 if case.has_set else float(reward(np.append(np.linspace(-40, 40, 400_001), potential.joints)).max())
        if abs(claim.headline - case.alpha * top) > 1e-7 * (1 + abs(claim.headline)):
            faults.append("with no path, the energy must be alpha times the least loss")
    if case.has_set:
        options = {key: case.inputs[key] for key in ("set", "margin", "K", "delta", "rsb")}
        capacity = COMMANDS[case.spins].function(**options)
        checks, found = _check_path(capacity.to_dict(), read_claim(capacity.to_dict()))
        fields |= {key: checks[key] for key in ("value_check", "first_order_check")}
        faults += found
        if (case.alpha - capacity.capacity) * (1 if name == "ground-state" else -1) > 2 * capacity.error:
            faults.append(f"alpha is on the wrong side of the capacity {capacity.capacity:.7g}")
    return fields | {"headline_check": FAIL if faults else PASS}, faults
