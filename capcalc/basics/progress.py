"""How a long computation tells whoever is watching that it is alive."""

from collections.abc import Callable
from contextvars import ContextVar

listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


def report(activity: str) -> None:
    if listen := listener.get():
        listen(activity)
