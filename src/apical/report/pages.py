"""A clip's self-contained report, and a run's index."""

import base64
import json
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from apical.core.errors import ApicalError
from apical.io.atomic import replacing, write_bytes
from apical.report.payload import fixed_part, live_part
from apical.store.layout import CINE, INDEX, OVERLAYS, REPORT
from apical.store.ledger import Ledger
from apical.store.listing import file_rows
from apical.store.review import Review

WEB = Path(__file__).parent / "web"


def clip_data(review: Review) -> dict[str, Any]:
    """All that the player needs, apart from the cine."""
    overlays = json.loads(stored_bytes(review, OVERLAYS))
    return {"clip": fixed_part(review) | {"overlays": overlays}, "live": live_part(review)}


def stored_bytes(review: Review, name: str) -> bytes:
    """A file in a clip's folder."""
    try:
        return (review.result.folder / name).read_bytes()
    except OSError:
        raise ApicalError(f"the clip's {name} is missing; analyse it again") from None


def write_report(review: Review) -> None:
    """One file, with the cine and the player inside it."""
    page = (
        templates()
        .get_template("report.html")
        .render(
            data=clip_data(review),
            cine=base64.b64encode(stored_bytes(review, CINE)).decode(),
            imports=_inline_modules(),
        )
    )
    write_bytes(review.result.folder / REPORT, page.encode())


def write_index(ledger: Ledger, agreement: Sequence[Mapping[str, Any]]) -> None:
    """Counts, a link to each report, and why the other files were not measured."""
    page = (
        templates()
        .get_template("index.html")
        .generate(
            counts=dict(ledger.sql("SELECT status, count(*) FROM listing GROUP BY 1").fetchall()),
            clips=file_rows(ledger, "stored AND NOT duplicate", "doubt DESC, clip_id"),
            reasons=ledger.sql(
                "SELECT status, reason, count(*) AS files FROM listing "
                "WHERE status IN ('refused', 'failed') GROUP BY 1, 2 ORDER BY 3 DESC LIMIT 50"
            ).fetchall(),
            agreement=agreement,
        )
    )
    with replacing(ledger.out / INDEX) as path, path.open("w", encoding="utf-8") as file:
        file.writelines(page)


@cache
def templates(*others: Path) -> jinja2.Environment:
    """The pages' templates, which escape all text."""
    loader = jinja2.FileSystemLoader([WEB, *others])
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment


@cache
def _inline_modules() -> dict[str, str]:
    """An import map that holds the modules themselves, so that they need no bundler."""
    return {
        path.stem: f"data:text/javascript;base64,{base64.b64encode(path.read_bytes()).decode()}"
        for path in sorted(WEB.glob("*.js"))
    }
