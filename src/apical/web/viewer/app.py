"""The viewer's routes. All of them lie behind the run's token."""

import secrets
from collections.abc import Callable

from flask import Blueprint, Flask, Response, abort, request
from werkzeug.exceptions import HTTPException

from apical.core.corrections import REJECTIONS
from apical.core.errors import ApicalError, StaleError
from apical.results import layout
from apical.results.actions import corrected
from apical.results.clip import StoredClip
from apical.results.exams import stress_exams
from apical.results.results import Results
from apical.web.report import pages
from apical.web.report.payload import atrial_outlines, fixed_part, live_part
from apical.web.report.sheet import picture_bytes
from apical.web.viewer import actions, answers, scale
from apical.web.viewer.answers import Answer
from apical.web.viewer.guard import guard
from apical.web.viewer.keeper import TableKeeper
from apical.web.viewer.worklist import FILTERS, Worklist

_MOST_REQUEST_BYTES = 1_000_000
_REPORT_POLICY = "frame-ancestors 'none'"
"""A report holds the rest of its policy itself."""
_PICTURES = {layout.CINE: "video/mp4", layout.PREVIEW: "image/png"}


def make_app(
    results: Results,
    token: str,
    keeper: TableKeeper,
    *,
    reader: str | None = None,
    outline: Callable[[str], None],
) -> Flask:
    """The application for one output folder.

    `reader` is the name that each step is saved under, and `outline` outlines a clip in full.
    """
    nonce, routes = secrets.token_urlsafe(), Blueprint("viewer", __name__, url_prefix=f"/{token}")
    _add_page(routes, nonce, reader)
    _add_reading(routes, results, keeper, reader)
    _add_writing(routes, results, keeper, reader, outline)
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
        return answers.rendered("viewer.html", **values, rejections=REJECTIONS)

    @routes.get("/modules/<name>.js")
    def module(name: str) -> Response:
        return Response((modules.get(name) or abort(404)).read_bytes(), mimetype="text/javascript")


def _add_reading(
    routes: Blueprint, results: Results, keeper: TableKeeper, reader: str | None
) -> None:
    worklist, started = Worklist(results), secrets.token_hex()

    @routes.get("/studies")
    def studies() -> Answer:
        """The worklist; but only its `version` if the page has that one already."""
        asked = [request.args.get(name, "") for name in ("filter", "search", "keep")]
        results.refresh()
        version = layout.opaque_id(started, results.version, asked)
        answer = {"version": version, "unwritten": keeper.fault}
        if version == request.args.get("version"):
            return answer
        return answer | worklist.listed(asked[0] or "all", *asked[1:])

    @routes.get("/exams/<study_id>")
    def exam(study_id: str) -> Response:
        """The page of a stage's whole exam, as it is written to the folder."""
        results.refresh()
        group = results.grouping.by_id.get(study_id) or abort(404)
        stages = stress_exams(results.grouping).get(group) or abort(404)
        for clip in (clip for stage in stages for clip in results.summary(stage).row["clips"]):
            _check_folder(results, clip["clip_id"])
        page = pages.stress_page(results, stages, linked=False)
        return Response(page, headers={"Content-Security-Policy": _REPORT_POLICY})

    @routes.get("/clips/<clip_id>")
    def clip(clip_id: str) -> Answer:
        opened = _clip(results, clip_id, request.args.get("study"))
        fixed = fixed_part(opened) | {"ruler": scale.ruler_marks(opened.result)}
        fixed["atria"] = atrial_outlines(opened)
        return answers.clip_answer(opened) | {"clip": fixed}

    @routes.get("/clips/<clip_id>/outlines")
    def outlines(clip_id: str) -> Answer:
        opened = _clip(results, clip_id)
        return {"clip": fixed_part(opened, overlays=False), "live": live_part(opened)}

    @routes.get("/clips/<clip_id>/context")
    def context(clip_id: str) -> Answer:
        results.refresh()
        return answers.context(results, clip_id, request.args.get("study"), reader)

    @routes.get("/clips/<clip_id>/<name>")
    def picture(clip_id: str, name: str) -> Response:
        kind = _PICTURES.get(name) or abort(404)
        content = picture_bytes(_clip(results, clip_id), name)
        missing = f"the clip's {name} is missing; analyse it again"
        return Response(content or abort(404, missing), mimetype=kind)


def _add_writing(
    routes: Blueprint,
    results: Results,
    keeper: TableKeeper,
    reader: str | None,
    outline_in_full: Callable[[str], None],
) -> None:
    @routes.post("/clips/<clip_id>/actions")
    def act(clip_id: str) -> Answer:
        """Save one step, unless the clip has changed since the `stamp` that the page shows."""
        asked = _asked()
        action = actions.asked_action(asked, _clip(results, clip_id).result.stage)
        group = results.group_of(clip_id, asked.get("study")) or abort(404)
        before = results.summary(group).row
        old, new = results.change(clip_id, action, reader, group.id, str(asked.get("stamp")))
        group = results.group_of(clip_id, group.id) or group
        name = answers.clip_name(results, clip_id, group.id)
        try:
            said = [f"{name} was like that already."]
            if new.log is not old.log:
                said = [*actions.clip_remarks(name, old, new)]
                said += actions.study_remarks(group, before, results.summary(group).row)
            return answers.clip_answer(new) | {
                "said": " ".join(said),
                "context": answers.context(results, clip_id, group.id, reader),
            }
        finally:
            keeper.request()

    @routes.post("/clips/<clip_id>/scale")
    def try_scale(clip_id: str) -> Answer:
        """What a scale would give. Nothing is saved."""
        clip = _clip(results, clip_id)
        action = actions.asked_action(_asked() | {"action": "set_scale"}, clip.result.stage)
        return scale.scale_outcome(clip, corrected(clip, action)[1])

    @routes.post("/clips/<clip_id>/outline")
    def outline(clip_id: str) -> Answer:
        outline_in_full(_clip(results, clip_id).result.clip_id)
        keeper.request()
        return {}


def _asked() -> Answer:
    asked = request.get_json()
    return asked if isinstance(asked, dict) else abort(400, "expected a JSON object")


def _clip(results: Results, clip_id: str, study_id: object = None) -> StoredClip:
    _check_folder(results, clip_id)
    return results.clip(clip_id, study_id)


def _check_folder(results: Results, clip_id: str) -> None:
    """Go on only if no link in a clip's folder leads out of the output folder."""
    out, folder = results.folder, layout.clip_folder(results.folder, clip_id)
    if not folder.is_dir() or not all(p.resolve().is_relative_to(out) for p in folder.iterdir()):
        abort(404, "there is no such clip in this folder")


def _plain_error(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        text, status = error.description, error.code
    elif isinstance(error, OSError):
        what = "nothing was loaded" if request.method == "GET" else "the change was not saved"
        text, status = f"{what}: {error.strerror}", 507
    else:
        text, status = str(error), 409 if isinstance(error, StaleError) else 422
    return Response(text, status, mimetype="text/plain")
