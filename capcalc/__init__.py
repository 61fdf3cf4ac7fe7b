"""Storage capacities and free energies of random perceptrons, at full replica symmetry breaking.

>>> import capcalc
>>> round(capcalc.spherical(margin=-1).capacity, 4)
12.2806
"""

from capcalc import commands
from capcalc.basics.errors import CapcalcError, ComputationError, InputError, ResultError
from capcalc.basics.overlap_path import OverlapPath
from capcalc.basics.version import __version__
from capcalc.commands.of_capacities import *  # noqa: F403
from capcalc.commands.of_phases import *  # noqa: F403
from capcalc.commands.of_potentials import *  # noqa: F403
from capcalc.commands.of_sets import *  # noqa: F403
from capcalc.commands.results import Result, Results
from capcalc.tables.library import batch, sets, sweep, verify

__all__ = [
    "CapcalcError", "ComputationError", "InputError", "OverlapPath", "Result", "ResultError", "Results", "__version__",
    "batch", "sets", "sweep", "verify",
]  # fmt: skip
__all__ += commands.of_sets.__all__
__all__ += commands.of_phases.__all__
__all__ += commands.of_capacities.__all__
__all__ += commands.of_potentials.__all__
