"""Finite-size capacities by exact methods: how many of a stream of random constraints can be met at once."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from capcalc.basics.errors import InputError
from capcalc.commands.of_sets import Simulation
from capcalc.constraints.closed_set import ClosedSet
from capcalc.numerics.arrays import Array
from capcalc.potentials.penalties import log_probability
from capcalc.quantities.constraint import Solvable, capacity_alone
from capcalc.quantities.discrete import Alphabet

MOST_ISING_SPINS = 30
_BIT_SPINS, _ROW_SPINS = 10, 15  # the spins that index the bits of a row, and the rows of a block
_WORD_SPINS = 6
_FEW_STATES, _AHEAD = 2000, 12  # so many are quicker in a list than as bits, and so many patterns are tried at once
_MOST_WORK = 4e11  # in machine words: some ten minutes
_TIE = 1e-9  # sums of signs can lie exactly on a wall, and the set is closed
_LIMIT_TOLERANCE = 1e-6
_CALL_WORK, _SOLVER_WORK, _FIRST_GUESS = 3e4, 1e6, 2.5
_BLOCK_STATES, _STATE_WORK, _MOST_LOG_STATES = 2**16, 30, 100
Patterns = Callable[[int], Array]


@dataclass(frozen=True)
class SimulationQuestion:
    constraint: Solvable
    N: int
    samples: int
    seed: int
    patterns: str

    def solve(self) -> Simulation:
        if self.constraint.spins not in _SOLVERS:
            raise InputError(f"there is no exact method for {self.constraint.spins} spins", "spins")
        longest_run = _SOLVERS[self.constraint.spins](self)
        streams = (
            _stream(np.random.default_rng([self.seed, self.N, sample]), self.N, self.patterns)
            for sample in range(self.samples)
        )
        loads = np.array([longest_run(stream) / self.N for stream in streams])
        deviation = float(loads.std(ddof=1))
        return Simulation(
            capacity=float(loads.mean()),
            error=deviation / math.sqrt(self.samples),
            deviation=deviation,
            limit=capacity_alone(self.constraint, _LIMIT_TOLERANCE)[0],
        )


def _stream(random: np.random.Generator, size: int, law: str) -> Patterns:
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


def _ising_solver(case: SimulationQuestion) -> Callable[[Patterns], int]:
    size, closed = case.N, case.constraint.closed
    if size > MOST_ISING_SPINS:
        raise InputError(
            f"enumeration is exact only because it visits all 2^N states: N must be at most {MOST_ISING_SPINS}", "N"
        )
    ends = np.array(closed.intervals)
    expected = size * math.log(2) / -log_probability(closed)
    if case.patterns == "sign":  # a projection then lies on a lattice, which may miss the gaps
        lattice = np.arange(-size, size + 1, 2)[:, None] / math.sqrt(size)
        outside = ~((ends[:, 0] - _TIE <= lattice) & (lattice <= ends[:, 1] + _TIE)).any(axis=1)
        miss = sum(math.comb(size, count) for count in outside.nonzero()[0]) / 2**size
        if not miss:
            raise InputError(
                f"with N = {size}, random signs never fall outside the set: use another N, or Gaussian patterns",
                "N",
            )
        expected = size * math.log(2) / -math.log1p(-min(miss, 1 / 2))
    _require_feasible_work(case.samples * (expected + 1) * np.isfinite(ends).sum() * (2**size / 64 + _CALL_WORK))
    return lambda pattern: longest_ising_run(pattern, size, closed)


@cache
def _all_signs(count: int) -> Array:
    return 1.0 - 2 * ((np.arange(2**count)[:, None] >> np.arange(count)) & 1)


@cache
def _own_bits(count: int) -> Array:
    """A row of machine words for each of so many states, in which only its own bit is set."""
    return np.packbits(np.eye(max(count, 64), dtype=bool)[:count], axis=1).view(np.uint64)


def _last_run(pattern: Patterns, met: int, states: Array, walls: Array) -> int:
    """How many patterns the best of these states meets, all of which meet the first `met`.

    A state is in the set when it lies above an odd number of its walls.
    """
    while True:
        ahead = np.array([pattern(met + index) for index in range(max(min(_FEW_STATES // len(states), _AHEAD), 1))])
        is_alive = np.logical_and.accumulate(walls.searchsorted(ahead @ states.T) % 2 == 1)
        if not is_alive[-1].any():
            return met + int(is_alive.any(axis=1).sum())
        met, states = met + len(ahead), states[is_alive[-1]]


def longest_ising_run(pattern: Patterns, size: int, closed: ClosedSet) -> int:
    """Enumerate all 2^N states, a bit each, until few are left. Those below a wall are a prefix in sorted order."""
    low = min(size, _BIT_SPINS, max(size // 2, _WORD_SPINS))
    middle = min(size - low, _ROW_SPINS)
    walls = (np.array(closed.intervals) * math.sqrt(size) + [-_TIE, _TIE]).ravel()
    signs, bits, longest = _all_signs(low), _own_bits(2**low), 0
    everything, prefixes = np.bitwise_or.reduce(bits), np.zeros((len(bits) + 1, bits.shape[1]), np.uint64)
    for fixed in _all_signs(size - low - middle):
        rows, met = _all_signs(middle), 0
        alive = np.tile(everything, (len(rows), 1))
        while (count := np.bitwise_count(alive).sum() if len(rows) < _FEW_STATES else math.inf) > _FEW_STATES:
            weights = pattern(met)
            sums, reach = signs.dot(weights[:low]), np.abs(weights).sum() + 1
            order = sums.argsort()
            np.bitwise_xor.accumulate(bits.take(order, axis=0), out=prefixes[1:])
            offsets = rows.dot(weights[low : low + middle]) + fixed.dot(weights[low + middle :])
            inside = everything * np.uint64(np.count_nonzero(walls > reach) % 2)
            for wall in walls[np.abs(walls) <= reach]:
                inside = inside ^ prefixes.take(sums[order].searchsorted(wall - offsets), axis=0)
            alive &= inside
            left = np.bitwise_or.reduce(alive.T.copy()).nonzero()[0]
            rows, alive, met = rows.take(left, axis=0), alive.take(left, axis=0), met + 1
        if count:
            row, bit = np.divmod(np.unpackbits(alive.view(np.uint8)).view(bool).nonzero()[0], 64 * alive.shape[1])
            states = np.hstack((signs[bit], rows[row], np.broadcast_to(fixed, (len(row), len(fixed)))))
            met = _last_run(pattern, met, states, walls) + 1
        longest = max(longest, met - 1)
    return longest


def _alphabet_solver(case: SimulationQuestion) -> Callable[[Patterns], int]:
    assert isinstance(case.constraint, Alphabet)
    letters, closed = np.array(case.constraint.letters), case.constraint.closed
    if case.patterns != "gaussian":
        raise InputError("random signs may never fall outside the set: an alphabet needs Gaussian patterns", "patterns")
    # Each pattern removes a share of the states, but each block goes on until its last state is gone.
    rate, log_states = -log_probability(closed), min(case.N * math.log(len(letters)), _MOST_LOG_STATES)
    blocks = math.exp(log_states) / _BLOCK_STATES + 1
    _require_feasible_work(
        case.samples
        * (_STATE_WORK * math.exp(log_states) * (1 + 1 / rate) + blocks * _CALL_WORK * (1 + log_states / rate))
    )
    return lambda pattern: longest_alphabet_run(pattern, case.N, letters, closed)


def longest_alphabet_run(pattern: Patterns, size: int, letters: Array, closed: ClosedSet) -> int:
    """Enumerate every state but the zero vector, in blocks that share their last weights."""
    low = min(size, int(math.log(_BLOCK_STATES, len(letters))))
    states = letters[np.indices((len(letters),) * low).reshape(low, -1).T]
    walls, longest = np.array(closed.intervals).ravel(), 0
    for fixed in product(letters, repeat=size - low):
        block = np.hstack((states, np.broadcast_to(fixed, (len(states), len(fixed)))))
        norms = np.sqrt(np.einsum("sk,sk->s", block, block))
        longest = max(longest, _last_run(pattern, 0, block[norms > 0] / norms[norms > 0, None], walls))
    return longest


def _spherical_solver(case: SimulationQuestion) -> Callable[[Patterns], int]:
    lower, upper = case.constraint.closed.intervals[0]
    margin = lower if math.isinf(upper) else -upper
    if not case.constraint.closed.is_half_space or margin < 0:
        raise InputError(
            "on the sphere only a half-space of margin ≥ 0 is a convex problem, and no other has an exact method"
        )
    if case.patterns != "gaussian":
        raise InputError(
            "random signs can be linearly dependent, which leaves margin 0 undecided: use Gaussian patterns", "patterns"
        )
    _require_feasible_work(case.samples * (20 * case.N**3 + _SOLVER_WORK))
    return lambda pattern: longest_spherical_run(pattern, case.N, margin)


def longest_spherical_run(pattern: Patterns, size: int, margin: float) -> int:
    from scipy.optimize import nnls  # slow to import, and the enumerations do without it

    def is_satisfiable(count: int) -> bool:
        # The best margin is the distance d from 0 to the patterns' convex hull; this residual is d/√(1 + d²).
        system = np.array([np.append(pattern(index), 1) for index in range(count)]).T
        residual = nnls(system, np.append(np.zeros(size), 1), maxiter=100 * count)[1]
        return bool(residual / math.sqrt(1 - residual**2) > max(margin, _TIE))

    met, failed = 0, max(round(_FIRST_GUESS * size / (1 + margin) ** 2), 1)
    while is_satisfiable(failed):
        met, failed = failed, 2 * failed
    while failed - met > 1:
        middle = (met + failed) // 2
        met, failed = (middle, failed) if is_satisfiable(middle) else (met, middle)
    return met


_SOLVERS = {"ising": _ising_solver, "spherical": _spherical_solver, "discrete": _alphabet_solver}
