"""Exports: inventory, duplicates, studies and manifests."""

import shutil

import numpy as np
import pytest

from apical.assess.grouping import Identity
from apical.cine.facts import file_facts
from apical.core.errors import ApicalError
from apical.run.manifest import Manifest, parse_spacing
from tests import files
from tests.running import by_name, inline, table


def test_a_mixed_export(demo, tmp_path):
    export, study = tmp_path / "export", {"StudyInstanceUID": "1.2.3", "SOPInstanceUID": "1.2.3.4"}
    first = files.write_dicom(export / "a" / "IM1", demo.frames, **study)
    shutil.copy(first, export / "a" / "IM2")
    files.write_dicom(export / "b" / "IM3", demo.frames, "rle", **study)
    files.write_dicom(export / "b" / "still", demo.frames[:1], StudyInstanceUID="1.2.3")
    files.write_dicom(export / "ct", demo.frames, Modality="CT")
    (export / "=notes.txt").write_text("not a picture")
    (export / "a" / "loop").symlink_to(export)
    (export / "itself").symlink_to(export / "itself")
    out = export / "results"
    for _ in range(2):
        inline("analyze", export, "-o", out, status=1)
    rows = by_name(out)
    assert {name: row["status"] for name, row in rows.items()} == {
        **dict.fromkeys(("IM1", "IM2", "IM3"), "ok"),
        **dict.fromkeys(("still", "ct", "=notes.txt"), "refused"),
        "itself": "failed",
    }
    assert [rows[name]["duplicate"] for name in ("IM1", "IM2", "IM3")] == ["", "yes", "yes"]
    assert all(
        row["reason"] and not row["ef_percent"] for row in rows.values() if row["status"] != "ok"
    )
    (found,) = (row for row in table(out / "studies.csv") if row["ef_percent"])
    assert (found["files"], found["measured_clips"], found["method"]) == (
        "2",
        "1",
        "single-plane A4C",
    )
    assert found["edv_ml"] == rows["IM1"]["edv_ml"]


def test_a_header_rules_a_file_out_with_no_pixels_read(tmp_path):
    doppler = [files.region((0, 0, 8, 8)), files.region((2, 2, 6, 6), data_type=2)]
    frames = np.zeros((5, 8, 8), np.uint8)
    path = files.write_dicom(
        tmp_path / "a", frames, SequenceOfUltrasoundRegions=doppler, PixelData=None
    )
    facts = file_facts(path)
    assert facts.frames == 5 and "Doppler" in facts.refusal


def test_clips_are_paired_only_when_the_user_says_so(demo, tmp_path):
    export, out = tmp_path / "export", tmp_path / "out"
    files.write_video(export / "four.mp4", demo.frames)
    files.write_video(export / "two.mp4", demo.frames[::-1])
    inline("analyze", export, "-o", out)
    assert len(table(out / "studies.csv")) == 2
    inline("analyze", export, "-o", out, "--study-by", "folder")
    assert [row["measured_clips"] for row in table(out / "studies.csv")] == ["2"]

    inline("analyze", export, "-o", out)
    assert len(table(out / "studies.csv")) == 1
    inline("analyze", export, "-o", out, "--study-by", "dicom")
    assert len(table(out / "studies.csv")) == 2


def test_numbered_frames_are_a_clip_only_when_asked(demo, tmp_path):
    folder, out = files.write_pictures(tmp_path / "frames", demo.frames), tmp_path / "out"
    assert "add --frames" in inline("analyze", folder, "-o", out, status=1).stderr
    assert [row["status"] for row in table(out / "clips.csv")] == ["refused"] * 30
    for options in (["--frames"], []):
        inline("analyze", folder, "-o", out, *options)
        assert [row["status"] for row in table(out / "clips.csv")] == ["ok"]


def test_a_folder_with_tables_of_its_own_is_left_alone(demo, tmp_path):
    (tmp_path / "clips.csv").write_text("mine")
    inline("analyze", files.write_dicom(tmp_path / "a", demo.frames), "-o", tmp_path, status=2)
    assert (tmp_path / "clips.csv").read_text() == "mine"


CLEAN = "file,study,view,spacing,reference_ef\nsub/é.mp4,P1,A4C,0.5,55.5\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("é", "e\u0301").replace("P1", "P1\u00a0").encode(),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        "sep=;\nFile;Study;View;Spacing (mm);Reference EF (%)\n"
        "sub\\é.mp4;P1;4ch;0,5;55,5 %\n".encode(),
        "Our list,,\n\n EF , FILE,note,Study ID,VIEW,spacing,\n,,\n"
        '55.5,É.MP4,"a,b",p1,a4c,.5,\n'.encode(),
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved(content, tmp_path):
    (tmp_path / "list.csv").write_bytes(content)
    path = str(tmp_path / "export" / "sub" / "é.mp4")
    said = Manifest.read(tmp_path / "list.csv").said_of(path, Identity())
    assert (said.given.view, said.given.spacing_mm) == ("A4C", (0.5, 0.5))
    assert (said.study.upper(), said.references["ef_percent"].value) == ("P1", 55.5)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("name,study\na,1", "no header with file"),
        ("file,ef\na,0.55", "row 2, column reference_ef"),
        ("file,ef\na,55,5", "more cells"),
        ("file,view\na,A4C\na,A2C", "differs from"),
        ("file,ef,LVEF\na,50,60", "two columns"),
        ('file,study\n"a,1\nb,2', "quote"),
        ("file,mirrored\na,maybe", "yes or no"),
        ("file\na", "fits several files"),
    ],
)
def test_an_ambiguous_manifest_gets_a_message(content, cause, tmp_path):
    (tmp_path / "list.csv").write_text(content)
    with pytest.raises(ApicalError, match=cause):
        Manifest.read(tmp_path / "list.csv").check([tmp_path / "x/a", tmp_path / "y/a"])


@pytest.mark.parametrize(
    "text", ["0.3x0.25", "0,3 x 0,25 mm", "0.3,0.25", "0.3, 0.25", "0.3\\0.25"]
)
def test_a_spacing_as_people_type_it(text):
    assert parse_spacing(text) == (0.3, 0.25)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_names_and_signs_survive_each_encoding(encoding, tmp_path):
    minus = "-" if encoding == "cp1252" else "\u2212"
    rows = (
        f"/exports/{n},{name},A4C,0.85,41.2,{minus}12.5" for n, name in enumerate(("Al", "Zoë"))
    )
    text = "\n".join(["file,study,view,spacing,reference_ef,reference_strain", *rows])
    (tmp_path / "list.csv").write_text(text, encoding)
    said = Manifest.read(tmp_path / "list.csv").lines[1].said
    assert (said.study, said.references["strain_percent"].value) == ("Zoë", -12.5)
