"""The laws of the spins. Each is the `PRIOR` of the module that has its name."""

from importlib import import_module

from capcalc.parisi.priors.base import Prior


def prior_named(name: str) -> Prior:
    prior: Prior = import_module(f"{__name__}.{name}").PRIOR
    return prior
