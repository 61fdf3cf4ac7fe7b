"""A user's Python function, as a function of arrays that acts on each element alone."""

import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from capcalc.basics.errors import InputError
from capcalc.numerics.arrays import Array

_SPOT_CHECKS = 4  # elements of each array that are computed again alone
_AGREEMENT = 1e-11


class PythonFunction:
    """An argument that has a variable's name gets that variable. The others get the remaining ones, in order."""

    def __init__(
        self, function: Callable[..., Any], option: str, variables: Sequence[str], positional: Sequence[str]
    ) -> None:
        self._function, self._option = function, option
        parameters = _parameters(function, variables)
        named = [each.name for each in parameters if each.name in variables]
        is_two_dimensional = {"g1", "g2"} & set(named)
        spare = [name for name in positional if name not in named and not (name == "g" and is_two_dimensional)]
        unknown = [each for each in parameters if each.name not in variables]
        if len(unknown) > len(spare) or any(each.kind == each.KEYWORD_ONLY for each in unknown):
            listed = ", ".join(each.name for each in parameters)
            raise self._refusal(f"it takes {len(parameters)} arguments ({listed}), but the variables here are "
                                + ", ".join(variables))  # fmt: skip
        # Beside a known name, position says nothing. So only x, or the one variable that is left, can be meant.
        if named and unknown and len(spare) > 1 and not (len(unknown) == 1 and spare[0] == "x"):
            raise self._refusal(f"its argument {unknown[0].name} could be {' or '.join(spare)}: give it that name")
        remaining = iter(spare)
        self.variables = [each.name if each.name in variables else next(remaining) for each in parameters]
        self._keywords = [
            each.name
            for each in parameters
            if each.kind == each.KEYWORD_ONLY or (each.default is not each.empty and each.kind != each.POSITIONAL_ONLY)
        ]

    def _refusal(self, reason: str) -> InputError:
        return InputError(f"cannot read the {self._option}: {reason}", self._option)

    def _apply(self, arguments: Sequence[Any]) -> Any:
        count = len(arguments) - len(self._keywords)
        return self._function(*arguments[:count], **dict(zip(self._keywords, arguments[count:], strict=True)))

    def _at_numbers(self, *numbers: float) -> float:
        try:
            try:
                return float(self._apply(numbers))
            except (TypeError, AttributeError, IndexError):  # it is written for arrays only
                return float(np.asarray(self._apply([np.array([each]) for each in numbers])).item())
        except OverflowError:
            return math.inf
        except (ValueError, ZeroDivisionError):
            return math.nan
        except (TypeError, AttributeError, IndexError) as error:
            raise self._refusal(f"it does not give a real number: {error}") from error

    def _at_once(self, columns: list[Array]) -> Array | None:
        """The values, if the function takes arrays and treats their elements separately."""
        try:
            found = np.asarray(self._apply([each.copy() for each in columns]))
        except (TypeError, ValueError):
            return None
        if found.size != columns[0].size or found.dtype.kind not in "fiub":
            return None
        found = found.ravel().astype(float)
        for index in np.linspace(0, len(found) - 1, _SPOT_CHECKS).astype(int).tolist():
            alone = self._at_numbers(*(float(each[index]) for each in columns))
            if math.isfinite(alone) and not math.isclose(alone, found[index], rel_tol=_AGREEMENT, abs_tol=_AGREEMENT):
                return None
        return found

    def __call__(self, *arguments: Any) -> Array:
        arrays = np.broadcast_arrays(*arguments)
        columns = [np.asarray(each, dtype=float).ravel() for each in arrays]
        found = self._at_once(columns) if columns[0].size else columns[0]
        if found is None:
            found = np.array(list(map(self._at_numbers, *(each.tolist() for each in columns))))
        return found.reshape(arrays[0].shape)


def _parameters(function: Callable[..., Any], variables: Sequence[str]) -> list[inspect.Parameter]:
    """Those that need a value, and those that have a variable's name. There is at least one."""
    first = [inspect.Parameter("first", inspect.Parameter.POSITIONAL_ONLY)]
    if isinstance(function, np.ufunc):  # its arguments are called x, or x1 and x2, whatever they mean
        return first * function.nin
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return first
    plain = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    return [each for each in plain if each.default is each.empty or each.name in variables] or first
