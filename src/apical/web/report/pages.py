"""The pages that get sent: a clip's report, a study's report, and the folder's index."""

import base64
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2.bccache import Bucket
from markupsafe import Markup
from platformdirs import user_cache_path

from apical import __version__
from apical.core.atomic import replacing, write_bytes
from apical.core.errors import ApicalError
from apical.core.views import VIEWS
from apical.measure.metrics.agreement import agreement
from apical.measure.quantities import CLIP_QUANTITIES
from apical.results import layout
from apical.results.clip import StoredClip
from apical.results.columns import QUANTITIES, STUDY_VALUES
from apical.results.groups import Group
from apical.results.results import Results
from apical.web.report import overview, sheet, stress
from apical.web.report.agreement import Comparison
from apical.web.report.sheet import Sheet
from apical.web.report.stills import data_url

WEB = Path(__file__).parent / "web"


class _CompiledTemplates(jinja2.FileSystemBytecodeCache):
    """Spares each worker the compiling, which takes longer than a report. It may be unusable."""

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            Path(self.directory).mkdir(parents=True, exist_ok=True)
            super().dump_bytecode(bucket)


def write_report(clip: StoredClip) -> None:
    """Write a clip's report: one file, with the numbers, the stills, the cine and its player."""
    page = templates().get_template("report.html").render(sheet=Sheet(clip))
    write_bytes(clip.result.folder / layout.REPORT, page.encode())


def write_study_report(results: Results, study: dict[str, Any]) -> None:
    """Write a study's report from its summary, with the least doubtful clip of each view."""
    views: dict[str, Sheet | str] = {}
    for view in VIEWS:
        clip_id = study[f"{view.lower()}_clip_id"]
        try:
            if clip_id:
                views[view] = Sheet(results.clip(clip_id, study["study_id"]), brief=True)
        except ApicalError as error:
            views[view] = str(error)
    exam = overview.exam_page(results, results.grouping.by_id[study["study_id"]])
    page = templates().get_template("study.html").render(study=study, views=views, exam=exam)
    path = layout.study_report(results.folder, study["study_id"])
    path.parent.mkdir(exist_ok=True)
    write_bytes(path, page.encode())


def stress_page(results: Results, stages: Sequence[Group], *, linked: bool = True) -> str:
    """A stress exam's page. Unless it is `linked`, it points to no other page."""
    exam, template = stress.stress_exam(results, stages), templates().get_template("stress.html")
    return template.render(exam=exam, unlinked=not linked, ES_STEP=stress.STEPS)


def write_index(results: Results, compared: Sequence[Comparison]) -> None:
    """Write `index.html`. The agreement's bootstrapped intervals are left to its table."""
    agreements = []
    for each in compared:
        ours, theirs, _ = zip(*each.triples, strict=True)
        agreements.append((each, agreement(ours, theirs, intervals=False)))
    template = templates().get_template("index.html")
    page = template.generate(
        blinded=results.blinded,
        found=overview.overview(results),
        columns=overview.COLUMNS,
        agreements=agreements,
    )
    with replacing(results.folder / layout.INDEX) as path, path.open("w", encoding="utf-8") as file:
        file.writelines(page)


@cache
def templates(*others: Path) -> jinja2.Environment:
    """The pages' templates, which escape all text. `others` are more folders to look in."""
    loader = jinja2.FileSystemLoader([WEB, *others])
    environment = jinja2.Environment(
        loader=loader,
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=_CompiledTemplates(str(user_cache_path("apical", appauthor=False))),
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters["number"] = sheet.number
    environment.filters["base64"] = lambda content: Markup(base64.b64encode(content).decode())
    environment.globals |= {
        "styles": lambda *names: Markup(
            "".join(loader.get_source(environment, n)[0] for n in names)
        ),
        "inline_modules": _inline_modules,
        "known": sheet.known,
        "main_quantity": sheet.main_quantity,
        "clip_page": overview.clip_page,
        "QUANTITIES": QUANTITIES,
        "SHORT_LABELS": sheet.SHORT_LABELS,
        "CLIP_QUANTITIES": CLIP_QUANTITIES,
        "STUDY_VALUES": STUDY_VALUES,
        "VIEWS": VIEWS,
        "VERSION": __version__,
    }
    return environment


@cache
def _inline_modules() -> dict[str, str]:
    """An import map that holds the modules themselves, so that they need no bundler."""
    return {
        path.stem: data_url("text/javascript", path.read_bytes())
        for path in sorted(WEB.glob("*.js"))
    }
