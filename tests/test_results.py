"""`apical.open_results`, and what a folder keeps from one run to the next."""

import errno
import gzip
import shutil
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas
import pydicom
import pytest
import SimpleITK

import apical
from apical.cine.recording import recording_digest
from apical.core.errors import TransientError
from apical.measure.disks import fit_disks
from apical.results import clip as stored_clip
from tests import files
from tests.reviewing import Tab, clip_id, published
from tests.running import by_name, inline, only_clip, remux, table, tables

pytest_plugins = ["tests.review_fixtures"]


def test_the_tables_are_typed_and_are_those_on_disk(exams):
    results, first = apical.open_results(str(exams)), clip_id(exams, "first.dcm")
    for rows, path in (
        (results.clips(), "clips.csv"),
        (results.studies(), "studies.csv"),
        (results.beats(), "beats.csv"),
        (results.frames(first), f"clip-{first}/frames.csv"),
    ):
        ours, written = pandas.DataFrame(rows), pandas.read_csv(exams / path)
        assert list(ours)[-len(written.columns) :] == list(written) and len(ours) == len(written)
        assert ours["strain_percent"].dtype == float
        np.testing.assert_allclose(ours["strain_percent"], written["strain_percent"], atol=0.006)
    assert len(results.frames()) == 3 * 30 + 90
    with pytest.raises(apical.ApicalError, match="found no results"):
        apical.open_results(exams / "studies")


def test_a_correction_is_assessed_once_and_reaches_the_files_and_other_readers(out):
    results, other, clip = apical.open_results(out), apical.open_results(out), clip_id(out)
    (before,) = results.beats()
    frame = before["es_frame"] + np.int64(2)
    assert results.clip(clip).assessment
    assessed = stored_clip._assess.cache_info().misses
    results.correct(clip, "move_beat", beat=before["beat_id"], phase="es_frame", frame=frame)
    assert stored_clip._assess.cache_info().misses == assessed + 1
    assert other.beats()[0]["es_frame"] == frame == int(table(out / "beats.csv")[0]["es_frame"])
    results.correct(clip, "undo", reader="A. Reader")
    assert other.beats() == [before] and other.clip(clip).log.steps[-1].reader == "A. Reader"
    for words, fields, cause in (
        ((clip, "set_view"), {"view": "PLAX"}, "PLAX"),
        ((clip, "polish"), {}, "polish"),
        (("0" * 16, "accept"), {}, "no such clip"),
    ):
        with pytest.raises(apical.ApicalError, match=cause):
            results.correct(*words, **fields)


def test_an_export_has_the_corrected_cavity_on_its_cines_grid(exams, tmp_path):
    tab, results = Tab(exams, "first.dcm"), apical.open_results(exams)
    tab.redraw(frame := tab.beat["es_frame"], 1.2)
    cine, labels = map(SimpleITK.ReadImage, results.export(tab.clip_id, tmp_path / "slicer"))
    for part in ("GetSize", "GetSpacing", "GetOrigin", "GetDirection"):
        assert getattr(cine, part)() == getattr(labels, part)()
    tracing = results.clip(tab.clip_id).assessment.tracing
    image, mask = (SimpleITK.GetArrayFromImage(each)[frame] for each in (cine, labels))
    area_mm2 = (mask == 1).sum() * np.prod(labels.GetSpacing()[:2])
    assert area_mm2 == pytest.approx(fit_disks(tracing.outlines[frame], tracing.pixel).area, 0.03)
    assert image[mask == 1].mean() < image[mask == 2].mean() and (mask == 3).any()


def test_a_rerun_keeps_settings_and_outputs_until_told(demo, tmp_path):
    source, out = files.write_video(tmp_path / "a.mp4", demo.frames), tmp_path / "out"
    inline("analyze", source, "-o", out, "--spacing", 0.9, "--no-mirrored")
    before, video = tables(out), only_clip(out) / "overlay.mp4"
    with patch("apical.run.analyze.observe_source", side_effect=AssertionError):
        for options in (["--video"], []):
            assert "0 analysed" in inline("analyze", source, "-o", out, *options).stdout
            assert tables(out) == before and by_name(out)["a.mp4"]["edv_ml"] and video.exists()
    automatic, tab = apical.read(video).frames.astype(int), Tab(out)
    tab.redraw(frame := tab.beat["es_frame"], 1.3)
    published(out)
    assert np.abs(apical.read(video).frames - automatic).sum((1, 2)).argmax() == frame
    inline("analyze", source, "-o", out, "--forget-settings", "--no-video")
    assert not by_name(out)["a.mp4"]["edv_ml"] and not video.exists()


def test_a_failed_rerun_keeps_the_earlier_result(demo, tmp_path):
    source, out = files.write_video(tmp_path / "a.mp4", demo.frames), tmp_path / "out"
    inline("analyze", source, "-o", out)
    before = tables(out)
    with patch("apical.run.analyze.observe_source", side_effect=TransientError("no memory")):
        done = inline("analyze", source, "-o", out, "--spacing", 0.9, status=1)
    assert "file 1 keeps its earlier result: no memory" in done.stderr and tables(out) == before
    inline("analyze", source, "-o", out)
    assert by_name(out)["a.mp4"]["edv_ml"]


@pytest.mark.parametrize("name", ["a", "again"])
@pytest.mark.parametrize(
    "change", [{"ImageComments": "sent again"}, {"SOPInstanceUID": "1.2.9"}, {"codec": "rle"}]
)
def test_a_rejection_stands_when_its_image_comes_again(name, change, demo, tmp_path):
    exam, out = {"StudyInstanceUID": "1.2", "SOPInstanceUID": "1.2.3"}, tmp_path / "out"
    files.write_dicom(tmp_path / "in" / "a", demo.frames, **exam)
    (tmp_path / "list.csv").write_text("file,study\nin/a,V1\n")
    inline("analyze", tmp_path / "in", "-o", out, "--manifest", tmp_path / "list.csv")
    apical.open_results(out).correct(clip_id(out), "reject", write=False)
    files.write_dicom(tmp_path / "in" / name, demo.frames, **exam | change)
    inline("analyze", tmp_path / "in", "-o", out, status=None)
    rows = [(row["study"], row["status"], row["files"]) for row in table(out / "studies.csv")]
    assert rows == [("V1", "refused", "1")]
    assert table(out / "clips.csv")[0]["decision"] == "rejected"


def test_a_recording_is_known_by_its_pixels_and_how_they_are_read(demo, tmp_path):
    video, frames = files.write_video(tmp_path / "a.mp4", demo.frames), demo.frames[:4]
    volume, small = files.write_nifti(tmp_path / "a.nii.gz", frames), [files.region((0, 0, 9, 9))]
    (tmp_path / "b.nii").write_bytes(gzip.decompress(volume.read_bytes()))
    recordings = [
        [video, remux(video, tmp_path / "b.mp4", title="Anonymised")],
        [remux(video, tmp_path / "c.mp4", rotation=90)],
        [volume, tmp_path / "b.nii"],
        [files.write_dicom(tmp_path / name, frames, ProtocolName=name) for name in "ab"],
        [files.write_dicom(tmp_path / "c", frames, SequenceOfUltrasoundRegions=small)],
        [files.write_dicom(tmp_path / "d", frames, FrameTime=20)],
    ]
    digests = [set(map(recording_digest, copies)) for copies in recordings]
    assert len(set.union(*digests)) == sum(map(len, digests)) == len(recordings)


def test_a_decision_on_one_study_leaves_another_alone(demo, tmp_path):
    export, out = tmp_path / "in", tmp_path / "out"
    source = files.write_dicom(export / "one" / "a", demo.frames, PatientID="1")
    shutil.copytree(source.parent, export / "two")
    files.write_dicom(export / "three" / "b", demo.frames, PatientID="2")
    inline("analyze", export, "-o", out, "--study-by", "folder")
    results = apical.open_results(out)
    one, three, two = results.clips()
    with pytest.raises(apical.ApicalError, match="several studies"):
        results.correct(one["clip_id"], "count", counts=False)
    results.correct(one["clip_id"], "count", counts=False, study_id=one["study_id"])
    results.correct(three["clip_id"], "reject")
    measured = [row["study_id"] for row in table(out / "studies.csv") if row["ef_percent"]]
    assert measured == [two["study_id"]]


def test_two_visits_are_never_combined_and_share_no_reference(demo, tmp_path):
    visits = [
        files.write_dicom(tmp_path / "in" / day, demo.frames, StudyDate=day, PatientID="1")
        for day in ("20240110", "20240412")
    ]
    (tmp_path / "list.csv").write_text("file,study,reference_ef\nin,V,60\n")
    out = tmp_path / "out"
    assert "several" in inline("analyze", "--manifest", tmp_path / "list.csv", "-o", out).stderr
    rows = [(row["findings"], row["reference_ef_percent"]) for row in table(out / "studies.csv")]
    assert rows == [("mixed_dates reference_shared", "")] * 2
    assert not (out / "agreement.csv").exists()
    with pytest.raises(apical.ApicalError, match="several dates"):
        apical.analyze_study(visits)


def test_a_study_outlives_a_damaged_file_but_not_a_wrong_call(demo, tmp_path):
    sound = files.write_dicom(tmp_path / "a", demo.frames, StageName="Peak")
    (tmp_path / "b").write_bytes(sound.read_bytes()[:5000])
    study = apical.analyze_study([tmp_path / "b", sound, tmp_path / "gone"])
    assert (study.clips_used, study.ase_band) == (("1",), None) and study.ef_percent
    assert [note[:7] for note in study.notes if note.startswith("file")] == ["file 0:", "file 2:"]
    with pytest.raises(apical.ApicalError, match="frame rate"):
        apical.analyze_study([sound], fps=-1)


def test_a_stress_exam_has_a_row_a_reference_and_a_report_for_each_stage(data, tmp_path):
    exam, out = tmp_path / "exam", tmp_path / "out"
    exam.mkdir()
    for name in ("IM02", "IM08"):
        shutil.copy(data / "stress_exam" / name, exam)
    (tmp_path / "list.csv").write_text("file,stage,reference_ef,ref_la_volume\nexam,Baseline,60,50")
    inline("analyze", "--manifest", tmp_path / "list.csv", "-o", out, "--dicom-sr")
    rows = table(out / "studies.csv")
    cells = ("stage", "reference_ef_percent", "reference_la_volume_ml")
    assert [[*map(row.get, cells), bool(row["ase_band"])] for row in rows] == [
        ["Baseline", "60.0", "50.0", True],
        ["Low Dose", "", "", False],
    ]
    for row in rows:
        report = pydicom.dcmread(out / "dicom-sr" / f"study-{row['study_id']}.dcm")
        assert row["stage"] in [each.value for each in report.iterall() if each.VR == "UT"]


@pytest.mark.parametrize(
    "tags",
    [
        {"SpecificCharacterSet": ["", "ISO 2022 IR 87"], "PatientName": "Roe^Anna=鈴木^花"},
        {"StudyTime": "10:16:02", "StudyDate": "2000.01.02"},
        {"PatientBirthDate": "00000000", "StudyTime": "9999", "PatientName": "Roe"},
    ],
)
@pytest.mark.filterwarnings("ignore:Invalid value")
def test_an_odd_header_still_gets_its_structured_report(tags, demo, tmp_path):
    source = files.write_dicom(tmp_path / "a", demo.frames, **tags)
    inline("analyze", source, "-o", tmp_path / "out", "--dicom-sr")
    (path,) = (tmp_path / "out" / "dicom-sr").iterdir()
    report = pydicom.dcmread(path)
    assert report.PatientName == tags.get("PatientName", "") and b"79986-6" in path.read_bytes()


def test_on_a_full_disk_the_viewer_says_what_was_saved(out, monkeypatch):
    tab, opened = Tab(out), Path.open

    def full(where):
        def open_unless_full(path, mode="r", *more, **options):
            if where in str(path) and mode != "rb":
                raise OSError(errno.ENOSPC, "No space left on device")
            return opened(path, mode, *more, **options)

        monkeypatch.setattr(Path, "open", open_unless_full)

    full("corrections.json")
    tab.act("accept", 507)
    assert "not saved" in tab.said and Tab(out).live["decision"] is None
    full(".cache")
    tab.act("accept")
    assert Tab(out).live["decision"] == "accepted"


def test_slice_files_are_parts_of_their_clip(demo, tmp_path):
    count, rows, cols = demo.frames.shape
    for name, frames in (("beating", demo.frames), ("frozen", demo.frames[[0] * count])):
        (folder := tmp_path / "in" / name).mkdir(parents=True)
        for index, frame in enumerate(frames):
            (folder / f"s{index:03}.raw").write_bytes(frame.tobytes())
        (folder / "a.mhd").write_text(
            f"ObjectType = Image\nNDims = 3\nDimSize = {cols} {rows} {count}\n"
            f"ElementType = MET_UCHAR\nElementDataFile = s%03d.raw 0 {count - 1} 1\n"
        )
    inline("analyze", tmp_path / "in", "-o", tmp_path / "out")
    assert [bool(row["ef_percent"]) for row in table(tmp_path / "out/clips.csv")] == [True, False]


def test_a_file_that_is_copied_and_later_deleted_keeps_its_number_and_study(demo, tmp_path):
    export, out = tmp_path / "export", tmp_path / "out"
    first = files.write_dicom(export / "a" / "first", demo.frames)
    files.write_dicom(export / "a" / "second", demo.frames[2:])
    (tmp_path / "list.csv").write_text("file,study\nexport/a,T7")
    inline("analyze", export, "-o", out, "--manifest", tmp_path / "list.csv")
    before = table(out / "studies.csv")
    shutil.copy(first, export / "copy")
    inline("analyze", export, "-o", out)
    first.unlink()
    inline("analyze", export, "-o", out)
    assert table(out / "studies.csv") == before
    assert [(row["file"], row["source"][-4:]) for row in table(out / "clips.csv")] == [
        ("1", "copy"),
        ("2", "cond"),
    ]
