"""The viewer's answers, in a folder whose ledger lists ten thousand clips."""

import json
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

from apical.store.layout import LEDGER
from benchmarks.bench import Bench, run, timed

_MANY = """
CREATE TEMP TABLE numbers AS WITH RECURSIVE n(i) AS
    (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 9999) SELECT printf('%016x', i) AS id FROM n;
INSERT INTO clips SELECT id, recipe, status, reason, doubt, stored, 0, row, plane, beats
    FROM clips, numbers;
INSERT INTO files (key, reason, clip_id) SELECT id, '', id FROM numbers;
"""


def viewer(bench: Bench) -> Iterator[str]:
    """Each edit is timed while the last one's tables are being rewritten."""
    out = bench.folder()
    run("analyze", bench.clip("a4c_handheld.mp4"), "-o", out)
    clip = f"clips/{next(out.glob('clip-*')).name.removeprefix('clip-')}"
    with closing(sqlite3.connect(out / LEDGER)) as ledger:
        ledger.executescript(_MANY)
    words = [sys.executable, "-m", "apical", "view", str(out), "--no-browser"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout is not None
        address = server.stdout.readline().split()[-1]

        def ask(path: str, body: Any = None) -> Any:
            content, method = (json.dumps(body).encode(), "PUT") if body else (None, "GET")
            request = Request(
                address + path, content, {"Content-Type": "application/json"}, method=method
            )
            return json.load(build_opener(ProxyHandler({})).open(request))

        def edit() -> None:
            edits["revision"] = ask(f"{clip}/corrections", edits)["revision"]

        try:
            edits = ask(clip)["edits"] | {"decision": "accepted"}
            yield f"worklist of {len(ask('clips')):,}: {1000 * timed(lambda: ask('clips')):.0f} ms"
            yield f"opening a clip: {1000 * timed(lambda: ask(clip)):.0f} ms"
            yield f"an edit, saved and measured: {1000 * timed(edit, 15):.0f} ms"
        finally:
            server.terminate()
