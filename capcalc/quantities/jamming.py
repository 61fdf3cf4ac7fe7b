"""The sphere at its capacity: contacts, the overlap gap, and the exponents."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from capcalc.basics.errors import ComputationError
from capcalc.commands.of_phases import Jamming
from capcalc.parisi.limit.jamming import contact_fraction, exponents
from capcalc.parisi.limit.overlaps import part_ends
from capcalc.parisi.limit.solution import START_GOAL, Estimate, Limit, limit_of
from capcalc.parisi.objective import Objective
from capcalc.parisi.search.ladder import climb
from capcalc.quantities.constraint import Constraint
from capcalc.quantities.question import Settings
from capcalc.quantities.show import shown_table


def _with_error(name: str, value: Any, error: Any) -> dict[str, Any]:
    return {name: float(value), f"{name}_error": float(error)}


def _overlap_fields(limit: Limit) -> dict[str, Any]:
    ends, errors = limit.estimate(part_ends)
    fields = _with_error("q_min", ends[0, 0], errors[0, 0] * (ends[0, 0] < 1))
    if len(ends) == 1:
        return fields
    low = int((ends[1:, 0] - ends[:-1, 1]).argmax())
    fields |= _with_error("gap_low", ends[low, 1], errors[low, 1])
    return fields | _with_error("gap_high", ends[low + 1, 0], errors[low + 1, 0] * (ends[low + 1, 0] < 1))


def _exponent_fields(limit: Limit) -> dict[str, Any]:
    found = exponents(limit) if limit.finest.shape.reaches_end else [Estimate(np.zeros(()), np.zeros(()))] * 2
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
        contacts, error = contact_fraction(limit)
        product = contacts * capacity.value
        if product > 1 + 2 * (product * error / contacts + capacity.error / capacity.value):  # which is an instability
            raise ComputationError("this is so close to a transition that the limit of the path cannot be resolved")
        fields = Settings("full", tol).fields(capacity, error=float(error))
        if limit.is_continuous:
            fields["phase"] = "mixed" if len(limit.estimate(part_ends).value) > 1 else "full-RSB"
        fields |= _with_error("contact_fraction", contacts, error) | _with_error(
            "capacity", capacity.value, capacity.error
        )
        fields |= _with_error("isostatic", product, product * (error / contacts + capacity.error / capacity.value))
        fields |= _overlap_fields(limit) | _exponent_fields(limit)
        fields["shown"] = shown_table(show, capacity.best, lambda: limit) if show else None
        # The theorems give the minimum, and say nothing of the path that attains it.
        return Jamming(guarantee="prediction", **fields)
