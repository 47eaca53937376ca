"""Serve the viewer on loopback, and keep the tables in step with the corrections."""

import logging
import secrets
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import waitress

from apical.core.errors import ApicalError
from apical.report.publish import follow_all_corrections, publish
from apical.store.ledger import open_ledger
from apical.viewer.app import make_app


class TableKeeper:
    """Rewrites the tables in the background. Requests that arrive meanwhile share one rewrite."""

    def __init__(self, out: Path) -> None:
        self._out = out
        self._waiting = threading.Lock()
        self._pool = ThreadPoolExecutor(1)

    def request(self) -> None:
        """Ask for the tables to follow."""
        if self._waiting.acquire(blocking=False):
            self._pool.submit(self._rewrite)

    def close(self) -> None:
        """Finish what was asked for."""
        self._pool.shutdown()

    def _rewrite(self) -> None:
        self._waiting.release()
        try:
            with open_ledger(self._out) as ledger:
                publish(ledger)
        except (OSError, ApicalError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            print(f"apical: corrections are saved, but the tables lag: {cause}", file=sys.stderr)


def serve(out: Path, port: int, ready: Callable[[str], None]) -> None:
    """Serve until interrupted, telling `ready` the address."""
    with open_ledger(out) as ledger:
        follow_all_corrections(ledger)
    keeper, token = TableKeeper(out), secrets.token_urlsafe(24)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    try:
        server = waitress.create_server(
            make_app(out, token, keeper.request), host="127.0.0.1", port=port
        )
    except OSError as error:
        raise ApicalError(f"cannot listen on port {port}: {error.strerror}") from None
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # An edit's answer must not queue behind the rewriting of a long table.
    sys.setswitchinterval(0.0002)
    keeper.request()
    try:
        ready(f"http://127.0.0.1:{server.effective_port}/{token}/")
        server.run()
    finally:
        keeper.close()
