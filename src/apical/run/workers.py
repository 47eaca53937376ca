"""Run jobs in worker processes, so that a decoder that crashes or hangs costs one clip."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass

import pebble

from apical.core.errors import ApicalError
from apical.run.job import Job, Outcome, run_job

_THREAD_VARIABLES = ("OPENCV_FOR_THREADS_NUM", "OMP_NUM_THREADS")


@dataclass(frozen=True)
class Workers:
    """Somewhere to send jobs, and how many to keep in hand."""

    submit: Callable[[Job], Future[Outcome]]
    capacity: Callable[[], int]

    def outcomes(self, jobs: Iterable[Job]) -> Iterator[tuple[Job, Outcome]]:
        """Each job as it ends, with its outcome."""
        running: dict[Future[Outcome], Job] = {}
        waiting = iter(jobs)
        while True:
            capacity = self.capacity()
            while len(running) < capacity and (job := next(waiting, None)):
                running[self.submit(job)] = job
            if not running:
                return
            # Waking now and then notices a cluster that has lost all of its workers.
            for future in wait(running, 5, FIRST_COMPLETED).done:
                yield running.pop(future), _outcome(future)


@contextmanager
def local_workers(workers: int, threads: int, timeout_s: float) -> Iterator[Workers]:
    """Processes on this machine, each with its share of the cores."""
    pool = start_pool(workers, threads)
    try:
        yield Workers(
            lambda job: pool.schedule(run_job, [job], timeout=timeout_s), lambda: 2 * workers
        )
    finally:
        pool.stop()
        pool.join()


def start_pool(workers: int, threads: int) -> pebble.ProcessPool:
    """Fresh interpreters, which start at the first job and end when this process does."""
    context = multiprocessing.get_context("spawn")
    return pebble.ProcessPool(workers, initializer=_prepare, initargs=[threads], context=context)


def available_cores() -> int:
    """The cores that this process may use."""
    return os.process_cpu_count() or 1


def _prepare(threads: int) -> None:
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(threads)), OPENBLAS_NUM_THREADS="1")
    os.environ["NUMPY_MADVISE_HUGEPAGE"] = "0"  # So that the empty parts of masks take no memory.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Native decoders print their complaints, and those can hold a path.
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _outcome(future: Future[Outcome]) -> Outcome:
    try:
        return future.result()
    except TimeoutError:
        reason = "it took too long, so a decoder probably hung; raise --timeout if it is sound"
    except pebble.ProcessExpired:
        reason = "its worker died: a decoder crashed, or memory ran out"
    except MemoryError:
        reason = "not enough memory for this clip; use fewer --workers"
    except OSError, ApicalError:
        raise
    except Exception as error:
        reason = f"its analysis stopped on an unexpected {type(error).__name__}"
    return Outcome("failed", reason, final=False)
