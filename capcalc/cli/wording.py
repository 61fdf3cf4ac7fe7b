"""What a result means, in plain words."""

from capcalc.commands import command_of
from capcalc.tables.layout import Row

PHASES = {
    "annealed": "the overlap is 0, and the first-moment bound is exact",
    "RS": "replica symmetric: one overlap, and no further level would gain anything",
    "one-step": "two overlaps, and no further level would gain anything",
    "multi-step": "a few separate overlaps, and no further level would gain anything",
    "full-RSB": "a continuum of overlaps",
    "mixed": "a continuum of overlaps, and others that stand apart from it",
    "satisfiable": "every pattern reaches its best value at once",
    "unsatisfiable": "no configuration does this",
    "RSB": "replica symmetry is broken in more steps than this path has",
}
_NUMERICAL = " The minimum over paths is numerical."
_GUARANTEES = {
    "threshold": "The formula is proved to be the sharp SAT/UNSAT threshold." + _NUMERICAL,
    "volume-threshold": "The formula is proved to be the load at which the log-volume becomes −∞, "
    "and above it there is no solution at all." + _NUMERICAL,
    "theorem": "The formula is proved for this case." + _NUMERICAL,
    "prediction": "The formula is the physicists' prediction: no theorem covers this case.",
}


def guarantee(row: Row) -> str:
    if not command_of(row["command"]).result.has_guarantee:
        return ""
    if not (kind := row.get("guarantee") or "").endswith("-bound"):
        return _GUARANTEES.get(kind, "")
    bound = "an upper bound" if kind == "upper-bound" else "a lower bound"
    if row.get("rsb") != "full" and row.get("phase") not in ("annealed", "RS", "one-step", "multi-step"):
        return f"Only {bound}: a path with more steps does better."
    return f"Proved only as {bound}, since the set holds no half-line." + _NUMERICAL
