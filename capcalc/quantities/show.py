"""The solution behind a value: its step path, its overlap law, and the law of the projections h."""

import math
from collections.abc import Callable

import numpy as np

from capcalc.basics.errors import ComputationError, InputError
from capcalc.commands.results import Shown
from capcalc.numerics.arrays import Array
from capcalc.parisi.limit.laws import laws_of
from capcalc.parisi.limit.overlaps import overlap_law
from capcalc.parisi.limit.solution import Limit, against_fewer_steps
from capcalc.parisi.objective import Iterate

_MOST_MARKS = 200
_Columns = dict[str, Array]


def shown_table(show: str, at: Iterate, limit: Callable[[], Limit]) -> Shown:
    if show != "path" and len(at.objective.marks) > _MOST_MARKS:
        raise InputError(f"{show} are shown for at most {_MOST_MARKS} values of a mark", "show")
    columns = _path(at) if show == "path" else _overlaps(limit()) if show == "overlaps" else _fields(at, limit)
    return Shown(tuple(columns), tuple(zip(*(values.tolist() for values in columns.values()), strict=True)))


def _path(at: Iterate) -> _Columns:
    path, ends = at.path, at.path.end_levels
    # At zero temperature all but a vanishing share of the weight lies at overlap 1.
    weights = np.append(path.weights, [math.inf] * ends)
    heights = np.append(weights.cumsum()[:-1], math.inf if ends else 1)
    return {
        "q": np.append(at.public_path.q, [1] * ends),
        at.objective.model.temperature.height: heights,
        "weight": weights,
    }


def _overlaps(limit: Limit) -> _Columns:
    height = limit.finest.at.objective.model.temperature.height
    return dict(zip(("q", height, "density", "atom", "law_error"), overlap_law(limit), strict=True))


def _fields(at: Iterate, limit: Callable[[], Limit]) -> _Columns:
    try:
        laws = laws_of(limit())
    except ComputationError:
        if at.objective.is_scale_free:  # at jamming no step path comes near the laws
            raise
        laws = laws_of(against_fewer_steps(at))
    columns = {"h": laws.h, "density": laws.projections[0], "cdf": laws.projections[1]}
    if laws.force is not None and laws.forces is not None:
        columns["contact_fraction"] = np.full(len(laws.h), laws.contact_fraction)
        columns |= {"force": laws.force, "force_density": laws.forces[0], "force_cdf": laws.forces[1]}
    return columns | {"law_error": laws.error}
