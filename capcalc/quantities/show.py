"""The solution behind a value: its overlap distribution, and the law of the projections h."""

import math

import numpy as np

from capcalc.arrays import Array
from capcalc.errors import InputError
from capcalc.parisi.problem import Iterate
from capcalc.parisi.projections import projection_law
from capcalc.results import Shown


def shown_table(show: str, at: Iterate) -> Shown:
    columns = _path(at) if show == "path" else _fields(at)
    return Shown(tuple(columns), tuple(zip(*(values.tolist() for values in columns.values()), strict=True)))


def _path(at: Iterate) -> dict[str, Array]:
    path = at.path
    overlaps, heights = np.minimum(at.problem.start_time + path.times, 1), path.weights.cumsum()
    if path.cold:  # at zero temperature all but a vanishing share of the weight lies at overlap 1
        return {
            "q": np.append(overlaps, 1),
            "mu": np.append(heights, math.inf),
            "weight": np.append(path.weights, math.inf),
        }
    return {"q": overlaps, "gamma": np.append(heights[:-1], 1), "weight": path.weights}


def _fields(at: Iterate) -> dict[str, Array]:
    if len(at.problem.marks) > 40:
        raise InputError("the law of the projections is shown for at most 40 values of a mark", "show")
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
