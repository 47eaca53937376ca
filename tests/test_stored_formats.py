"""What an earlier release stored still opens whole. The folders in `stored` never change."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest

import apical
from apical.results.cine import write_mp4
from apical.results.clip import open_clip
from apical.results.layout import opaque_id
from apical.results.ledger import open_ledger
from apical.web.report.publish import publish
from tests.running import only_clip, table

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("stored", sorted(STORED.iterdir()), ids=lambda p: p.name)
def test_a_corrected_result_gives_the_tables_that_it_gave(stored, tmp_path):
    out = shutil.copytree(stored, tmp_path / "out")
    with open_ledger(out) as ledger:
        publish(ledger)
    for name in ("beats.csv", "studies.csv"):
        for then, now in zip(table(stored / name), table(out / name), strict=True):
            # Later releases have more values for a correction to change.
            assert {*then.pop("corrected").split()} <= {*now["corrected"].split()}
            assert then.items() <= now.items()
    corrections = json.loads((only_clip(stored) / "corrections.json").read_text())
    opened = open_clip(only_clip(out)).log.corrections
    assert (opened.decision, {*map(str, opened.outlines)}) == (
        "accepted",
        {*corrections["outlines"]},
    )
    for name in ("corrections.json", "outlines.npy"):
        assert (only_clip(out) / name).read_bytes() == (only_clip(stored) / name).read_bytes()


@pytest.mark.parametrize("damaged", [False, True])
def test_the_pictures_of_format_1_are_remade_or_removed(damaged, tmp_path):
    out = shutil.copytree(STORED / "format-1", tmp_path / "out")
    folder = only_clip(out)
    if damaged:
        (folder / "corrections.json").write_text("{")
    frames = apical.read(folder / "cine.mp4").frames.copy()
    for frame in frames:
        cv2.putText(frame, "SURNAME", (4, 16), 0, 0.5, 255, 1)
    write_mp4(folder / "cine.mp4", frames)
    for name in ("overlay.mp4", "decomposition.mp4", "preview.png", "report.html"):
        (folder / name).write_bytes(b"SURNAME")
    with open_ledger(out) as ledger:
        publish(ledger)
    remade = apical.read(folder / "cine.mp4").frames
    assert remade.shape == frames.shape and remade[:, :20, :90].max() < 12
    assert np.abs(remade.astype(int) - frames)[:, 80:200, 140:220].mean() < 4
    assert not any(b"SURNAME" in path.read_bytes() for path in folder.iterdir())


def test_a_ledger_of_format_1_takes_its_paths_from_its_table_once(tmp_path):
    out, source = shutil.copytree(STORED / "format-1", tmp_path / "out"), "/disc/Name/IM1"
    with closing(sqlite3.connect(out / "ledger.sqlite")) as old, old:
        old.execute("UPDATE files SET key = ?, reference_ef = 55", [opaque_id(source)])
    (out / "clips.csv").write_text(f"mine;source;status\nx;{source};ok\n")
    for _ in range(2):
        with open_ledger(out) as ledger:
            publish(ledger)
        (row,) = table(out / "clips.csv")
        assert (row["source"], row["reference_ef_percent"]) == (source, "55.0")
        (out / "clips.csv").unlink()
