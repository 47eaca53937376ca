"""The viewer and the pages, in a folder of 5,000 studies, 10,000 clips and 100,000 files."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

import msgspec
from msgspec.structs import replace

import apical
from apical.results import layout
from apical.results.clip import folder_stamp, open_clip
from apical.results.files import File, Said
from apical.results.ledger import Ledger
from apical.results.stored import as_raw
from apical.web.report.pages import write_index, write_report, write_study_report
from benchmarks.bench import Bench, run, timed

STUDIES, CLIPS_EACH, FILES_EACH = 5000, 2, 20


def viewer(bench: Bench) -> Iterator[str]:
    """The viewer is timed while it rewrites the tables, as it does after each edit."""
    out = bench.folder()
    run("analyze", bench.clip("a4c_acuson.dcm"), "-o", out)
    folder = next(out.glob("clip-*"))
    results = apical.open_results(out)
    study = results.summary(next(iter(results.grouping))).row
    yield f"a clip's report: {1000 * timed(lambda: write_report(open_clip(folder))):.0f} ms"
    seconds = timed(lambda: write_study_report(results, study))
    yield f"a study's report, one view: {1000 * seconds:.0f} ms"
    multiply(folder)
    yield f"opening the folder: {timed(lambda: apical.open_results(out), 1):.1f} s"
    results = apical.open_results(out)
    seconds = timed(lambda: write_index(results, []), 1)
    megabytes = (out / layout.INDEX).stat().st_size / 1e6
    yield f"index.html of {STUDIES * FILES_EACH:,} files: {seconds:.1f} s, {megabytes:.1f} MB"
    yield from answers(out, f"clips/{folder.name.removeprefix('clip-')}")


def answers(out: Path, clip: str) -> Iterator[str]:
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


def multiply(folder: Path) -> None:
    """Add simulated studies. Their clips have the real one's rows, and stubs for files."""
    ledger = Ledger(out := folder.parent)
    ledger.records.follow()
    record = ledger.records.items[folder.name.removeprefix("clip-")]
    for number in range(2, 2 + STUDIES * FILES_EACH):
        study, name = divmod(number - 2, FILES_EACH)
        said = Said(study=f"visit {study}")
        file = File(number, f"/scans/{study}/IM{name}", study=f"{study:016x}", said=said)
        if name >= CLIPS_EACH:
            ledger.put_files([replace(file, status="refused", reason=f"reason {name % 4}")])
            continue
        (copy := layout.clip_folder(out, clip_id := f"{number:016x}")).mkdir()
        for page in (layout.RESULT, layout.REPORT, layout.FRAMES):
            (copy / page).touch()
        gives = as_raw([msgspec.json.decode(record.contribution)[0] | {"clip_id": clip_id}])
        ledger.records.put(
            clip_id, own := replace(record, contribution=gives, stamp=folder_stamp(copy))
        )
        ledger.written.put(copy.name, own.page_stamp)
        ledger.put_files([replace(file, clip_id=clip_id)])
    for journal in (ledger.files, ledger.records):
        journal.save()
    results = apical.open_results(out)
    for group in results.grouping:
        (path := layout.study_report(out, group.id)).touch()
        ledger.written.put(path.name, results.summary(group).stamp)
    ledger.written.save()
    results.save_cache()
