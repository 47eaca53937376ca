"""The viewer's routes. All of them lie behind the run's token."""

import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any

from flask import Blueprint, Flask, Response, abort, request
from werkzeug.exceptions import HTTPException

from apical.core.errors import ApicalError
from apical.report import pages
from apical.store import layout
from apical.store.corrections import StaleError
from apical.store.ledger import open_ledger
from apical.store.review import Review, open_review
from apical.viewer.edits import page_edits, save_edits
from apical.viewer.guard import guard

WEB = Path(__file__).parent / "web"
_MOST_REQUEST_BYTES = 32_000_000
_WORKLIST = """
SELECT clip_id, status, reason, json_extract(row, '$.view') AS view,
    json_extract(row, '$.ef_percent') AS ef_percent, json_extract(row, '$.decision') AS decision
FROM clips WHERE stored AND clip_id IN (SELECT clip_id FROM files)
ORDER BY decision IS NOT NULL, doubt DESC, clip_id
"""


def make_app(out: Path, token: str, on_saved: Callable[[], None]) -> Flask:
    """The application for one output folder. `on_saved` is called after each correction."""
    out = out.resolve()
    modules = {path.stem: path for folder in (pages.WEB, WEB) for path in folder.glob("*.js")}
    nonce = secrets.token_urlsafe()
    routes = Blueprint("viewer", __name__, url_prefix=f"/{token}")

    def opened(clip_id: str) -> Review:
        folder = layout.clip_folder(out, clip_id)
        if not folder.is_dir() or not all(
            p.resolve().is_relative_to(out) for p in folder.iterdir()
        ):
            abort(404, "there is no such clip in this folder")
        return open_review(folder)

    @routes.get("/")
    def page() -> str:
        imports = {name: f"./modules/{name}.js" for name in modules}
        return pages.templates(WEB).get_template("viewer.html").render(imports=imports, nonce=nonce)

    @routes.get("/modules/<name>.js")
    def module(name: str) -> Response:
        return Response((modules.get(name) or abort(404)).read_bytes(), mimetype="text/javascript")

    @routes.get("/clips")
    def worklist() -> list[dict[str, Any]]:
        with open_ledger(out) as ledger:
            return [dict(row) for row in ledger.sql(_WORKLIST)]

    @routes.get("/clips/<clip_id>")
    def clip(clip_id: str) -> dict[str, Any]:
        review = opened(clip_id)
        return pages.clip_data(review) | {"edits": page_edits(review)}

    @routes.get("/clips/<clip_id>/cine")
    def cine(clip_id: str) -> Response:
        return Response(pages.stored_bytes(opened(clip_id), layout.CINE), mimetype="video/mp4")

    @routes.put("/clips/<clip_id>/corrections")
    def correct(clip_id: str) -> dict[str, Any]:
        answer = save_edits(opened(clip_id), request.get_json())
        on_saved()
        return answer

    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = _MOST_REQUEST_BYTES
    app.register_blueprint(routes)
    guard(app, token, nonce)
    for kind in (ApicalError, OSError, HTTPException):
        app.register_error_handler(kind, _plain_error)
    return app


def _plain_error(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        text, status = error.description, error.code
    elif isinstance(error, OSError):
        text, status = f"the change was not saved: {error.strerror}", 507
    else:
        text, status = str(error), 409 if isinstance(error, StaleError) else 422
    return Response(text, status, mimetype="text/plain")
