"""The viewer's routes. All of them lie behind the run's token."""

import secrets
from pathlib import Path
from typing import Any

from flask import Blueprint, Flask, Response, abort, request
from werkzeug.exceptions import HTTPException

from apical.core.errors import ApicalError
from apical.results import layout
from apical.results.clip import StaleError, StoredClip, change_clip, open_clip
from apical.results.corrections import UNDO, Log
from apical.results.following import follow_clip
from apical.results.ledger import open_ledger
from apical.results.studies import refresh_studies
from apical.web.report import pages
from apical.web.report.payload import fixed_part, live_part
from apical.web.report.sheet import picture_bytes
from apical.web.viewer import actions, answers, scale
from apical.web.viewer.guard import guard
from apical.web.viewer.keeper import TableKeeper
from apical.web.viewer.outlining import outline_in_full
from apical.web.viewer.worklist import FILTERS, Worklist, outcome

_MOST_REQUEST_BYTES = 1_000_000
_PICTURES = {layout.CINE: "video/mp4", layout.PREVIEW: "image/png"}
Answer = dict[str, Any]


def make_app(
    out: Path,
    token: str,
    keeper: TableKeeper,
    *,
    reader: str | None = None,
    model: Path | None = None,
) -> Flask:
    """The application for one output folder. `reader` is the name that each step is saved under."""
    nonce, routes = secrets.token_urlsafe(), Blueprint("viewer", __name__, url_prefix=f"/{token}")
    _add_page(routes, nonce, reader)
    _add_reading(routes, out.resolve(), keeper, reader)
    _add_writing(routes, out.resolve(), keeper, reader, model and model.resolve())
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = _MOST_REQUEST_BYTES
    app.register_blueprint(routes)
    guard(app, token, nonce)
    for kind in (ApicalError, OSError, HTTPException):
        app.register_error_handler(kind, _plain_error)
    return app


def _add_page(routes: Blueprint, nonce: str, reader: str | None) -> None:
    folders = (pages.WEB, answers.WEB)
    modules = {path.stem: path for folder in folders for path in folder.glob("*.js")}

    @routes.get("/")
    def page() -> str:
        imports = {name: f"./modules/{name}.js" for name in modules}
        values = {"imports": imports, "nonce": nonce, "reader": reader, "filters": FILTERS}
        return answers.rendered("viewer.html", **values)

    @routes.get("/modules/<name>.js")
    def module(name: str) -> Response:
        return Response((modules.get(name) or abort(404)).read_bytes(), mimetype="text/javascript")


def _add_reading(routes: Blueprint, out: Path, keeper: TableKeeper, reader: str | None) -> None:
    worklist = Worklist()

    @routes.get("/studies")
    def studies() -> Answer:
        """The worklist; but only its `version` if the page has that one already."""
        asked = [request.args.get(name, "") for name in ("filter", "search", "keep")]
        with open_ledger(out) as ledger:
            # A running analysis leaves the summaries until its end.
            refresh_studies(ledger)
            written = (out / layout.LEDGER).stat()
            version = layout.opaque_id(written.st_mtime_ns, written.st_size, asked)
            answer = {"version": version, "unwritten": keeper.fault}
            if version == request.args.get("version"):
                return answer
            return answer | worklist.listed(ledger, asked[0] or "all", *asked[1:])

    @routes.get("/clips/<clip_id>")
    def clip(clip_id: str) -> Answer:
        opened = open_clip(_folder(out, clip_id))
        fixed = fixed_part(opened) | {"ruler": scale.ruler_marks(opened.result)}
        return answers.clip_answer(opened) | {"clip": fixed}

    @routes.get("/clips/<clip_id>/outlines")
    def outlines(clip_id: str) -> Answer:
        opened = open_clip(_folder(out, clip_id))
        return {"clip": fixed_part(opened, overlays=False), "live": live_part(opened)}

    @routes.get("/clips/<clip_id>/context")
    def context(clip_id: str) -> Answer:
        with open_ledger(out) as ledger:
            return answers.context(ledger, clip_id, request.args.get("study"), reader)

    @routes.get("/clips/<clip_id>/<name>")
    def picture(clip_id: str, name: str) -> Response:
        kind = _PICTURES.get(name) or abort(404)
        content = picture_bytes(open_clip(_folder(out, clip_id)), name)
        missing = f"the clip's {name} is missing; analyse it again"
        return Response(content or abort(404, missing), mimetype=kind)


def _add_writing(
    routes: Blueprint, out: Path, keeper: TableKeeper, reader: str | None, model: Path | None
) -> None:
    @routes.post("/clips/<clip_id>/actions")
    def act(clip_id: str) -> Answer:
        """Save one step, unless the clip has changed since the `stamp` that the page shows."""
        folder, asked, shown = _folder(out, clip_id), _asked(), []

        def change(clip: StoredClip) -> Log:
            shown.append(clip)
            return actions.next_log(clip, asked, reader)

        with open_ledger(out) as ledger:
            before = answers.study_of(ledger, clip_id, asked.get("study"))
            clip = change_clip(folder, str(asked.get("stamp")), change)
            keeper.request()
            follow_clip(ledger, clip_id)
            refresh_studies(ledger)
            after = answers.study_of(ledger, clip_id, asked.get("study"))
            said = _said(answers.clip_name(ledger, clip_id), shown[0], clip, before, after)
            return answers.clip_answer(clip) | {
                "said": said,
                "context": answers.context(ledger, clip_id, asked.get("study"), reader),
            }

    @routes.post("/clips/<clip_id>/scale")
    def try_scale(clip_id: str) -> Answer:
        """What a scale would give. Nothing is saved."""
        clip = open_clip(_folder(out, clip_id))
        _, corrections = actions.corrected(clip, _asked() | {"action": "set_scale"})
        return scale.scale_outcome(clip, corrections)

    @routes.post("/clips/<clip_id>/outline")
    def outline(clip_id: str) -> Answer:
        with open_ledger(out) as ledger:
            outline_in_full(ledger, open_clip(_folder(out, clip_id)), model)
            refresh_studies(ledger)
        keeper.request()
        return {}


def _said(
    name: str, old: StoredClip, new: StoredClip, before: Answer | None, after: Answer | None
) -> str:
    """What a step was, and what it did to the study."""
    if new.log is old.log:
        return f"{name} was like that already."
    action, undone = new.log.steps[-1].action, old.log.undoable
    what = f"Undone: {undone.action}" if action == UNDO and undone else f"Saved: {action}"
    sentences = [f"{what} ({name}).", *actions.remarks(old, new)]
    if before and after:
        was, now = outcome(before), outcome(after)
        sentences += [
            f"The study is unchanged: {now}." if was == now else f"The study: {was} → {now}."
        ]
    return " ".join(sentences)


def _asked() -> Answer:
    asked = request.get_json()
    return asked if isinstance(asked, dict) else abort(400, "expected a JSON object")


def _folder(out: Path, clip_id: str) -> Path:
    """A clip's folder, provided that no link in it leads out of the output folder."""
    folder = layout.clip_folder(out, clip_id)
    if not folder.is_dir() or not all(p.resolve().is_relative_to(out) for p in folder.iterdir()):
        abort(404, "there is no such clip in this folder")
    return folder


def _plain_error(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        text, status = error.description, error.code
    elif isinstance(error, OSError):
        what = "nothing was loaded" if request.method == "GET" else "the change was not saved"
        text, status = f"{what}: {error.strerror}", 507
    else:
        text, status = str(error), 409 if isinstance(error, StaleError) else 422
    return Response(text, status, mimetype="text/plain")
