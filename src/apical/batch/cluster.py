"""The same jobs on Dask workers, which must see the same paths."""

import multiprocessing
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from apical.batch.job import Job, run_job
from apical.batch.workers import Crew, start_pool
from apical.core.errors import ApicalError
from apical.store.ledger import Record

_per_thread = threading.local()


@contextmanager
def cluster_crew(address: str, timeout_s: float) -> Iterator[Crew]:
    """A Dask scheduler's workers. It runs a job again elsewhere if its worker is lost."""
    try:
        from distributed import Client
    except ImportError:
        raise ApicalError("--scheduler needs an extra: pip install 'apical[dask]'") from None
    try:
        client = Client(address, timeout="10s", set_as_default=False)
    except (OSError, ValueError):
        raise ApicalError("no Dask scheduler answers at that address") from None
    with client, client.get_executor(pure=False) as executor:
        yield Crew(
            lambda job: executor.submit(_run_apart, _Unnamed(job), timeout_s),
            lambda: 2 * max(1, sum(client.nthreads().values())),
        )


class _Unnamed:
    """Dask logs a failed task's arguments, and a job's own text holds its path."""

    def __init__(self, job: Job) -> None:
        self.job = job


def _run_apart(unnamed: _Unnamed, timeout_s: float) -> Record:
    """Each Dask thread keeps one child process, so a crash or a hang never takes its worker."""
    job = unnamed.job
    if not job.out.is_dir():
        raise ApicalError("a Dask worker cannot see the output folder; share it at the same path")
    if not hasattr(_per_thread, "pool"):
        multiprocessing.current_process().daemon = False  # A daemon may have no children.
        _per_thread.pool = start_pool(1, 1)
    try:
        record: Record = _per_thread.pool.schedule(run_job, [job], timeout=timeout_s).result()
    except OSError as error:
        raise type(error)(error.errno, error.strerror) from None
    return record
