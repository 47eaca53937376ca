"""The same jobs on Dask workers, which must see the same paths."""

import multiprocessing
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import pebble

from apical.core.errors import ApicalError
from apical.run.job import Job, Outcome, run_job
from apical.run.workers import Workers, start_pool

_per_thread = threading.local()
_MOST_WAIT_S = 60.0


@contextmanager
def cluster_workers(address: str, timeout_s: float) -> Iterator[Workers]:
    """A Dask scheduler's workers. It runs a job again elsewhere if its worker is lost."""
    try:
        from distributed import Client
    except ImportError:
        raise ApicalError("--scheduler needs an extra: pip install 'apical[dask]'") from None
    try:
        client = Client(address, timeout="10s", set_as_default=False)
    except OSError, ValueError:
        raise ApicalError("no Dask scheduler answers at that address") from None

    def capacity() -> int:
        """Twice the workers' threads. With none, wait a while for one, and say so."""
        patience, started = min(timeout_s, _MOST_WAIT_S), time.monotonic()
        if not client.nthreads():
            print(
                f"The Dask scheduler has no workers; waiting {patience:.0f} s for one.",
                file=sys.stderr,
            )
        while not (threads := sum(client.nthreads().values())):
            if time.monotonic() - started > patience:
                raise ApicalError("the Dask scheduler has no workers; start some, and run again")
            time.sleep(0.2)
        return 2 * int(threads)

    with client:
        executor = client.get_executor(pure=False)
        yield Workers(lambda job: executor.submit(_run_apart, _Unnamed(job), timeout_s), capacity)


class _Unnamed:
    """Wraps a job so that it prints without its path, since Dask logs a failed task's arguments."""

    def __init__(self, job: Job) -> None:
        self.job = job


def _run_apart(unnamed: _Unnamed, timeout_s: float) -> Outcome:
    """Run a job in this Dask thread's child process, so that a crash never takes the worker."""
    job = unnamed.job
    if not job.out.is_dir():
        raise ApicalError("a Dask worker cannot see the output folder; share it at the same path")
    multiprocessing.current_process().daemon = False  # A daemon may have no children.
    try:
        try:
            return _in_child(job, timeout_s)
        except RuntimeError, pebble.ProcessExpired:
            # A child that died while it was idle leaves its pool broken, through no fault of this
            # clip. So the clip gets one more try, in a new pool.
            return _in_child(job, timeout_s)
    except TimeoutError:
        raise
    except OSError as error:
        raise type(error)(error.errno, error.strerror) from None


def _in_child(job: Job, timeout_s: float) -> Outcome:
    pool = vars(_per_thread).pop("pool", None) or start_pool(1, 1)
    try:
        outcome: Outcome = pool.schedule(run_job, [job], timeout=timeout_s).result()
    except BaseException:
        pool.stop()
        raise
    _per_thread.pool = pool
    return outcome
