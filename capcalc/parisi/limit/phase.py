"""The name of the phase. A continuum that looks whole on a few steps can have a gap in the limit."""

from capcalc.basics.errors import ComputationError
from capcalc.parisi.search import steering
from capcalc.parisi.search.first_order import Scan
from capcalc.parisi.search.goal import Solution

BROKEN = "RSB"
_FEWEST_LEVELS = 3  # that can show a gap
_FEWEST_TO_JUDGE = 8  # fewer levels than the tolerance needs can be lopsided only because they are few


def _is_lopsided(scan: Scan) -> bool:
    """The levels of an even continuum have equal replicons. Where the density dips toward 0, theirs dip too."""
    replicon = scan.at.replicon
    ratios = replicon[:-1] / replicon[1:]
    return bool((ratios[:1] < steering.LOW_FIRST_LEVEL).any() or (ratios[1:] > steering.LOW_LATER_LEVEL).any())


def phase_of(solution: Solution) -> str:
    scan = solution.named_on
    if scan is None:
        return solution.phase
    is_short = solution.phase == "full-RSB" and not solution.optimal and len(scan.at.path.weights) < _FEWEST_LEVELS
    if solution.phase == "unresolved" or is_short:
        return BROKEN
    if solution.phase != "full-RSB" or not _is_lopsided(scan):
        return solution.phase
    if not solution.optimal and len(scan.at.path.weights) < _FEWEST_TO_JUDGE:
        return BROKEN
    if scan.at.replicon[0] < steering.SURELY_GAPPED * scan.at.replicon[1]:
        return "mixed"
    from capcalc.parisi.limit.solution import has_gap  # few cases need the path's own equations

    try:
        return "mixed" if has_gap(scan) else solution.phase
    except ComputationError:
        return BROKEN
