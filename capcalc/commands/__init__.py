"""Every command, declared once: its options, help, result fields, rounding and wording. Nothing here imports numpy."""

from capcalc.commands import of_capacities, of_sets, of_phases, of_potentials  # isort: skip
from capcalc.commands.declaration import COMMANDS, Command
from capcalc.commands.options import Option
from capcalc.commands.verification import VERIFY

# Every option that some command has, in the form in which it is first declared.
OPTIONS: dict[str, Option] = {}
for _command in COMMANDS.values():
    OPTIONS |= {name: option for name, option in _command.options.items() if name not in OPTIONS}


def command_of(name: str) -> Command:
    """The command that wrote a row."""
    return COMMANDS.get(name, VERIFY)


__all__ = [
    "COMMANDS",
    "OPTIONS",
    "VERIFY",
    "Command",
    "command_of",
    "of_capacities",
    "of_phases",
    "of_potentials",
    "of_sets",
]
