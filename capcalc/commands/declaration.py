"""The declaration of a command, from which its library function, options, sweeps, tables and plots all follow."""

import functools
import inspect
import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ParamSpec, Protocol, TypeVar

from capcalc.basics.errors import InputError, ResultError, UsageError
from capcalc.basics.spelling import nearest
from capcalc.commands.options import SET_PARAMETERS, Option
from capcalc.commands.results import Frozen, Result, Results
from capcalc.constraints.named import ALIASES, DEFAULT_SET, FAMILIES, completed, family_name, is_literal

P = ParamSpec("P")
Answer = TypeVar("Answer", covariant=True)
ABSOLUTE_SHARE = 1e-3  # an absolute error of this share of the tolerance is enough, unless a headline is relative


class Question(Protocol[Answer]):
    """What a command's options ask, in typed form."""

    def solve(self) -> Answer: ...


@dataclass(frozen=True, eq=False)
class Command:
    ask: Callable[..., Question[Any]]  # its signature declares the options, each annotated with an Option
    result: type[Result]
    summary: str
    examples: tuple[str, ...]
    spins: str | None = None  # if they are not an option
    is_cold: bool = False  # whether its path is one of μ
    is_verifiable: bool = False
    has_forces: bool = False
    has_branches: bool = False  # whether a case has a row for each of several answers
    ladder: str | None = None  # an option through which a case runs, a row for each value, unless it is given

    @cached_property
    def name(self) -> str:
        return self.ask.__name__.replace("_", "-")

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.ask)

    @cached_property
    def options(self) -> dict[str, Option]:
        """In the order of a table's columns."""
        parameters = sorted(self.signature.parameters.values(), key=lambda each: each.name != "spins")
        found = {}
        for each in parameters:
            if each.kind != each.VAR_KEYWORD:
                found[each.name] = each.annotation.__metadata__[0]._replace(
                    default=None if each.default is each.empty else each.default
                )
            if each.name == "set" and parameters[-1].kind == each.VAR_KEYWORD:
                found |= SET_PARAMETERS
        return found

    @property
    def spelt_out(self) -> inspect.Signature:
        """The library function's signature, with a keyword for each parameter of a set, and plain types."""
        parameters = [
            each.replace(annotation=each.annotation.__origin__)
            for each in self.signature.parameters.values()
            if each.kind != each.VAR_KEYWORD
        ]
        names = [*SET_PARAMETERS, *ALIASES] if self.options.keys() >= SET_PARAMETERS.keys() else []
        parameters += [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=float | None)
            for name in names
        ]
        return inspect.Signature(parameters, return_annotation=self.signature.return_annotation.__args__[0])

    @property
    def manual(self) -> str:
        """The library function's docstring: its own words and example, and what each parameter means."""
        words, marker, example = inspect.cleandoc(self.ask.__doc__ or "").partition(">>>")
        parameters = "".join(f"{name}\n    {option.help.replace('--', '')}\n" for name, option in self.options.items())
        return f"{words.strip()}\n\nParameters\n----------\n{parameters}\nExamples\n--------\n{marker}{example}\n"

    @cached_property
    def required(self) -> tuple[str, ...]:
        parameters = self.signature.parameters.values()
        return tuple(each.name for each in parameters if each.default is each.empty and each.kind != each.VAR_KEYWORD)

    @cached_property
    def input_names(self) -> tuple[str, ...]:
        """The inputs that a result repeats."""
        return ("spins",) * (self.name == self.spins) + tuple(
            name for name in self.options if name not in ("show", "record")
        )

    def inputs_with(self, given: Collection[str]) -> list[str]:
        """Those that a result has when these options are given."""
        extras = [name for name, option in self.options.items() if option.is_extra and name not in given]
        return [name for name in self.input_names if name not in extras]

    def shown_columns(self, show: str) -> tuple[str, ...]:
        """Those that are written unless others are chosen."""
        height, forces = "mu" if self.is_cold else "gamma", ("contact_fraction", "force", "force_density", "force_cdf")
        return {
            "path": ("q", height, "weight"),
            "overlaps": ("q", height, "density", "atom", "law_error"),
        }.get(show, ("h", "density", "cdf", *forces * self.has_forces))

    def has_several_rows(self, given: Collection[str]) -> bool:
        return self.has_branches or (self.ladder is not None and self.ladder not in given)

    def _excluded_by(self, name: str) -> list[str]:
        rivals = self.options[name].instead_of
        return [*rivals, *SET_PARAMETERS] if "set" in rivals else list(rivals)

    def takes_default(self, name: str, row: Mapping[str, Any], defaults: Mapping[str, Any]) -> bool:
        """Whether a default applies to a row of a batch file. Of two rival options, the row's own wins."""
        if name not in self.options or row.keys() & self._excluded_by(name):
            return False
        case = {**defaults, **row}
        for other in self.options:
            if other in row or (other in defaults and not row.keys() & self._excluded_by(other)):
                case = {key: value for key, value in case.items() if key not in self._excluded_by(other)}
        if name in case and name in SET_PARAMETERS:
            chosen = case.get("set", DEFAULT_SET)
            try:
                return not is_literal(chosen) and FAMILIES[family_name(chosen)].parameter == name
            except InputError:
                return False
        return name in case and self.options[name].applies(case)

    def named(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The options that have a value, under their usual names."""
        found: dict[str, Any] = {}
        for key, value in given.items():
            if (name := ALIASES.get(key, key)) not in self.options:
                guess = nearest(key, self.options)
                raise InputError(
                    f"{self.name} has no option {key}" + (f": did you mean {guess}?" if guess else ""), key
                )
            if value is not None and name in found:
                alias = next(each for each in given if ALIASES.get(each) == name)
                raise InputError(f"{name} and {alias} are the same parameter: give only one", key)
            if value is not None:
                found[name] = value
        return found

    def read(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Every option, checked, with its default filled in or None."""
        given, excluded = self.named(given), list[str]()
        for name, option in self.options.items():
            if name in self.required and name not in given:
                raise InputError(f"{self.name} needs {name}: give --{name} {option.metavar}. {option.help}", name)
            if name in given and (rival := next((each for each in self._excluded_by(name) if each in given), None)):
                raise UsageError(f"give either {name} or {option.instead_of[-1]}, not both: drop {rival}", rival)
            is_replaced = any(name in self.options[each].instead_of for each in given)
            if option.instead_of and not (
                option.is_extra or is_replaced or given.keys() & {name, option.instead_of[-1]}
            ):
                other = option.instead_of[-1]
                raise InputError(
                    f"{self.name} needs --{name} {option.metavar} or --{other}. {self.options[other].help}", name
                )
            excluded += self._excluded_by(name) if name in given else []
        values = {
            name: option.read(given[name], name) if name in given else option.default
            for name, option in self.options.items()
        }
        values |= dict.fromkeys(excluded)
        if self.options.keys() >= SET_PARAMETERS.keys() and "set" not in excluded:
            values |= completed(values["set"], values)
        return values

    def inputs_of(self, values: Mapping[str, Any]) -> dict[str, Any]:
        used = self.inputs_with([name for name, value in values.items() if value is not None])
        return {name: values.get(name, self.spins) for name in used}

    def answer(self, given: Mapping[str, Any]) -> Any:
        """Solve one case. A row that did not succeed raises ResultError."""
        values = self.read(given)
        import numpy as np  # not before it is needed, so that help and refusals are quick

        with np.errstate(all="ignore"):  # the caller's settings stay out of the computation
            found = self.ask(**values).solve()
        inputs, is_several = self.inputs_of(values), isinstance(found, Results)
        rows = [
            replace(row, command=self.name, inputs=Frozen(inputs | dict(row.inputs)))
            for row in (found if is_several else [found])
        ]
        if any(option.is_beyond_theorems and values[name] is not None for name, option in self.options.items()):
            rows = [replace(row, guarantee=row.guarantee and "prediction") for row in rows]
        rows = [_judged(row, values["tol"]) if "tol" in values else row for row in rows]
        answer = Results(rows) if is_several else rows[0]
        if failed := next((row for row in rows if not row.succeeded), None):
            raise ResultError(failed, answer if isinstance(answer, Results) else None)
        return answer


COMMANDS: dict[str, Command] = {}


def allowed_error(result: Result, tol: float) -> float:
    return max(tol * abs(result.value), 0 if result.styles()[result.headline].is_relative else ABSOLUTE_SHARE * tol)


def _judged(result: Result, tol: float) -> Result:
    if result.status != "ok" or math.isinf(result.value) or result.error <= (allowed := allowed_error(result, tol)):
        return result
    if math.isnan(result.value):
        return result if result.message else replace(result, status="failed", message="the computation gave no number")
    message = f"the estimated error is {result.error:.1e}, and the tolerance allows {allowed:.1e}: try a looser --tol"
    return replace(result, status="tolerance-missed", message=message)


def command(
    result: type[Result], summary: str, *examples: str, **traits: Any
) -> Callable[[Callable[P, Question[Answer]]], Callable[P, Answer]]:
    """Declare a command. The function gets its options checked and completed, and returns the question to solve."""

    def declare(ask: Callable[P, Question[Answer]]) -> Callable[P, Answer]:
        declared = Command(ask, result, summary, examples, **traits)
        COMMANDS[declared.name] = declared
        positional = [
            name for name, each in declared.signature.parameters.items() if each.kind == each.POSITIONAL_OR_KEYWORD
        ]

        @functools.wraps(ask)
        def function(*args: P.args, **kwargs: P.kwargs) -> Answer:
            if len(args) > len(positional) or kwargs.keys() & positional[: len(args)]:
                raise InputError(
                    f"{ask.__name__} takes {' and '.join(positional) or 'nothing'} by position, and each option once"
                )
            answer: Answer = declared.answer(dict(zip(positional, args, strict=False)) | kwargs)
            return answer

        function.__signature__ = declared.spelt_out  # type: ignore[attr-defined]
        function.__doc__ = declared.manual
        return function

    return declare
