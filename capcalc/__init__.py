"""Storage capacities and free energies of random perceptrons, at full replica symmetry breaking.

>>> import capcalc
>>> round(capcalc.spherical(margin=-1).capacity, 4)
12.2806
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from capcalc.checks.simulation import simulate
    from capcalc.errors import CapcalcError, ComputationError, InputError, ResultError
    from capcalc.quantities.bipartite import bipartite
    from capcalc.quantities.capacity import ising, spherical
    from capcalc.quantities.entropy import entropy
    from capcalc.quantities.free_energy import free_energy
    from capcalc.quantities.ground_state import ground_state
    from capcalc.quantities.hardening import harden
    from capcalc.quantities.phi import phi
    from capcalc.quantities.pursuit import pursuit
    from capcalc.quantities.rate import rate
    from capcalc.quantities.stability import stability
    from capcalc.quantities.threshold import threshold
    from capcalc.results import Result, Results
    from capcalc.tables.library import batch, sets, sweep, verify

__all__ = [
    "CapcalcError", "ComputationError", "InputError", "Result", "ResultError", "Results", "batch", "bipartite",
    "entropy", "free_energy", "ground_state", "harden", "ising", "phi", "pursuit", "rate", "sets", "simulate",
    "spherical", "stability", "sweep", "threshold", "verify",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    """Load each name on first use, so that `capcalc --help` never imports numpy."""
    if name not in __all__:
        raise AttributeError(f"module 'capcalc' has no attribute {name!r}")
    from capcalc.commands import COMMANDS

    command = COMMANDS.get(name.replace("_", "-"))
    other = "errors" if name.endswith("Error") else "results" if name.startswith("Result") else "tables.library"
    home = command.module if command else other
    return getattr(import_module(f"capcalc.{home}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
