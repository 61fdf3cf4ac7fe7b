"""Users' formulas: an allow-list over Python's syntax tree, evaluated with numpy and never executed."""

import ast
import functools
import inspect
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.special import erf, erfc

from capcalc.arrays import Array
from capcalc.errors import InputError
from capcalc.spelling import nearest, plain, quoted

LONGEST, DEEPEST = 1000, 200
Formula = str | Callable[..., Any]
Values = Mapping[str, Any]


class _Switches(NamedTuple):
    """The quantities at whose zeros a formula may have a kink or jump, and those at which it may just turn quickly."""

    sharp: list[Any]
    smooth: list[Any]


_Node = Callable[[Values, _Switches], Any]


def log_cosh(x: Array) -> Array:
    size = np.abs(x)
    small = np.log1p(2 * np.sinh(np.minimum(size, 1) / 2) ** 2)
    return np.where(size < 1, small, size + np.log1p(np.exp(-2 * size)) - math.log(2))


_UNARY: dict[str, Callable[[Any], Any]] = {
    "abs": np.abs, "exp": np.exp, "log": np.log, "log1p": np.log1p, "sqrt": np.sqrt, "tanh": np.tanh, "sinh": np.sinh,
    "cosh": np.cosh, "logcosh": log_cosh, "sin": np.sin, "cos": np.cos, "atan": np.arctan, "erf": erf, "erfc": erfc,
    "sign": np.sign, "relu": lambda x: np.maximum(x, 0),
}  # fmt: skip
_KINKED = ("abs", "log", "sqrt", "sign", "relu")
_EXTREMES = {"min": np.minimum, "max": np.maximum}
FUNCTIONS = (*_UNARY, *_EXTREMES, "where")
CONSTANTS = {"pi": math.pi, "e": math.e}
_ARITHMETIC = {ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Pow: np.power}
_COMPARISONS = {
    ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal,
    ast.Eq: np.equal, ast.NotEq: np.not_equal,
}  # fmt: skip


class Expression:
    """A formula or a Python callable, as a function of named arrays. `uses` holds the names that it depends on."""

    def __init__(self, formula: Formula, option: str, variables: Sequence[str], positional: Sequence[str] = ()) -> None:
        self.option, self._variables, self._positional = option, tuple(variables), tuple(positional or variables)
        self.uses: set[str] = set()
        self._is_opaque = callable(formula)
        self._root = self._wrap(formula) if callable(formula) else self._parse(formula)

    def __call__(self, values: Values) -> Array:
        return self.with_switches(values)[0]

    def with_switches(self, values: Values, sharp: bool = False) -> tuple[Array, list[Any]]:
        """The values and the switches. Unless `sharp`, these include the zeros near which it may vary quickly."""
        switches = _Switches([], [])
        with np.errstate(all="ignore"):
            found = self._root(values, switches)
        shape = np.broadcast_shapes(*(np.shape(value) for value in values.values()))
        return np.broadcast_to(np.asarray(found, dtype=float), shape), switches.sharp + (
            [] if sharp else switches.smooth
        )

    @property
    def is_kinked(self) -> bool:
        """Whether it may be anything but smooth."""
        return self._is_opaque or any(
            np.ndim(each) for each in self.with_switches(dict.fromkeys(self._variables, np.ones(1)), sharp=True)[1]
        )

    def _refusal(self, reason: str) -> InputError:
        return InputError(f"cannot read the {self.option}: {reason}", self.option)

    def _parse(self, text: str) -> _Node:
        if len(text) > LONGEST:
            raise self._refusal(f"it has {len(text)} characters, and at most {LONGEST} are supported")
        source = " ".join(plain(text).replace("^", "**").replace("≤", "<=").replace("≥", ">=").split())
        if "#" in source:
            raise self._refusal("'#' has no meaning in a formula")
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                tree = ast.parse(source, mode="eval")
        except (SyntaxError, ValueError, MemoryError, RecursionError):
            raise self._refusal(f"{quoted(text)} is not a formula: check its brackets, and write 2*x for 2x") from None
        return self._compile(tree.body, 0)

    def _compile(self, node: ast.expr, depth: int) -> _Node:
        if depth > DEEPEST:
            raise self._refusal(f"it nests more than {DEEPEST} operations")
        match node:
            case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
                if not abs(value) < 1e308:
                    raise self._refusal("a number in it is too large")
                return lambda values, switches: np.float64(value)
            case ast.Name(id=name):
                return self._name(name)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
                inner, factor = self._compile(operand, depth + 1), -1.0 if isinstance(sign, ast.USub) else 1.0
                return lambda values, switches: factor * inner(values, switches)
            case ast.BinOp(left=left, op=operator, right=right) if type(operator) in _ARITHMETIC:
                return _arithmetic(operator, self._compile(left, depth + 1), self._compile(right, depth + 1))
            case ast.Compare(left=left, ops=tests, comparators=rest) if all(
                type(test) in _COMPARISONS for test in tests
            ):
                return _comparison(tests, [self._compile(each, depth + 1) for each in (left, *rest)])
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                self._check_call(name, len(arguments))
                return _call(name, [self._compile(each, depth + 1) for each in arguments])
        allowed = f"numbers, + - * / ^, comparisons and {', '.join(FUNCTIONS)}"
        raise self._refusal(f"{quoted(ast.unparse(node))} is not allowed: use {allowed}")

    def _name(self, name: str) -> _Node:
        if name in self._variables:
            self.uses.add(name)
            return lambda values, switches: values[name]
        if name in CONSTANTS:
            return lambda values, switches: np.float64(CONSTANTS[name])
        raise self._refusal(f"{quoted(name)} is unknown: the variables here are {', '.join(self._variables)}")

    def _check_call(self, name: str, count: int) -> None:
        if name not in FUNCTIONS:
            guess = nearest(name, FUNCTIONS)
            hint = f"did you mean {guess}?" if guess else f"choose from {', '.join(FUNCTIONS)}"
            raise self._refusal(f"there is no function {quoted(name)}: {hint}")
        wanted = "two or more" if name in _EXTREMES else "three" if name == "where" else "one"
        if not (count >= 2 if name in _EXTREMES else count == (3 if name == "where" else 1)):
            raise self._refusal(f"{name} takes {wanted} argument{'s' * (wanted != 'one')}, not {count}")

    def _wrap(self, function: Callable[..., Any]) -> _Node:
        """Arguments are matched by name where the callable uses the variables' names, and otherwise by position."""
        try:
            parameters = inspect.signature(function).parameters.values()
            names = [
                each.name
                for each in parameters
                if each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD
            ]
        except (TypeError, ValueError):
            names = [""]
        order = names if names and set(names) <= set(self._variables) else self._positional[: max(len(names), 1)]
        if len(names) > len(order):
            raise self._refusal(
                f"it takes {len(names)} arguments, but the variables here are {', '.join(self._variables)}"
            )
        self.uses.update(order)

        def at_scalars(*scalars: float) -> float:
            try:
                return float(function(*scalars))
            except OverflowError:
                return math.inf
            except (ValueError, ZeroDivisionError):
                return math.nan
            except TypeError as error:
                raise self._refusal(f"it does not give a real number: {error}") from error

        def node(values: Values, switches: _Switches) -> Any:
            arguments = np.broadcast_arrays(*(values[name] for name in order))
            try:
                found = np.asarray(function(*(each.flatten() for each in arguments)))
                if found.size == arguments[0].size and found.dtype.kind in "fiub":
                    return found.reshape(arguments[0].shape)
            except (TypeError, ValueError):  # it is written for one number at a time
                pass
            return np.vectorize(at_scalars, otypes=[float])(*arguments)

        return node


def _arithmetic(operator: ast.operator, left: _Node, right: _Node) -> _Node:
    def node(values: Values, switches: _Switches) -> Any:
        first, second = left(values, switches), right(values, switches)
        if isinstance(operator, ast.Div):
            switches.sharp.append(second)
        elif isinstance(operator, ast.Pow):
            (switches.smooth if np.ndim(second) == 0 and second >= 0 and second % 1 == 0 else switches.sharp).append(
                first
            )
        return _ARITHMETIC[type(operator)](first, second)

    return node


def _comparison(tests: list[ast.cmpop], terms: list[_Node]) -> _Node:
    def node(values: Values, switches: _Switches) -> Any:
        holds: Any = 1.0
        for test, (first, second) in zip(tests, pairwise([term(values, switches) for term in terms]), strict=True):
            switches.sharp.append(first - second)
            holds = holds * np.where(
                np.isnan(first) | np.isnan(second), np.nan, _COMPARISONS[type(test)](first, second)
            )
        return holds

    return node


def _call(name: str, arguments: list[_Node]) -> _Node:
    def node(values: Values, switches: _Switches) -> Any:
        found = [argument(values, switches) for argument in arguments]
        if name == "where":
            return np.where(np.isnan(found[0]), np.nan, np.where(found[0] != 0, found[1], found[2]))
        if name in _UNARY:
            (switches.sharp if name in _KINKED else switches.smooth).append(found[0])
            return _UNARY[name](found[0])

        def extreme(first: Any, second: Any) -> Any:
            switches.sharp.append(first - second)
            return _EXTREMES[name](first, second)

        return functools.reduce(extreme, found)

    return node


def signature(switches: list[Any], shape: tuple[int, ...]) -> Array:
    """A number that changes wherever any switch changes sign. It is +∞ where a switch has overflowed."""
    code = np.zeros(shape)
    for index, switch in enumerate(switches):
        code += np.where(np.abs(switch) > 1e300, np.inf, math.sqrt(index + math.pi) * (switch > 0))
    return code
