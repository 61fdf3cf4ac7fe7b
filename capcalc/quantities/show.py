"""The solution behind a value: its overlap distribution, and the law of the projections h."""

import math

import numpy as np

from capcalc.basics.errors import InputError
from capcalc.commands.results import Shown
from capcalc.numerics.arrays import Array
from capcalc.parisi.objective import Iterate
from capcalc.parisi.projections import projection_law

_MOST_MARKS = 200


def shown_table(show: str, at: Iterate) -> Shown:
    columns = _path(at) if show == "path" else _fields(at)
    return Shown(tuple(columns), tuple(zip(*(values.tolist() for values in columns.values()), strict=True)))


def _path(at: Iterate) -> dict[str, Array]:
    path, ends = at.path, at.path.end_levels
    # At zero temperature all but a vanishing share of the weight lies at overlap 1.
    weights = np.append(path.weights, [math.inf] * ends)
    heights = np.append(weights.cumsum()[:-1], math.inf if ends else 1)
    return {
        "q": np.append(at.public_path.q, [1] * ends),
        at.objective.model.temperature.height: heights,
        "weight": weights,
    }


def _fields(at: Iterate) -> dict[str, Array]:
    if len(at.objective.marks) > _MOST_MARKS:
        raise InputError(f"the law of the projections is shown for at most {_MOST_MARKS} values of a mark", "show")
    law = projection_law(at)
    columns = {"h": law.h, "density": law.density, "cdf": law.cdf}
    if law.force is None:
        return columns
    contacts = np.full(len(law.h), law.contact_fraction)
    return columns | {
        "contact_fraction": contacts,
        "force": law.force,
        "force_density": law.force_density,
        "force_cdf": law.force_cdf,
    }
