"""The list of commands, and the reading of one case of a command. Nothing here imports numpy."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from importlib import import_module
from typing import Any, NamedTuple

from capcalc import results
from capcalc.constraints.closed_set import ClosedSet
from capcalc.constraints.named import constraint, family_name, is_literal
from capcalc.errors import InputError, UsageError
from capcalc.options import OPTIONS, Option, beta_or_infinity, one_of
from capcalc.results import Frozen, Result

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
    def function_name(self) -> str:
        return self.name.replace("-", "_")

    @property
    def options(self) -> dict[str, Option]:
        return {name: OPTIONS[name]._replace(**self.changes.get(name, {})) for name in self.names}

    @property
    def function(self) -> Callable[..., Any]:
        return getattr(
            import_module(f"capcalc.{self.module}"), "verify_record" if self.name == "verify" else self.function_name
        )  # type: ignore[no-any-return]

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
        "ising", "quantities.capacity", results.Capacity, "The capacity for Ising spins.",
        ("--set ufunc --K 1.0", "--margin -1:1:0.25 -o table.csv", "--set '(-inf,-2] U [1.5,inf)' --show path"),
        (*SET, "method", *SOLVE, "show"),
    ),
    Command(
        "spherical", "quantities.capacity", results.Capacity, "The capacity on the sphere.",
        ("--margin -0.5", "--margin -1 --rsb 0,1,2,full --format latex", "--margin -0.5 --show fields"),
        (*SET, "method", *SOLVE, "show"),
    ),
    Command(
        "entropy", "quantities.entropy", results.Entropy, "The log of the number (or share) of solutions, per spin.",
        ("--spins ising --alpha 0.5", "--spins spherical --margin -1 --alpha 0.9c,0.99c"),
        ("spins", *SET, "alpha", *SOLVE, "show"), ("spins", "alpha"),
    ),
    Command(
        "phi", "quantities.phi", results.Phi, "The channel term, and the spin cost, on a given path.",
        ("--set ufunc --K 1 --q 0.1,0.5 --gamma 0.4,1", "--q 0.5 --gamma 1 --beta 8 --spins ising"),
        ("spins", *SET, "q", "gamma", "beta", "show"), ("q", "gamma"), {"beta": {**_HARD_BETA, "default": math.inf}},
    ),
    Command(
        "harden", "quantities.hardening", results.Hardening, "Soft constraints on their way to the hard limit.",
        ("--spins ising --alpha 0.5", "--spins ising --beta 1:1024:x4"),
        ("spins", *SET, "alpha", "beta", *SOLVE, "show"), ("spins",), {"beta": _HARD_BETA},
    ),
    Command(
        "threshold", "quantities.threshold", results.Threshold, "The margin, K or delta at which the capacity is alpha.",
        ("--spins ising --set halfspace --alpha 0.5", "--spins ising --set wedge --alpha 0.95"),
        ("spins", "set", "alpha", *SOLVE), ("spins", "alpha"),
        {"set": {"help": "halfspace, ufunc, wedge, slab or squarewave.", "default": "halfspace"}},
    ),
    Command(
        "stability", "quantities.stability", results.Stability, "The load at which RS, or n steps, stops being optimal.",
        ("--spins spherical --margin -1", "--spins spherical --margin -3 --rsb 1"),
        ("spins", *SET, *SOLVE), ("spins",), {"rsb": {"default": 0, "help": "The number of steps to test (0 is RS)."}},
    ),
    Command(
        "free-energy", "quantities.free_energy", results.FreeEnergy, "(1/N) log Z for any potential.",
        (
            "--spins spherical --potential 'tanh(x)' --beta 2 --alpha 2",
            "--spins ising --penalty count --beta 2 --alpha 0.9",
            "--spins ising --potential '-relu(t-x)' --mark 't=normal(0,0.5)' --alpha 1",
        ),
        ("spins", "potential", *SET, "penalty", "alpha", "beta", "field", "mark", "mass", *SOLVE, "show"), ("spins", "alpha"),
        {
            "spins": {"read": one_of("ising", "spherical", "gaussian"), "help": "ising, spherical or gaussian."},
            "beta": {"default": 1.0},
            "field": {"help": "The strength of a Gaussian random field, which beta does not multiply."},
        },
    ),
    Command(
        "bipartite", "quantities.bipartite", results.Bipartite, "The free energy of the bipartite Ising spin glass.",
        ("--alpha 1 --beta 2", "--alpha 0.5 --beta 0.5:3:0.5 --field 0.2"),
        ("alpha", "beta", "field", *SOLVE, "show"), ("alpha", "beta"),
        {"alpha": {"help": "The ratio M/N of the two sides."}, "field": {"help": "A uniform field on the N spins."}},
    ),
    Command(
        "ground-state", "quantities.ground_state", results.GroundState, "The least total loss, per spin.",
        ("--spins ising --loss '-abs(x)' --alpha 1", "--spins spherical --penalty count --alpha 3"),
        ("spins", "loss", *SET, "penalty", "alpha", *SOLVE, "show"), ("spins", "alpha"),
    ),
    Command(
        "pursuit", "quantities.pursuit", results.Pursuit, "The best mean score of a one-dimensional projection.",
        ("--score 'abs(x)' --alpha 1", "--score 'tanh(y*x)' --teacher 'sign(g+0.5*noise)' --alpha 4"),
        ("score", "teacher", "alpha", *SOLVE, "show"), ("score", "alpha"), {"alpha": {"help": "Samples per dimension."}},
    ),
    Command(
        "rate", "quantities.rate", results.Rate, "Quenched large deviations of the mean of an observable.",
        ("--spins spherical --observable 'tanh(x)' --alpha 2 --at 0.2", "--spins ising --observable 'tanh(x)' --alpha 1 --weight '2*y^2'"),
        ("spins", "observable", "alpha", "at", "weight", *SOLVE, "show"), ("spins", "observable", "alpha"),
        {"alpha": {"help": "Patterns per spin."}},
    ),
    Command(
        "simulate", "checks.simulation", results.Simulation, "Finite-size capacities by exact methods, beside the limit.",
        ("--spins ising --N 12:24:4 --samples 200", "--spins spherical --margin 0.5 --N 50 --seed 1"),
        ("spins", *SET, "N", "samples", "seed", "patterns"), ("spins", "N"),
    ),
]  # fmt: skip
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


class Case:
    """The checked inputs of one call. `inputs` has every option, with its default filled in or None."""

    def __init__(self, name: str, given: Mapping[str, Any]) -> None:
        self.command = command = COMMANDS[name]
        values: dict[str, Any] = {"spins": name} if command.result is results.Capacity else {}
        for key, option in command.options.items():
            if given.get(key) is None and key in command.required:
                raise InputError(f"{name} needs {key}: give --{key} {option.metavar}. {option.help}", key)
            values[key] = option.default if given.get(key) is None else option.read(given[key], key)
        self.show: str | None = values.pop("show", None)
        self._closed: ClosedSet | None = None
        formula = next((key for key in ("potential", "loss") if key in values), None)
        if formula and values[formula] is not None:
            for key in (*SET, "kappa", "penalty"):
                if given.get(key) is not None:
                    raise UsageError(f"give either {formula} or a set with a penalty, not both: drop {key}", key)
        elif formula and values["penalty"] is None:
            raise InputError(
                f"{name} needs --{formula} EXPR, or a set with --penalty linear, quadratic or count", formula
            )
        elif "margin" in values:
            kappa = None if given.get("kappa") is None else OPTIONS["margin"].read(given["kappa"], "margin")
            self._closed, chosen = constraint(values["set"], values["margin"], kappa, values["K"], values["delta"])
            values |= chosen
        elif "set" in values:
            if is_literal(values["set"]):
                raise InputError(f"{name} varies the parameter of a named set, and a literal has none", "set")
            values["set"] = family_name(values["set"])
        self.inputs = Frozen(values)

    def __getattr__(self, name: str) -> Any:
        try:
            return self.__dict__["inputs"][name]
        except KeyError:
            raise AttributeError(name) from None

    @property
    def has_set(self) -> bool:
        return self._closed is not None

    @property
    def closed(self) -> ClosedSet:
        assert self._closed is not None
        return self._closed

    @cached_property
    def most_steps(self) -> int | None:
        return None if self.inputs["rsb"] == "full" else int(self.inputs["rsb"])

    def replace(self, **changes: Any) -> None:
        self.inputs = Frozen({**self.inputs, **changes})
