"""The reading of one case of a command. Nothing here imports numpy."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from capcalc.commands import COMMANDS, SET
from capcalc.constraints.closed_set import ClosedSet
from capcalc.constraints.named import constraint, family_name, is_literal
from capcalc.errors import InputError, UsageError
from capcalc.options import OPTIONS
from capcalc.results import Capacity, Frozen


class Case:
    """The checked inputs of one call. `inputs` has every option, with its default filled in or None."""

    def __init__(self, name: str, given: Mapping[str, Any]) -> None:
        self.command = command = COMMANDS[name]
        values: dict[str, Any] = {"spins": name} if command.result is Capacity else {}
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
