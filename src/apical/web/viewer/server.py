"""Serve the viewer on loopback."""

import logging
import secrets
import signal
import sys
from collections.abc import Callable

import waitress

from apical.core.errors import ApicalError, UnwrittenError
from apical.results.results import Results
from apical.web.viewer.app import make_app
from apical.web.viewer.keeper import TableKeeper


def serve(
    results: Results,
    port: int,
    ready: Callable[[str], None],
    *,
    reader: str | None = None,
    outline: Callable[[str], None],
) -> None:
    """Serve until interrupted, telling `ready` the address. The rest is as for `make_app`."""
    keeper, token = TableKeeper(results), secrets.token_urlsafe(24)
    app = make_app(results, token, keeper, reader=reader, outline=outline)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    try:
        server = waitress.create_server(app, host="127.0.0.1", port=port, threads=6)
    except OSError as error:
        raise ApicalError(f"cannot listen on port {port}: {error.strerror}") from None
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # An edit's answer must not queue behind the rewriting of a long table.
    sys.setswitchinterval(0.0002)
    keeper.start()
    try:
        ready(f"http://127.0.0.1:{server.effective_port}/{token}/")
        server.run()
    finally:
        keeper.close()
    if keeper.fault:
        raise UnwrittenError(
            f"the corrections are saved, but the tables lag: {keeper.fault}; "
            "the next `apical view` or `apical analyze` catches them up"
        )
