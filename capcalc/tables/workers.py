"""Solve a table's tasks, in order, here or on worker processes, with a bounded number under way."""

import contextlib
import itertools
import os
import queue
import signal
import threading
import time
from collections.abc import Generator, Iterable, Iterator
from importlib import import_module
from typing import Any

from capcalc.basics.errors import ComputationError
from capcalc.tables.table import Done, Task, solve_task

SINGLE_THREADED = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_WORTH_WORKERS = 3.0  # seconds of work left; starting the workers takes about one
_AHEAD = 8  # tasks under way for each worker, so that one slow row does not idle the rest


def solve_all(tasks: Iterable[Task], count: int | None, jobs: int | None) -> Generator[Done, None, None]:
    """With no `jobs`, workers are started only once the rows so far show that the rest are worth it."""
    remaining = iter(tasks)
    if jobs in (None, 1) or count == 1:
        spent: float = 0
        for finished, task in enumerate(remaining, 1):
            import_module("capcalc.quantities.capacity")  # the engine's import is no part of a row's cost
            began = time.perf_counter()
            done = solve_task(task)
            spent += time.perf_counter() - began
            yield done
            left = finished if count is None else count - finished
            if jobs is None and left > 1 and spent / finished * left > _WORTH_WORKERS:
                from joblib import cpu_count

                if (jobs := min(cpu_count(), left if count else 10**6)) > 1:
                    break
        else:
            return
    yield from _on_workers(remaining, min(jobs or 1, count or 10**6))


def _on_workers(tasks: Iterator[Task], jobs: int) -> Generator[Done, None, None]:
    from multiprocessing import Pipe

    from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

    # The workers end when this pipe closes. loky's own kill_workers prints a traceback if any task is still waiting.
    workers_end, lifeline = Pipe(duplex=False)
    pool = ProcessPoolExecutor(jobs, initializer=_serve, initargs=(workers_end,), env=SINGLE_THREADED)
    # A thread feeds the pool, so that finished rows go out even while a stream of input is silent.
    pending: queue.Queue[Any] = queue.Queue(_AHEAD * jobs)
    stopped = threading.Event()

    def feed() -> None:
        try:
            for task in itertools.takewhile(lambda _: not stopped.is_set(), tasks):
                pending.put(pool.submit(solve_task, task))
            pending.put(None)
        except Exception as error:
            pending.put(error)

    threading.Thread(target=feed, daemon=True).start()
    try:
        while (item := pending.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item.result()
        pool.shutdown()
    except BrokenProcessPool:
        raise ComputationError(
            "a worker process was killed, perhaps for lack of memory; the rows so far are intact"
        ) from None
    finally:
        stopped.set()
        lifeline.close()
        pool.shutdown()
        with contextlib.suppress(queue.Empty):  # make room, so that the feeder can end
            while True:
                pending.get_nowait()


def _serve(lifeline: Any) -> None:
    """A worker leaves Ctrl-C to its parent, and ends when the parent does, even by SIGKILL."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        lifeline.poll(None)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
