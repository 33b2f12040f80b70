"""The ordered map on this machine's cores."""

import os
import signal
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any

import loky

from permanence.engines.ordering import QUEUED_PER_WORKER, in_order
from permanence.errors import PermanenceError

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def map_on_processes(make_job: Callable[[], Any], items: Iterable[Any], workers: int) -> Generator[Any, None, None]:
    # Unlike multiprocessing, loky neither forks a process that may hold OpenGL nor reruns the user's script.
    lifeline, held_end = Pipe(duplex=False)
    pool = loky.ProcessPoolExecutor(workers, initializer=_start, initargs=(make_job, lifeline), env=ONE_THREAD)
    try:
        yield from in_order(lambda item: pool.submit(_run, item), items, QUEUED_PER_WORKER * workers)
        pool.shutdown()
    except BrokenExecutor as error:
        raise PermanenceError("A worker died, perhaps for lack of memory. Run again with fewer --workers.") from error
    finally:
        pool.shutdown(kill_workers=True)
        held_end.close()
        lifeline.close()


_worker: dict[str, Any] = {}


def _start(make_job: Callable[[], Any], lifeline: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    threading.Thread(target=_exit_with, args=(lifeline,), daemon=True).start()
    _worker["make_job"] = make_job


def _exit_with(lifeline: Any) -> None:
    """A parent that is killed outright cannot stop its workers, but every system closes its end of a pipe."""
    with suppress(EOFError, OSError):
        lifeline.recv_bytes()
    os._exit(1)


def _run(item: Any) -> Any:
    if "job" not in _worker:  # made here, because an error in `_start` would not reach the caller
        _worker["job"] = _worker["make_job"]()
    return _worker["job"](item)
