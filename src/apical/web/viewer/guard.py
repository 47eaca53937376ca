"""Keep other pages, other names for this machine and other people on it away from the viewer."""

import secrets
from urllib.parse import urlsplit

from flask import Flask, Response, abort, request

_LOOPBACK = ("127.0.0.1", "localhost")


def guard(app: Flask, token: str, nonce: str) -> None:
    """Check every request's Host, Origin and token, and let the page load nothing from elsewhere.

    The token is in the path and not in a cookie, which other ports on this machine would be sent.
    """
    policy = (
        f"default-src 'none'; script-src 'self' 'nonce-{nonce}'; style-src 'nonce-{nonce}'; "
        "connect-src 'self'; media-src blob:; img-src 'self' data:; "
        "base-uri 'none'; frame-ancestors 'none'"
    )

    @app.before_request
    def check() -> None:
        if urlsplit(request.host_url).hostname not in _LOOPBACK:
            abort(403, "the viewer answers only at 127.0.0.1")
        if request.origin not in (None, f"http://{request.host}"):
            abort(403, "the viewer answers only its own page")
        if not secrets.compare_digest(request.path.split("/")[1].encode(), token.encode()):
            abort(403, "open the address that `apical view` printed")

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.setdefault("Content-Security-Policy", policy)
        response.headers["Referrer-Policy"] = "same-origin"
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Cache-Control"] = "no-store"
        return response
