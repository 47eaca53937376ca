"""The viewer and the pages, in a folder of 5,000 studies, 10,000 clips and 100,000 files."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

from apical.results import layout
from apical.results.clip import open_clip
from apical.results.entries import Entry
from apical.results.ledger import open_ledger
from apical.results.listing import Listing
from apical.results.private import seal
from apical.results.records import record_of
from apical.results.studies import mark_reported, refresh_studies
from apical.web.report.pages import write_index, write_report, write_study_report
from benchmarks.bench import Bench, run, timed

STUDIES, CLIPS_EACH, FILES_EACH = 5000, 2, 20


def viewer(bench: Bench) -> Iterator[str]:
    """The viewer is timed while it rewrites the tables, as it does after each edit."""
    out = bench.folder()
    run("analyze", bench.clip("a4c_acuson.dcm"), "-o", out)
    folder = next(out.glob("clip-*"))
    with open_ledger(out) as ledger:
        study = next(Listing(ledger).studies())
    yield f"a clip's report: {1000 * timed(lambda: write_report(open_clip(folder))):.0f} ms"
    seconds = timed(lambda: write_study_report(out, study))
    yield f"a study's report, one view: {1000 * seconds:.0f} ms"
    _multiply(folder)
    with open_ledger(out) as ledger:
        seconds = timed(lambda: write_index(Listing(ledger), []), 1)
    megabytes = (out / layout.INDEX).stat().st_size / 1e6
    yield f"index.html of {STUDIES * FILES_EACH:,} files: {seconds:.1f} s, {megabytes:.1f} MB"
    yield from _answers(out, f"clips/{folder.name.removeprefix('clip-')}")


def _answers(out: Path, clip: str) -> Iterator[str]:
    words = [sys.executable, "-m", "apical", "view", str(out), "--no-browser"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout is not None
        address = server.stdout.readline().split()[-1]

        def ask(path: str, body: Any = None) -> Any:
            content = json.dumps(body).encode() if body else None
            request = Request(address + path, content, {"Content-Type": "application/json"})
            return json.load(build_opener(ProxyHandler({})).open(request))

        def edit() -> None:
            action = "undo" if shown["live"]["decision"] else "accept"
            shown.update(ask(f"{clip}/actions", {"action": action, "stamp": shown["stamp"]}))

        try:
            for name, path in (("worklist", "studies"), ("a search", "studies?search=visit+4321")):
                started, count = time.perf_counter(), len(ask(path)["studies"])
                first, later = time.perf_counter() - started, timed(partial(ask, path))
                yield f"{name}, {count:,} found: {first:.1f} s at first, then {1000 * later:.0f} ms"
            shown = ask(clip)
            yield f"opening a clip: {1000 * timed(lambda: ask(clip)):.0f} ms"
            yield f"an edit, saved and measured: {1000 * timed(edit, 15):.0f} ms"
        finally:
            server.kill()


def _multiply(folder: Path) -> None:
    """Add simulated studies. Their clips have the real one's rows, and empty files for pages."""
    out, record = folder.parent, record_of(open_clip(folder))
    with open_ledger(out) as ledger:
        ledger.connection.execute("PRAGMA synchronous = OFF")
        entries = []
        for number in range(STUDIES * FILES_EACH):
            study, name = divmod(number, FILES_EACH)
            sealed = seal({"source": f"/scans/{study}/IM{name}", "study": f"visit {study}"})
            entry = Entry(f"{number:x}", own_study=f"{study:016x}", sealed=sealed)
            if name >= CLIPS_EACH:
                entries.append(entry._replace(status="refused", reason=f"reason {name % 4}"))
                continue
            copy = layout.clip_folder(out, clip_id := f"{number:016x}")
            copy.mkdir()
            for page in (layout.REPORT, layout.FRAMES):
                (copy / page).touch()
            gives = (record.contribution or {}) | {"clip_id": clip_id}
            stamp = layout.folder_stamp(copy)
            ledger.put_clip(
                clip_id, replace(record, contribution=gives, stamp=stamp, reported=True)
            )
            entries.append(entry._replace(clip_id=clip_id))
        ledger.put_entries(entries)
        refresh_studies(ledger)
        summaries = list(Listing(ledger).studies())
        mark_reported(ledger, summaries)
    for summary in summaries:
        layout.study_report(out, summary["study_id"]).touch()
