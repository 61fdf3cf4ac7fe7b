"""The list of commands. Nothing here imports numpy."""

import math
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any, NamedTuple

from capcalc import results
from capcalc.options import OPTIONS, Option, beta_or_infinity, one_of
from capcalc.results import Result

SET = ("set", "margin", "K", "delta")
SOLVE = ("rsb", "tol")


class Command(NamedTuple):
    name: str
    module: str
    result: type[Result]
    summary: str
    examples: tuple[str, ...]
    names: tuple[str, ...]
    required: tuple[str, ...] = ()
    changes: Mapping[str, Mapping[str, Any]] = {}  # where an option differs from its usual form

    @property
    def options(self) -> dict[str, Option]:
        return {name: OPTIONS[name]._replace(**self.changes.get(name, {})) for name in self.names}

    @property
    def function(self) -> Callable[..., Any]:
        name = "verify_record" if self.name == "verify" else self.name.replace("-", "_")
        return getattr(import_module(f"capcalc.{self.module}"), name)

    def shown_columns(self, show: str) -> tuple[str, ...]:
        if show == "path":
            return ("q", "mu" if self.name in ("spherical", "ground-state", "pursuit") else "gamma", "weight")
        return (
            "h",
            "density",
            "cdf",
            *("contact_fraction", "force", "force_density", "force_cdf") * (self.name == "spherical"),
        )

    @property
    def input_names(self) -> tuple[str, ...]:
        """The inputs that a result repeats."""
        if self.result is results.Verification:
            return ("source", "checked")
        return ("spins",) * (self.result is results.Capacity) + tuple(name for name in self.names if name != "show")


_HARD_BETA = {"read": beta_or_infinity, "help": "The strength of the penalty -beta dist(h, set), up to 1e4, or inf."}
_LIST = [
    Command(
        "ising",
        "quantities.capacity",
        results.Capacity,
        "The capacity for Ising spins.",
        ("--set ufunc --K 1.0", "--margin -1:1:0.25 -o table.csv", "--set '(-inf,-2] U [1.5,inf)' --show path"),
        (*SET, "method", *SOLVE, "show"),
    ),
    Command(
        "spherical",
        "quantities.capacity",
        results.Capacity,
        "The capacity on the sphere.",
        ("--margin -0.5", "--margin -1 --rsb 0,1,2,full --format latex", "--margin -0.5 --show fields"),
        (*SET, "method", *SOLVE, "show"),
    ),
    Command(
        "entropy",
        "quantities.entropy",
        results.Entropy,
        "The log of the number (or share) of solutions, per spin.",
        ("--spins ising --alpha 0.5", "--spins spherical --margin -1 --alpha 0.9c,0.99c"),
        ("spins", *SET, "alpha", *SOLVE, "show"),
        ("spins", "alpha"),
    ),
    Command(
        "phi",
        "quantities.phi",
        results.Phi,
        "The channel term, and the spin cost, on a given path.",
        ("--set ufunc --K 1 --q 0.1,0.5 --gamma 0.4,1", "--q 0.5 --gamma 1 --beta 8 --spins ising"),
        ("spins", *SET, "q", "gamma", "beta", "show"),
        ("q", "gamma"),
        {"beta": {**_HARD_BETA, "default": math.inf}},
    ),
    Command(
        "harden",
        "quantities.hardening",
        results.Hardening,
        "Soft constraints on their way to the hard limit.",
        ("--spins ising --alpha 0.5", "--spins ising --beta 1:1024:x4"),
        ("spins", *SET, "alpha", "beta", *SOLVE, "show"),
        ("spins",),
        {"beta": _HARD_BETA},
    ),
    Command(
        "threshold",
        "quantities.threshold",
        results.Threshold,
        "The margin, K or delta at which the capacity is alpha.",
        ("--spins ising --set halfspace --alpha 0.5", "--spins ising --set wedge --alpha 0.95"),
        ("spins", "set", "alpha", *SOLVE),
        ("spins", "alpha"),
        {"set": {"help": "halfspace, ufunc, wedge, slab or squarewave.", "default": "halfspace"}},
    ),
    Command(
        "stability",
        "quantities.stability",
        results.Stability,
        "The load at which RS, or n steps, stops being optimal.",
        ("--spins spherical --margin -1", "--spins spherical --margin -3 --rsb 1"),
        ("spins", *SET, *SOLVE),
        ("spins",),
        {"rsb": {"default": 0, "help": "The number of steps to test (0 is RS)."}},
    ),
    Command(
        "free-energy",
        "quantities.free_energy",
        results.FreeEnergy,
        "(1/N) log Z for any potential.",
        (
            "--spins spherical --potential 'tanh(x)' --beta 2 --alpha 2",
            "--spins ising --penalty count --beta 2 --alpha 0.9",
            "--spins ising --potential '-relu(t-x)' --mark 't=normal(0,0.5)' --alpha 1",
        ),
        ("spins", "potential", *SET, "penalty", "alpha", "beta", "field", "mark", "mass", *SOLVE, "show"),
        ("spins", "alpha"),
        {
            "spins": {"read": one_of("ising", "spherical", "gaussian"), "help": "ising, spherical or gaussian."},
            "beta": {"default": 1.0},
            "field": {"help": "The strength of a Gaussian random field, which beta does not multiply."},
        },
    ),
    Command(
        "bipartite",
        "quantities.bipartite",
        results.Bipartite,
        "The free energy of the bipartite Ising spin glass.",
        ("--alpha 1 --beta 2", "--alpha 0.5 --beta 0.5:3:0.5 --field 0.2"),
        ("alpha", "beta", "field", *SOLVE, "show"),
        ("alpha", "beta"),
        {"alpha": {"help": "The ratio M/N of the two sides."}, "field": {"help": "A uniform field on the N spins."}},
    ),
    Command(
        "ground-state",
        "quantities.ground_state",
        results.GroundState,
        "The least total loss, per spin.",
        ("--spins ising --loss '-abs(x)' --alpha 1", "--spins spherical --penalty count --alpha 3"),
        ("spins", "loss", *SET, "penalty", "alpha", *SOLVE, "show"),
        ("spins", "alpha"),
    ),
    Command(
        "pursuit",
        "quantities.pursuit",
        results.Pursuit,
        "The best mean score of a one-dimensional projection.",
        ("--score 'abs(x)' --alpha 1", "--score 'tanh(y*x)' --teacher 'sign(g+0.5*noise)' --alpha 4"),
        ("score", "teacher", "alpha", *SOLVE, "show"),
        ("score", "alpha"),
        {"alpha": {"help": "Samples per dimension."}},
    ),
    Command(
        "rate",
        "quantities.rate",
        results.Rate,
        "Quenched large deviations of the mean of an observable.",
        (
            "--spins spherical --observable 'tanh(x)' --alpha 2 --at 0.2",
            "--spins ising --observable 'tanh(x)' --alpha 1 --weight '2*y^2'",
        ),
        ("spins", "observable", "alpha", "at", "weight", *SOLVE, "show"),
        ("spins", "observable", "alpha"),
        {"alpha": {"help": "Patterns per spin."}},
    ),
    Command(
        "simulate",
        "checks.simulation",
        results.Simulation,
        "Finite-size capacities by exact methods, beside the limit.",
        ("--spins ising --N 12:24:4 --samples 200", "--spins spherical --margin 0.5 --N 50 --seed 1"),
        ("spins", *SET, "N", "samples", "seed", "patterns"),
        ("spins", "N"),
    ),
]
COMMANDS = {command.name: command for command in _LIST}
# `verify` reads its cases from results, so it has no options of its own, and `batch` cannot call it.
VERIFY = Command(
    "verify",
    "checks.verification",
    results.Verification,
    "Check saved results by an independent route.",
    ("results.jsonl",),
    (),
)
