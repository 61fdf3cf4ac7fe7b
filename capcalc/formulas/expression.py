"""Reading a formula: an allow-list over Python's syntax tree, which is never executed."""

import ast
import functools
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

from capcalc.basics.errors import InputError
from capcalc.basics.spelling import nearest, plain, quoted
from capcalc.formulas import stable
from capcalc.formulas.calculus import sigmoid, sign
from capcalc.formulas.callables import PythonFunction
from capcalc.formulas.tree import ONE, ROOT_2, ZERO, Node, apply, call, constant, larger, node_of, substituted, variable

LONGEST, DEEPEST = 1000, 200
_LARGEST = 1e308
Formula = str | Callable[..., Any]


def _normcdf(z: Node) -> Node:
    return apply("exp", apply("lognormcdf", z))


def _cosh(z: Node) -> Node:
    return apply("exp", apply("logcosh", z))


def _differs(first: Node, second: Node) -> Node:
    return apply("step", apply("abs", first - second))


def _quotient(first: Node, second: Node) -> Node:
    if first.is_constant and second.is_constant and second.leaf:
        return constant(first.leaf / second.leaf)
    return stable.product(first, stable.power(second, constant(-1)))


_PRIMITIVE = ("abs", "exp", "tanh", "logcosh", "sin", "cos", "atan", "erf", "softplus", "lognormcdf")
_UNARY: dict[str, Callable[[Node], Node]] = {
    **{name: functools.partial(apply, name) for name in _PRIMITIVE},
    "log": stable.log,
    "ln": stable.log,
    "log1p": stable.log1p,
    "sqrt": lambda z: stable.power(z, constant(1 / 2)),
    "cosh": _cosh,
    "sinh": lambda z: apply("tanh", z) * _cosh(z),
    "erfc": lambda z: 2 * _normcdf(-ROOT_2 * z),
    "normcdf": _normcdf,
    "sigmoid": sigmoid,
    "sign": sign,
    "relu": lambda z: larger(z, ZERO),
}
_EXTREMES: dict[str, Callable[[Node, Node], Node]] = {"max": larger, "min": lambda a, b: -larger(-a, -b)}
FUNCTIONS = (*_UNARY, *_EXTREMES, "where")
CONSTANTS = {"pi": math.pi, "e": math.e}
_BINARY: dict[type, Callable[[Node, Node], Node]] = {
    ast.Add: lambda a, b: a + b,
    ast.Sub: lambda a, b: a - b,
    ast.Mult: stable.product,
    ast.Div: _quotient,
    ast.Pow: stable.power,
    ast.Gt: lambda a, b: apply("step", a - b),
    ast.Lt: lambda a, b: apply("step", b - a),
    ast.GtE: lambda a, b: 1 - apply("step", b - a),
    ast.LtE: lambda a, b: 1 - apply("step", a - b),
    ast.NotEq: _differs,
    ast.Eq: lambda a, b: 1 - _differs(a, b),
}


class Expression:
    """The formula or Python function that was given for `option`. `uses` holds the variables that it names."""

    def __init__(self, formula: Formula, option: str, variables: Sequence[str], positional: Sequence[str] = ()) -> None:
        self.option, self._variables = option, tuple(variables)
        self._source: PythonFunction | ast.expr
        if callable(formula):
            self._source = PythonFunction(formula, option, variables, positional or variables)
            self.uses = frozenset(self._source.variables)
        else:
            self._source = self._parse(formula)
            self.uses = frozenset(each.id for each in ast.walk(self._source) if isinstance(each, ast.Name))
            self.uses &= set(variables)
            self._in_exponents = {
                each.id
                for power in ast.walk(self._source)
                if isinstance(power, ast.BinOp) and isinstance(power.op, ast.Pow)
                for each in ast.walk(power.right)
                if isinstance(each, ast.Name)
            }
            self._plain = self._build(self._source, {name: variable(name) for name in variables}, 0)

    def tree(self, **bound: Node | float) -> Node:
        """With these numbers or trees in the place of some variables."""
        names = {name: node_of(bound[name]) if name in bound else variable(name) for name in self._variables}
        if isinstance(self._source, PythonFunction):
            return call(self._source, *(names[name] for name in self._source.variables))
        # Numbers go in last, once nothing can overflow on the way; but x^2 is not exp(2 log x), so exponents go first.
        late = {name: each for name, each in names.items() if each.is_constant and name not in self._in_exponents}
        early = names | {name: variable(f"the number {name}") for name in late}
        if all(each is variable(name) or name in late for name, each in names.items()):
            return substituted(self._plain, {variable(name): each for name, each in late.items()})
        return substituted(self._build(self._source, early, 0), {early[name]: each for name, each in late.items()})

    def _refusal(self, reason: str) -> InputError:
        return InputError(f"cannot read the {self.option}: {reason}", self.option)

    def _parse(self, text: str) -> ast.expr:
        if len(text) > LONGEST:
            raise self._refusal(f"it has {len(text)} characters, and at most {LONGEST} are supported")
        source = " ".join(plain(text).replace("^", "**").replace("≤", "<=").replace("≥", ">=").split())
        if "#" in source:
            raise self._refusal("'#' has no meaning in a formula")
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return ast.parse(source, mode="eval").body
        except (SyntaxError, ValueError, MemoryError, RecursionError):
            raise self._refusal(f"{quoted(text)} is not a formula: check its brackets, and write 2*x for 2x") from None

    def _build(self, node: ast.expr, names: Mapping[str, Node], depth: int) -> Node:
        if depth > DEEPEST:
            raise self._refusal(f"it nests more than {DEEPEST} operations")
        build = functools.partial(self._build, names=names, depth=depth + 1)
        match node:
            case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
                if not abs(value) < _LARGEST:
                    raise self._refusal("a number in it is too large")
                return constant(value)
            case ast.Name(id=name):
                if name not in names and name not in CONSTANTS:
                    raise self._refusal(f"{quoted(name)} is unknown: the variables here are {', '.join(names)}")
                return names[name] if name in names else constant(CONSTANTS[name])
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as prefix, operand=operand):
                return -build(operand) if isinstance(prefix, ast.USub) else build(operand)
            case ast.BinOp(left=left, op=operator, right=right) if type(operator) in _BINARY:
                return _BINARY[type(operator)](build(left), build(right))
            case ast.Compare(left=left, ops=tests, comparators=rest) if all(type(test) in _BINARY for test in tests):
                pairs = zip(tests, pairwise(map(build, (left, *rest))), strict=True)
                return functools.reduce(Node.__mul__, (_BINARY[type(test)](*pair) for test, pair in pairs), ONE)
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                self._check_call(name, len(arguments))
                return _called(name, list(map(build, arguments)))
        allowed = f"numbers, + - * / ^, comparisons and {', '.join(FUNCTIONS)}"
        raise self._refusal(f"{quoted(ast.unparse(node))} is not allowed: use {allowed}")

    def _check_call(self, name: str, count: int) -> None:
        if name not in FUNCTIONS:
            guess = nearest(name, FUNCTIONS)
            hint = f"did you mean {guess}?" if guess else f"choose from {', '.join(FUNCTIONS)}"
            raise self._refusal(f"there is no function {quoted(name)}: {hint}")
        wanted = "two or more" if name in _EXTREMES else "three" if name == "where" else "one"
        if not (count >= 2 if name in _EXTREMES else count == (3 if name == "where" else 1)):
            raise self._refusal(f"{name} takes {wanted} argument{'s' * (wanted != 'one')}, not {count}")


def _called(name: str, arguments: list[Node]) -> Node:
    if name == "where":
        test, first, second = arguments
        return apply("where", test.args[0] if test.op == "step" else apply("abs", test), first, second)
    return functools.reduce(_EXTREMES[name], arguments) if name in _EXTREMES else _UNARY[name](arguments[0])
