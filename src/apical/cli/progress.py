"""A progress bar with the time left; in a log file, a line now and then."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

_LOG_EVERY_S = 30


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """A function to tell a stage's name, how much of it is done, and its size."""
    if not sys.stderr.isatty():
        yield _Log()
        return

    from rich import progress
    from rich.console import Console

    columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting")

        def show(stage: str, done: int, total: int) -> None:
            bar.update(task, description=stage, completed=done, total=total)

        yield show


def say(remark: str) -> None:
    """Tell the user something beside the command's own output."""
    print(f"apical: {remark}", file=sys.stderr)


class _Log:
    def __init__(self) -> None:
        self._since, self._done, self._total = time.monotonic(), 0, 0

    def __call__(self, stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        if total == self._total and done > self._done:
            if now - self._since < _LOG_EVERY_S:
                return
            left = timedelta(
                seconds=round((now - self._since) / (done - self._done) * (total - done))
            )
            print(f"{stage}: {done:,} of {total:,}, {left} left", file=sys.stderr, flush=True)
        self._since, self._done, self._total = now, done, total
