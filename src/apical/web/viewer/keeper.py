"""Keep the tables and the reports in step with the corrections, in the background."""

import threading
import time

from apical.core.errors import ApicalError
from apical.results.results import Results

_LEAST_RETRY_S = 2.0


class TableKeeper:
    """Requests that arrive during a rewrite share the next one. A failed one is tried again."""

    def __init__(self, results: Results) -> None:
        self.fault: str | None = None
        """Why the tables lag behind the corrections, for as long as they do."""
        self._results, self._due, self._closing = results, False, False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._keep, daemon=True)

    def start(self) -> None:
        """Catch up with what an earlier run left unwritten, and then wait for requests."""
        self.request()
        self._thread.start()

    def request(self) -> None:
        """Ask for the tables to follow."""
        with self._changed:
            self._due = True
            self._changed.notify()

    def close(self) -> None:
        """Finish what was asked for, with one last try at anything that is unwritten."""
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join()

    def _keep(self) -> None:
        retry_s = None
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._due or self._closing, retry_s)
                due, closing, self._due = self._due or self.fault, self._closing, False
            started = time.monotonic()
            if due:
                self.fault = self._rewrite()
            if closing:
                return
            # A large folder takes long to rewrite, and retries must leave time for the reader.
            took_s = time.monotonic() - started
            retry_s = max(_LEAST_RETRY_S, 2 * took_s) if self.fault else None

    def _rewrite(self) -> str | None:
        try:
            self._results.write()
        except OSError as error:
            return f"cannot write to the output folder ({error.strerror})"
        except ApicalError as error:
            return str(error)
        except Exception as error:  # The reader must hear of it, and this thread must live on.
            return f"writing them stopped on an unexpected {type(error).__name__}"
        return None
