"""What a release stored still opens whole. The folders in `stored` never change."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest

import apical
from apical.cine.demo import demo_path
from apical.results.cine import write_mp4
from apical.results.layout import opaque_id
from tests import files
from tests.reviewing import Tab
from tests.running import inline, only_clip, table

STORED = Path(__file__).parent / "stored"
NAMED = {"study": "First visit", "arm": "'=A1", "patient_id": "007", "reference_ef_percent": "55.0"}


def opened(out):
    """The results in a folder, and what opening them said."""
    said = []
    return apical.open_results(out, say=said.append), " ".join(said)


def copied(name, tmp_path):
    return shutil.copytree(STORED / name, tmp_path / "out")


@pytest.fixture
def key(tmp_path, monkeypatch):
    """Puts the key of `format-2-named` in the user's settings."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "settings"))
    (folder := tmp_path / "settings" / "apical").mkdir(parents=True)
    return lambda: shutil.copyfile(STORED / "format-2-named.key", folder / "names.key")


@pytest.mark.parametrize("name", sorted(path.name for path in STORED.iterdir() if path.is_dir()))
def test_a_corrected_result_gives_the_tables_that_it_gave(name, tmp_path):
    stored, out = STORED / name, copied(name, tmp_path)
    results, said = opened(out)
    assert ("apical share" in said) == (name < "format-3") and "upgraded" not in opened(out)[1]
    results.write()
    for name in ("beats.csv", "studies.csv"):
        for then, now in zip(table(stored / name), table(out / name), strict=True):
            # Later releases have more values for a correction to change, and to miss.
            assert then.pop("notes", "") in now.get("notes", "")
            assert {*then.pop("corrected").split()} <= {*now["corrected"].split()}
            assert then.items() <= now.items()
    before = (only_clip(stored) / "corrections.json").read_bytes()
    corrections = results.clip(only_clip(out).name.removeprefix("clip-")).log.corrections
    assert corrections.decision == "accepted"
    assert {*map(str, corrections.outlines)} == {*json.loads(before)["outlines"]}
    assert before in [path.read_bytes() for path in out.rglob("corrections.json")]
    outlines = (only_clip(folder) / "outlines.npy" for folder in (out, stored))
    assert len(set(map(Path.read_bytes, outlines))) == 1


@pytest.mark.parametrize("at_hand", ["key", "tables", "neither"])
def test_sealed_names_come_from_the_key_or_the_tables_or_wait(at_hand, key, tmp_path):
    out = copied("format-2-named", tmp_path)
    if at_hand == "key":
        key()
    if at_hand != "tables":
        for name in ("clips.csv", "studies.csv"):
            (out / name).unlink()
    assert ("stay sealed" in opened(out)[1]) == (at_hand == "neither")
    if at_hand == "neither":
        ledger = (STORED / "format-2-named" / "ledger.sqlite").read_bytes()
        assert (out / "private" / "earlier" / "ledger.sqlite").read_bytes() == ledger
        assert "stay sealed" in opened(out)[1] and table(out / "studies.csv")[0]["ef_percent"]
        key()
        results, said = opened(out)
        results.write()
        assert not said
    (study,) = table(out / "studies.csv")
    assert NAMED.items() <= study.items()
    assert [row["source"][-9:] for row in table(out / "clips.csv")] == ["visit/IM0", "visit/IM1"]


def test_a_moved_export_finds_its_rows_in_an_upgraded_folder(demo, tmp_path):
    out = copied("format-2-named", tmp_path)
    who = {"StudyInstanceUID": "1.2.3", "PatientID": "007", "StudyDate": "20000102"}
    for name, frames in (("IM0", demo.frames), ("IM1", demo.frames[:1])):
        files.write_dicom(tmp_path / "moved" / name, frames, **who, AccessionNumber="A12")
    inline("analyze", tmp_path / "moved", "-o", out, "--identify")
    rows = [(row["file"], row["source"], row["decision"]) for row in table(out / "clips.csv")]
    assert rows == [("1", f"{tmp_path}/moved/IM0", "accepted"), ("2", f"{tmp_path}/moved/IM1", "")]
    (study,), (then,) = table(out / "studies.csv"), table(STORED / "format-2-named/studies.csv")
    assert (NAMED | {"study_id": then["study_id"]}).items() <= study.items()


def test_an_upgraded_clip_keeps_its_settings_when_it_is_analysed_again(tmp_path):
    out = copied("format-2", tmp_path)
    assert "1 analysed" in inline("analyze", demo_path(), "-o", out).stdout
    (row,), (then,) = table(out / "clips.csv"), table(STORED / "format-2" / "studies.csv")
    assert (row["file"], row["decision"], row["edv_ml"]) == ("1", "accepted", then["edv_ml"])


@pytest.mark.parametrize("chosen", [None, "A4C"])
def test_a_mirrored_four_chamber_look_leaves_the_ef_unless_a_reader_named_it(chosen, tmp_path):
    folder = only_clip(out := copied("format-2-named", tmp_path))
    corrections = json.loads((folder / "corrections.json").read_text())
    undecided = {"decision": None, "beats": None, "vouched": {}, "view": chosen}
    (folder / "corrections.json").write_text(json.dumps(corrections | undecided))
    np.save(folder / "outlines.npy", np.load(folder / "outlines.npy")[:, ::-1])
    with np.load(folder / "evidence.npz") as stored:
        evidence = dict(stored) | {"view_odds": np.array([0.8, 0.05, 0.15, 0, 0])}
    np.savez(folder / "evidence.npz", **evidence)
    results, _ = opened(out)
    assert results.clips()[0]["view"] == (chosen or "A3C")
    assert bool(table(out / "studies.csv")[0]["ef_percent"]) == bool(chosen)


@pytest.mark.parametrize(
    ("name", "damaged"), [("format-1", False), ("format-1", True), ("format-2", False)]
)
def test_older_pictures_are_remade_or_removed(name, damaged, tmp_path):
    folder = only_clip(out := copied(name, tmp_path))
    if damaged:
        (folder / "corrections.json").write_text("{")
    frames = apical.read(folder / "cine.mp4").frames.copy()
    for frame in frames:
        cv2.putText(frame, "SURNAME", (4, 16), 0, 0.5, 255, 1)
    write_mp4(folder / "cine.mp4", frames)
    for picture in ("overlay.mp4", "decomposition.mp4", "preview.png", "report.html"):
        (folder / picture).write_bytes(b"SURNAME")
    opened(out)
    remade = apical.read(folder / "cine.mp4").frames
    assert remade.shape == frames.shape and remade[:, :20, :90].max() < 12
    assert np.abs(remade.astype(int) - frames)[:, 80:200, 140:220].mean() < 4
    assert not any(b"SURNAME" in path.read_bytes() for path in folder.iterdir())
    if not damaged:
        tab = Tab(out)
        assert tab.live["decision"] == "accepted" and bool(tab.clip["ruler"]) == (
            name != "format-1"
        )


def test_a_ledger_of_format_1_takes_its_paths_from_its_table_once(tmp_path):
    out, source = copied("format-1", tmp_path), "/disc/Name/IM1"
    with closing(sqlite3.connect(out / "ledger.sqlite")) as old, old:
        old.execute("UPDATE files SET key = ?, reference_ef = 55", [opaque_id(source)])
    (out / "clips.csv").write_text(f"mine;source;status\nx;{source};ok\n")
    for _ in range(2):
        opened(out)[0].write()
        (row,) = table(out / "clips.csv")
        assert (row["source"], row["reference_ef_percent"]) == (source, "55.0")
        (out / "clips.csv").unlink()


def test_a_later_format_is_left_alone(out):
    path = out / "private" / "ledger.jsonl"
    path.write_text(later := path.read_text().replace('"format_version":3', '"format_version":4'))
    assert "later release" in inline("analyze", demo_path(), "-o", out, status=2).stderr
    assert path.read_text() == later
