"""Finite-size capacities by exact methods: how many of a stream of random constraints can be met at once."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.optimize import nnls

from capcalc.arrays import Array
from capcalc.case import Case
from capcalc.constraints.closed_set import ClosedSet
from capcalc.constraints.named import SetLike
from capcalc.errors import InputError
from capcalc.quantities.capacity import annealed_capacity, capacity_alone
from capcalc.quantities.report import build, command
from capcalc.results import Simulation

MOST_ISING_SPINS = 30
_BIT_SPINS, _ROW_SPINS = 10, 15  # the spins that index the bits of a row, and the rows of a block
_MOST_WORK = 4e11  # in machine words: some ten minutes
_TIE = 1e-9  # sums of signs can lie exactly on a wall, and the set is closed


@command
def simulate(
    spins: str,
    set: SetLike = "halfspace",
    *,
    N: int,
    margin: float | None = None,
    kappa: float | None = None,
    K: float | None = None,
    delta: float | None = None,
    samples: int = 100,
    seed: int = 0,
    patterns: str = "gaussian",
) -> Simulation:
    """The mean over instances of M/N, where M is the longest run of constraints, from the first, that has a solution.

    `error` is its standard error, `deviation` the spread between instances, and `limit` the capacity as N → ∞.
    """
    case = Case("simulate", locals())
    solve = _ising_solver(case) if case.spins == "ising" else _spherical_solver(case)
    loads = np.empty(case.samples)
    for sample in range(case.samples):
        random = np.random.default_rng([case.seed, case.N, sample])
        loads[sample] = solve(_stream(random, case.N, case.patterns)) / case.N
    deviation = float(loads.std(ddof=1))
    return build(
        Simulation,
        case,
        capacity=float(loads.mean()),
        error=deviation / math.sqrt(case.samples),
        deviation=deviation,
        limit=capacity_alone(case.spins, case.closed, 1e-6),
    )


def _stream(random: np.random.Generator, size: int, law: str) -> Callable[[int], Array]:
    """The pattern of each index, drawn when it is first asked for."""
    drawn: list[Array] = []

    def pattern(index: int) -> Array:
        while len(drawn) <= index:
            drawn.append(random.standard_normal(size) if law == "gaussian" else random.choice([-1.0, 1.0], size))
        return drawn[index]

    return pattern


def _require_feasible_work(work: float) -> None:
    if work > _MOST_WORK:
        raise InputError(
            f"this needs {work / _MOST_WORK:.2g} times the work allowed for one row: use fewer samples or spins"
        )


def _ising_solver(case: Case) -> Callable[[Callable[[int], Array]], int]:
    size, closed = case.N, case.closed
    if size > MOST_ISING_SPINS:
        raise InputError(
            f"enumeration is exact only because it visits all 2^N states: N must be at most {MOST_ISING_SPINS}", "N"
        )
    ends = np.array(closed.intervals)
    expected = annealed_capacity(closed) * size
    if case.patterns == "sign":  # a projection then lies on a lattice, which may miss the gaps
        lattice = np.arange(-size, size + 1, 2)[:, None] / math.sqrt(size)
        outside = ~((ends[:, 0] - _TIE <= lattice) & (lattice <= ends[:, 1] + _TIE)).any(axis=1)
        miss = sum(math.comb(size, count) for count in outside.nonzero()[0]) / 2**size
        if not miss:
            raise InputError(
                f"with N = {size}, random signs never fall outside the set: use another N, or Gaussian patterns",
                "N",
            )
        expected = size * math.log(2) / -math.log1p(-min(miss, 0.5))
    _require_feasible_work(case.samples * (expected + 1) * np.isfinite(ends).sum() * (2**size / 64 + 3e4))
    return lambda pattern: longest_ising_run(pattern, size, closed)


@cache
def _all_signs(count: int) -> Array:
    return 1.0 - 2 * ((np.arange(2**count)[:, None] >> np.arange(count)) & 1)


def longest_ising_run(pattern: Callable[[int], Array], size: int, closed: ClosedSet) -> int:
    """Enumerate all 2^N states, a bit each. Those whose projection is below a wall are a prefix in sorted order."""
    low = min(size, _BIT_SPINS)
    middle = min(size - low, _ROW_SPINS)
    walls = (np.array(closed.intervals) * math.sqrt(size) + [-_TIE, _TIE]).ravel()
    bits = np.packbits(np.eye(max(2**low, 64), dtype=bool)[: 2**low], axis=1).view(np.uint64)
    longest = 0
    for fixed in _all_signs(size - low - middle):
        rows = _all_signs(middle)
        alive, met = np.tile(np.bitwise_or.reduce(bits), (len(rows), 1)), -1
        while len(rows):
            met += 1
            weights = pattern(met)
            sums = _all_signs(low) @ weights[:low]
            order = sums.argsort()
            prefixes = np.bitwise_xor.accumulate(np.vstack((0 * bits[:1], bits[order])))
            offsets = rows @ weights[low : low + middle] + fixed @ weights[low + middle :]
            reach = np.abs(weights).sum() + 1
            # A state is in the set when it lies below an odd number of the walls, counting +∞ as one.
            inside = np.tile(prefixes[-1] * np.uint64((walls > reach).sum() % 2), (len(rows), 1))
            for wall in walls[np.abs(walls) <= reach]:
                inside ^= prefixes.take(sums[order].searchsorted(wall - offsets), axis=0)
            alive &= inside
            if not (left := alive.any(axis=1)).all():
                rows, alive = rows[left], alive[left]
        longest = max(longest, met)
    return longest


def _spherical_solver(case: Case) -> Callable[[Callable[[int], Array]], int]:
    lower, upper = case.closed.intervals[0]
    margin = lower if math.isinf(upper) else -upper
    if not case.closed.is_half_space or margin < 0:
        raise InputError(
            "on the sphere only a half-space of margin ≥ 0 is a convex problem, and no other has an exact method"
        )
    if case.patterns != "gaussian":
        raise InputError(
            "random signs can be linearly dependent, which leaves margin 0 undecided: use Gaussian patterns", "patterns"
        )
    _require_feasible_work(case.samples * (20 * case.N**3 + 1e6))
    return lambda pattern: longest_spherical_run(pattern, case.N, margin)


def longest_spherical_run(pattern: Callable[[int], Array], size: int, margin: float) -> int:
    def is_satisfiable(count: int) -> bool:
        # The best margin is the distance d from 0 to the patterns' convex hull; this residual is d/√(1 + d²).
        system = np.array([np.append(pattern(index), 1) for index in range(count)]).T
        residual = nnls(system, np.append(np.zeros(size), 1), maxiter=100 * count)[1]
        return bool(residual / math.sqrt(1 - residual**2) > max(margin, _TIE))

    met, failed = 0, max(round(2.5 * size / (1 + margin) ** 2), 1)
    while is_satisfiable(failed):
        met, failed = failed, 2 * failed
    while failed - met > 1:
        middle = (met + failed) // 2
        met, failed = (middle, failed) if is_satisfiable(middle) else (met, middle)
    return met
