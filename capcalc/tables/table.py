"""A table to compute: its tasks, and the solving of one of them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from capcalc.basics.errors import CapcalcError, InputError, ResultError
from capcalc.commands import Command, command_of
from capcalc.commands.options import Fraction
from capcalc.commands.results import Frozen, Result, Results


class Task(NamedTuple):
    name: str  # of its command
    options: Mapping[str, Any]
    passed: Mapping[str, Any] = {}  # columns of the input that only travel with the row
    line: int | None = None  # of the input file
    fault: InputError | None = None  # found before the command was called

    @property
    def command(self) -> Command:
        return command_of(self.name)

    def inputs(self) -> dict[str, Any]:
        """The inputs as this task's rows will repeat them, without solving it."""
        try:
            if self.fault is None:
                found = self.command.inputs_of(self.command.read(self.options))
                if isinstance(found.get("alpha"), Fraction):
                    found["alpha_fraction"] = float(found.pop("alpha"))
                return found
        except InputError:
            pass
        defaults = {name: option.default for name, option in self.command.options.items()}
        return self.command.inputs_of(defaults | dict(self.options))


@dataclass(frozen=True)
class Table:
    tasks: Iterable[Task]
    count: int | None  # None while it is unknown
    commands: Sequence[Command]
    given: Sequence[str]  # the options that the user set
    varied: Sequence[str] = ()  # those that may differ between rows, the fastest last
    passed: Sequence[str] = ()
    is_single: bool = False
    has_fractions: bool = False
    sources: Sequence[Path] = ()  # the files that it reads, with - for standard input
    is_batch: bool = False
    widest: Mapping[str, int] = Frozen()  # the longest text of each input, so that rows can be aligned as they come
    used: Mapping[str, Collection[str]] = Frozen()  # in a batch, the options that the rows of each command set

    def given_to(self, command: Command) -> Collection[str]:
        return self.used.get(command.name, self.given)


class Done(NamedTuple):
    task: Task
    results: Sequence[Result]
    refusal: InputError | None = None


def solve_task(task: Task) -> Done:
    """Solve one task. Whatever goes wrong becomes the status of its row."""
    try:
        if task.fault is not None:
            raise task.fault
        answer = task.command.answer(task.options)
        return Done(task, list(answer) if isinstance(answer, Results) else [answer])
    except ResultError as error:
        return Done(task, [_located(task, row) for row in error.rows])
    except CapcalcError as error:
        return _failed(task, error.status, str(error), error if isinstance(error, InputError) else None)
    except Exception as error:  # one row's fault, ours or in a user's function, must not lose the others
        return _failed(task, "failed", f"unexpected {type(error).__name__}: {error}", None)


def _failed(task: Task, status: str, message: str, refusal: InputError | None) -> Done:
    result = task.command.result(
        command=task.command.name, inputs=Frozen(task.inputs()), status=status, message=message
    )
    return Done(task, [_located(task, result, refusal.option if refusal else None)], refusal)


def _located(task: Task, result: Result, column: str | None = None) -> Result:
    if task.line is None or result.succeeded:
        return result
    return replace(result, message=f"line {task.line}{f', column {column}' if column else ''}: {result.message}")
