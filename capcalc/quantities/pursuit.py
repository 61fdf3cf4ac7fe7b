"""Projection pursuit: the best mean score of one projection of Gaussian data, with or without labels."""

from capcalc.case import Case
from capcalc.potentials.expression import Expression, Formula
from capcalc.potentials.formulas import combination
from capcalc.quantities.capacity import with_load
from capcalc.quantities.ground_state import highest_total, is_bounded_and_continuous
from capcalc.quantities.report import build, command, goal_of
from capcalc.quantities.supervised import Supervised
from capcalc.results import Pursuit


@command
def pursuit(
    score: Formula,
    *,
    alpha: float,
    teacher: Formula | None = None,
    rsb: int | str = "full",
    tol: float = 1e-6,
    show: str | None = None,
) -> Pursuit:
    """lim max over unit w of (1/n) Σ score(w·X_i), with α = n/d.

    A `teacher` gives each sample a label y, from g (or g1 and g2) and a standard normal noise. Then `r` is the best
    overlap of w with the teacher: in two dimensions its length, with the components in `r1` and `r2`.
    """
    case = with_load(Case("pursuit", locals()))
    goal = goal_of(case, 1 / case.alpha)
    if case.teacher is None:
        reward = combination([(1.0, Expression(case.score, "score", ["x"]))], cold=True)
        found, proved = highest_total("spherical", reward, case.alpha, goal), is_bounded_and_continuous(reward)
        overlaps = dict[str, object]()
    else:
        search = Supervised(case, goal)
        (found, overlaps), proved = search.highest_total(), search.is_proved()
    fields = found.fields(proved, "upper-bound") | overlaps
    return build(
        Pursuit, case, found.solution, maximum=found.value / case.alpha, error=found.error / case.alpha, **fields
    )
