"""The entry point: signals, exit codes, and errors without tracebacks."""

import gc
import os
import signal
import sys


class _Stopped(BaseException):
    """Not an Exception, and unknown to typer, so that it passes through every handler on its way out."""

    def __init__(self, code: int) -> None:
        self.code = code


def _stop(number: int, _frame: object) -> None:
    for each in (signal.SIGINT, signal.SIGTERM):  # a second signal must not cut the tidying short
        signal.signal(each, signal.SIG_IGN)
    raise _Stopped(128 + number)


def _run() -> None:
    from capcalc.basics.errors import CapcalcError, InputError
    from capcalc.cli.app import build_app
    from capcalc.cli.output import notify
    from capcalc.tables.workers import SINGLE_THREADED

    # The matrices are small: BLAS threads only add to the start-up, and fight with the workers.
    os.environ.update(SINGLE_THREADED)
    try:
        build_app(sys.argv[1] if len(sys.argv) > 1 else None)(prog_name="capcalc", windows_expand_args=False)
    except CapcalcError as error:
        notify(f"error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)


def main() -> None:
    # Imports make many objects and no garbage, so the collector's usual pace only slows the start and the end.
    gc.set_threshold(200_000)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    try:
        _run()
    except _Stopped as stop:
        sys.exit(stop.code)
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
