"""What a result means, in plain words."""

from capcalc.tables.layout import Row

_MEANINGS = {
    "ising": "patterns per spin: above this load, no ±1 configuration meets all the constraints.",
    "spherical": "patterns per spin: above this load, the solutions have no exponential share of the sphere.",
    "entropy": "is (1/N) log of the number of solutions (on the sphere, of their share of it).",
    "phi": "is the channel term Φ on the given path.",
    "harden": "is the free energy, or the least ratio, with the constraints softened to −β × distance.",
    "stability": "is the least load at which this many steps of symmetry breaking stop being optimal.",
    "free-energy": "is the limit of (1/N) log Z.",
    "bipartite": "is the limit of (1/N) log (Z / 2^(N+M)).",
    "ground-state": "is the least total loss, per spin.",
    "pursuit": "is the best mean score of a projection.",
    "rate": "is the cost per pattern, in log-probability, of this mean.",
    "simulate": "patterns per spin could be met on average at this size. The error is one standard error.",
    "verify": "is the functional at the saved path, found by an independent quadrature.",
}
PHASES = {
    "annealed": "the overlap is 0, and the first-moment bound is exact",
    "RS": "replica symmetric: one overlap, and no further level would gain anything",
    "one-step": "two overlaps, and no further level would gain anything",
    "multi-step": "a few separate overlaps, and no further level would gain anything",
    "full-RSB": "a continuum of overlaps",
    "mixed": "a continuum of overlaps, and others that stand apart from it",
    "satisfiable": "every pattern reaches its best value at once",
    "unsatisfiable": "no configuration does this",
    "unresolved": "this path fails the first-order test, and what follows it was not resolved",
}
_NUMERICAL = " The minimum over paths is numerical."
_GUARANTEES = {
    "threshold": "The formula is proved to be the sharp SAT/UNSAT threshold." + _NUMERICAL,
    "volume-threshold": "The formula is proved to be the load at which the log-volume becomes −∞. "
    "Solutions may exist beyond it." + _NUMERICAL,
    "theorem": "The formula is proved for this case." + _NUMERICAL,
    "prediction": "The formula is the physicists' prediction: no theorem covers this case.",
    "lower-bound": "Only a lower bound: a path with more steps does better.",
}


def meaning(command: str, headline: str) -> str:
    return _MEANINGS["free-energy" if (command, headline) == ("rate", "free_energy") else command]


def guarantee(row: Row) -> str:
    if row["command"] == "phi":
        return ""
    if row.get("guarantee") != "upper-bound":
        return _GUARANTEES.get(row.get("guarantee") or "", "")
    if row.get("rsb") != "full" and row.get("phase") not in ("annealed", "RS", "one-step", "multi-step"):
        return "Only an upper bound: a path with more steps does better."
    return "Proved only as an upper bound, since the set holds no half-line." + _NUMERICAL
