"""Each data set layout, on generated files, through to `apical evaluate`."""

import json

import cv2
import numpy as np
import pytest

from apical.core.errors import ApicalError
from apical.measure.metrics.overlap import dice
from apical.training.datasets.check import checked_map
from apical.training.datasets.echonet import tracing_mask
from apical.training.datasets.layouts import open_dataset
from apical.training.evaluation.run import evaluate_model
from tests import files
from tests.running import command, table


def chords(radius):
    """A long axis and 20 chords of an ellipse, as (row, end, (y, x))."""
    depths = np.linspace(-0.975, 0.975, 20)
    halves = radius * np.sqrt(1 - depths**2)
    ends = [
        [(56 + 36 * d, 56 - h), (56 + 36 * d, 56 + h)] for d, h in zip(depths, halves, strict=True)
    ]
    return np.array([[(20, 56), (92, 56)], *ends])


def ellipse(radius):
    rows, cols = np.indices((112, 112)) - 56
    return np.hypot(rows / 36, cols / radius) < 1


def test_tracings_are_never_tangled():
    turned = chords(18)
    turned[5::3] = turned[5::3, ::-1]
    stacked = np.concatenate([chords(17), chords(18), chords(25)])
    for rows in (chords(18), turned, stacked):
        assert dice(tracing_mask(rows, (112, 112)), ellipse(18)) > 0.98


def test_echonet(demo, tmp_path):
    frames = np.stack([cv2.resize(frame[20:210, 70:260], (112, 112)) for frame in demo.frames])
    lines = ["FileName,X1,Y1,X2,Y2,Frame"]
    for name in ("0XA", "0XB", "0XC"):
        files.write_video(tmp_path / "Videos" / f"{name}.avi", frames, "mjpeg", "avi")
    for name in ("0XA.avi", "0XB"):
        for frame, radius in ((4, 12), (19, 18)):
            lines += [f"{name},{x},{y},{u},{v},{frame}" for (y, x), (v, u) in chords(radius)]
    (tmp_path / "VolumeTracings.csv").write_text("\n".join(lines))
    (tmp_path / "FileList.csv").write_text(
        "FileName,EF,Split\n0XA,55,TRAIN\n0XB.avi,5,VAL\n0XC,5,VAL"
    )
    layout, (case,) = open_dataset(tmp_path, "validation")
    loaded = case.load()
    assert (layout, case.name, loaded.ed_es) == ("EchoNet-Dynamic", "0XB", (19, 4))
    assert loaded.annotations[4].structures == {1} and loaded.clip.spacing_mm is None
    found = evaluate_model(tmp_path, tmp_path / "scores")
    assert list(found["overlap"]) == ["cavity"]
    assert found["overlap"]["cavity"]["all"]["hd95_mm"] is None
    pair = next(
        r for r in table(tmp_path / "scores/measurements.csv") if r["quantity"] == "single-plane EF"
    )
    assert float(pair["labelled"]) == pytest.approx(100 * (1 - (12 / 18) ** 2), abs=2)


def test_a_plain_folder_tells_unlabelled_from_background(demo, demo_analysis, tmp_path):
    labels = demo_analysis.anatomy.labels
    files.write_dicom(tmp_path / "p1" / "a.dcm", demo.frames)
    (tmp_path / "p1" / "a_gt").mkdir()
    cv2.imwrite(str(tmp_path / "p1" / "a_gt" / "19.png"), labels[19])
    cv2.imwrite(str(tmp_path / "p1" / "a_gt" / "frame_004.png"), (labels[4] == 1) * np.uint8(255))
    _, (case,) = open_dataset(tmp_path, "all")
    loaded = case.load()
    assert {at: set(each.structures) for at, each in loaded.annotations.items()} == {
        4: {1},
        19: {1, 2, 3},
    }
    assert (case.patient, loaded.ed_es) == ("p1", (19, 4))


def test_a_model_scores_perfectly_against_its_own_labels(demo, demo_analysis, tmp_path):
    for name in ("four", "two"):
        files.write_nifti(tmp_path / f"{name}.nii.gz", demo.frames)
        files.write_nifti(tmp_path / f"{name}_gt.nii.gz", demo_analysis.anatomy.labels)
    (tmp_path / "dataset.csv").write_text(
        "File;Patient;Split;View\nfour.nii.gz;p;Val;4CH\ntwo;P;val;2CH"
    )
    said = command("evaluate", tmp_path, "-o", tmp_path / "scores").stdout
    found = json.loads((tmp_path / "scores" / "summary.json").read_text())
    assert "split validation, 1 patients" in said
    assert found["overlap"]["cavity"]["all"] == {
        "frames": 4,
        "dice": 1,
        "hd95_mm": 0,
        "mean_distance_mm": 0,
    }
    assert found["temporal_matching_error"] == {"four": 0, "two": 0}
    assert found["agreement"]["biplane EF"]["mae"]["value"] < 1.5
    assert len(table(tmp_path / "scores" / "cases.csv")) == 2 * 30 * 3
    for name in ("bland-altman.png", "worst-cases.png"):
        assert cv2.imread(str(tmp_path / "scores" / name)).std() > 5


def test_every_fault_is_reported_before_any_work(tmp_path):
    frames = np.ones((3, 16, 16), np.uint8)
    for name, labels in {
        "a": frames * 7,
        "b": frames[:, :8],
        "c": frames[:2],
        "d": frames * 0,
    }.items():
        files.write_nifti(tmp_path / f"{name}.nii", frames)
        files.write_nifti(tmp_path / f"{name}_gt.nii", labels)
    with pytest.raises(ApicalError, match=r"(?s)4 of 4.*label 7.*shape.*3 frames.*no frame"):
        list(checked_map(lambda case: case.load(), open_dataset(tmp_path, "all")[1]))
    (tmp_path / "dataset.csv").write_text("file,patient,split\na,p,train\nb,p,val")
    with pytest.raises(ApicalError, match="both training and validation"):
        open_dataset(tmp_path, "training")
