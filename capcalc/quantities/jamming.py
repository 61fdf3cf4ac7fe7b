"""The sphere at its capacity: contacts, the overlap gap, and the exponents."""

from dataclasses import dataclass
from itertools import starmap
from typing import Any

import numpy as np

from capcalc.basics.errors import ComputationError
from capcalc.commands.of_phases import Jamming
from capcalc.numerics.arrays import Array
from capcalc.parisi.error import margins
from capcalc.parisi.limit.jamming import Exponents, jammed
from capcalc.parisi.limit.overlaps import overlaps_at, part_ends
from capcalc.parisi.limit.solution import START_GOAL, Estimate, Limit, limit_of
from capcalc.parisi.objective import Objective
from capcalc.parisi.search.ladder import climb
from capcalc.quantities.constraint import Constraint
from capcalc.quantities.question import Settings
from capcalc.quantities.show import shown_table


def _with_error(name: str, value: Any, error: Any) -> dict[str, Any]:
    return {name: float(value), f"{name}_error": float(error)}


def _gaps(limit: Limit, ends: Array, errors: Array) -> list[Estimate]:
    """The two ends of each, from those of the parts."""
    inner = zip(ends.ravel()[1:-1].reshape(-1, 2), (errors * (ends < 1)).ravel()[1:-1].reshape(-1, 2), strict=True)
    narrow = (overlaps_at(limit.finest, np.array(depths)) for depths in limit.unopened_gaps)
    return [
        *starmap(Estimate, inner),
        *(Estimate(each, np.full(2, margins.UNOPENED_DOUBT * np.ptp(each))) for each in narrow),
    ]


def _overlap_fields(limit: Limit) -> dict[str, Any]:
    ends, errors = limit.estimate(part_ends)
    gaps = _gaps(limit, ends, errors)
    shift = sum(margins.UNOPENED_SHIFT * (high - low) ** 3 for low, high in limit.unopened_gaps)
    fields = _with_error("q_min", ends[0, 0], errors[0, 0] * (ends[0, 0] < 1) + shift)
    if limit.is_continuous:
        fields["phase"] = "mixed" if gaps else "full-RSB"
    if gaps:
        low, high = zip(*max(gaps, key=lambda each: float(np.ptp(each.value))), strict=True)
        fields |= _with_error("gap_low", *low) | _with_error("gap_high", *high)
    return fields


def _exponent_fields(exponents: Exponents | None) -> dict[str, Any]:
    found = exponents or [Estimate(np.zeros(()), np.zeros(()))] * 2
    named = zip(("gap_exponent", "force_exponent", "path_exponent"), found, strict=False)
    return {key: value for name, estimate in named for key, value in _with_error(name, *estimate).items()}


@dataclass(frozen=True)
class JammingQuestion:
    constraint: Constraint
    settings: Settings

    def solve(self) -> Jamming:
        tol, show = self.settings.tol, self.settings.show
        capacity = climb(Objective(self.constraint.ratio()), START_GOAL._replace(floor=0))
        limit = limit_of(capacity)
        (contacts, error), exponents = jammed(limit)
        product = contacts * capacity.value
        if product > 1 + 2 * (product * error / contacts + capacity.error / capacity.value):  # which is an instability
            raise ComputationError("this is so close to a transition that the limit of the path cannot be resolved")
        fields: dict[str, Any] = Settings("full", tol).path_fields(capacity.best) | {
            "error": float(error),
            "phase": capacity.phase,
        }
        fields |= _with_error("contact_fraction", contacts, error) | _with_error(
            "capacity", capacity.value, capacity.error
        )
        fields |= _with_error("isostatic", product, product * (error / contacts + capacity.error / capacity.value))
        fields |= _overlap_fields(limit) | _exponent_fields(exponents)
        fields["shown"] = shown_table(show, capacity.best, lambda: limit) if show else None
        # The theorems give the minimum, and say nothing of the path that attains it.
        return Jamming(guarantee="prediction", **fields)
