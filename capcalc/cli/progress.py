"""Progress on a terminal: a bar for a table, and a line for one long case."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from capcalc.basics.progress import listener
from capcalc.tables.table import Table


@contextmanager
def _activity_line() -> Iterator[Callable[..., AbstractContextManager[None]]]:
    """Show what a long case reports, on one line. Yield a context that clears it."""
    began, widths = time.monotonic(), [0]

    def show(text: str) -> None:
        print(f"\r{text:{widths[-1]}}\r", end="", file=sys.stderr, flush=True)
        widths[-1] = len(text)

    def clear() -> AbstractContextManager[None]:
        if widths[-1]:
            show("")
        return nullcontext()

    token = listener.set(lambda activity: show(f"capcalc: {activity}") if time.monotonic() - began > 1 else None)
    try:
        yield clear
    finally:
        listener.reset(token)
        clear()


@contextmanager
def progress_bar(
    table: Table, finished: int, shares_terminal: bool
) -> Iterator[Callable[..., AbstractContextManager[None]]]:
    """Yield a context that counts one case, and keeps the bar out of the way while its rows are written."""
    if not sys.stderr.isatty():
        yield nullcontext
        return
    if table.is_single:
        with _activity_line() as clear:
            yield clear
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, TimeRemainingColumn
    from rich.progress import Progress as Bar

    bar = Bar(
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        "left",
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=not shares_terminal,
    )
    counter = bar.add_task("", total=table.count, completed=finished)

    @contextmanager
    def advance() -> Iterator[None]:
        bar.advance(counter)
        if shares_terminal:
            bar.stop()
        yield
        bar.start()

    with bar:
        yield advance
