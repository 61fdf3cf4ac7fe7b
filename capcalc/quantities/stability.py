"""The load at which a path of a given number of steps stops being optimal."""

from functools import cache

from scipy.optimize import brentq

from capcalc.commands import Case
from capcalc.constraints.named import SetLike
from capcalc.errors import InputError
from capcalc.parisi.first_order import Scan, first_order_test
from capcalc.parisi.ladder import Goal, Solution, climb
from capcalc.parisi.problem import Problem, single
from capcalc.potentials.penalties import SetPotential
from capcalc.quantities.capacity import ratio_problem
from capcalc.quantities.report import build, command
from capcalc.results import Stability

_FRACTIONS = (0.03, 0.15, 0.3, 0.45, 0.6, 0.75, 0.9, 0.98, 0.999, 1 - 1e-5)
_BEYOND = (0.004, 0.01, 0.03, 0.1)  # how far past the last line a further step is looked for


@command
def stability(
    spins: str, set: SetLike = "halfspace", *, margin: float | None = None, kappa: float | None = None,
    K: float | None = None, delta: float | None = None, rsb: int = 0, tol: float = 1e-6,
) -> Stability:
    """The least load at which the best path of at most `rsb` steps fails the first-order test.

    `transition` says whether a level splits (continuous) or a new one appears at a distance (discontinuous).
    If the path stays optimal up to the capacity, it is "none" and `alpha_unstable` is NaN.
    """
    case = Case("stability", locals())
    if case.most_steps is None:
        raise InputError("stability tests a finite number of steps: give rsb 0 for RS, 1 for one step, and so on", "rsb")
    capacity = climb(ratio_problem(case.spins, case.closed), Goal(tolerance=max(case.tol / 2, 1e-8), name_phase=False))
    lines = _Lines(case, capacity.value - capacity.error)
    alpha, steps = lines.first_failure(0, 0.0), 0
    while alpha is not None and steps < case.most_steps:
        further = lines.first_failure(steps + 1, alpha)
        if further == alpha:
            break
        alpha, steps = further, steps + 1
    proof = "theorem" if case.closed.is_tail_accessible else "prediction"
    if alpha is None:
        return build(Stability, case, transition="none", capacity=capacity.value, guarantee=proof, message="optimal up to the capacity")
    width = lines.width * alpha
    solution, scan = lines.test(steps, alpha - width)
    # The violation's own noise moves the root too, by as much as the two sides of it reveal.
    settled = scan.violation < 0 < lines.test(steps, alpha + width)[1].violation
    return build(
        Stability, case, solution, alpha_unstable=alpha, error=width if settled else 1e3 * width, capacity=capacity.value,
        transition="continuous" if scan.local_violation > -1e3 * lines.width else "discontinuous", guarantee=proof,
    )


class _Lines:
    def __init__(self, case: Case, capacity: float) -> None:
        self.case, self.capacity = case, capacity
        self.width = min(0.3 * case.tol, 1e-7)
        self.marks = single(SetPotential(case.closed))
        self.test = cache(self._test)

    def _test(self, steps: int, alpha: float) -> tuple[Solution, Scan]:
        goal = Goal(steps, 1e-9, floor=1e-12)
        solution = climb(Problem(self.case.spins, self.marks, alpha), goal)
        return solution, first_order_test(solution.best, exact=True)

    def first_failure(self, steps: int, after: float) -> float | None:
        """The least load at which this many steps fail, given that one step fewer holds up to `after`."""
        loads = [fraction * self.capacity for fraction in _FRACTIONS]
        # The Ising entropy is regular at the capacity, so the capacity itself can be tested.
        loads.append(self.capacity * (1 if self.case.spins == "ising" else 1 - 1e-7))
        room = min(after, self.capacity - after)
        loads = sorted({*(load for load in loads if load > after + _BEYOND[-1] * room), *(after + each * room for each in _BEYOND if after)})
        passed = None if after else 1e-3 * loads[0]
        for alpha in loads:
            solution, scan = self.test(steps, alpha)
            if passed is None and solution.best.path.steps < steps:
                continue  # the new step is still too slight to resolve
            if scan.violation < 0:
                passed = alpha
            elif passed is None:
                return after
            else:
                return float(brentq(lambda load: self.test(steps, load)[1].violation, passed, alpha, xtol=1e-300, rtol=0.1 * self.width))
        return after if passed is None else None
