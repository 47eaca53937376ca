"""Combining clips into a study, on planted shapes."""

from dataclasses import replace

import numpy as np
import pytest

import apical
from apical.assess.contribution import Contribution
from apical.assess.study import ase_band, combine
from apical.assess.views import ViewEvidence
from apical.core.body import Body
from apical.measure.sizes import Sizes
from tests import files


def sizes(ef=50.0, length=80.0):
    """A cylinder half as wide as it is long, which shrinks alike in all directions."""
    shrink = np.array([1, (1 - ef / 100) ** (1 / 3)]) * length
    chamber = shrink[:, None] * np.r_[1, np.full(20, 0.5)]
    return Sizes(chamber, chamber[::-1] / 2, shrink, 2.5 * shrink, shrink / 2, np.ones(2))


LOOKS = {"A4C": ViewEvidence(1), "A2C": ViewEvidence(0), "A3C": ViewEvidence(1, 9, mirrored=True)}


def clip(name, view, ef=50.0, length=80.0, **more):
    return Contribution(
        name, LOOKS.get(view, view), sizes(ef, length), ef, **{"half_width": 8.0} | more
    )


def codes(study):
    return {finding.code for finding in study.findings}


def test_two_views_give_a_biplane_row():
    clips = [
        clip("a", "A4C", rate_bpm=60, biplane_share=0.75),
        clip("b", "A2C", biplane_share=0.75),
    ]
    study = combine(clips, Body("F", 180, 80))
    assert (study.status, study.method, study.clips_used) == ("ok", "biplane", ("a", "b"))
    assert study.edv_ml == pytest.approx(np.pi / 4 * 40**2 * 80 / 1000)
    assert (study.ef_percent, *study.ef_interval_percent) == pytest.approx((50, 44, 56))
    assert study.strain_percent == pytest.approx(100 * (0.5 ** (1 / 3) - 1))
    assert (study.la_emptying_percent, study.heart_rate_bpm) == pytest.approx((50, 60))
    assert (study.bsa_m2, study.edv_ml_m2) == pytest.approx((2, study.edv_ml / 2))
    assert combine(clips[1:]).method == "single-plane A2C"


def test_all_sound_clips_of_a_view_count_and_doubtful_spares_do_not():
    clips = [clip("a", "A4C", 48), clip("b", "A4C", 54), clip("c", "A4C", 44, doubted=True)]
    study = combine(clips)
    assert (study.status, study.clips_used, study.ef_percent) == (
        "ok",
        ("a", "b"),
        pytest.approx(51),
    )
    chosen = combine([replace(clips[0], counts=False), clips[1], replace(clips[2], counts=True)])
    assert (chosen.status, chosen.clips_used) == ("review", ("b", "c"))


def test_a_clip_with_no_scale_does_not_lose_the_volumes():
    study = combine(
        [clip("a", "A4C", length=300, calibrated=False), clip("b", "A4C", uncertainty=1)]
    )
    assert (study.clips_used, study.edv_ml) == (
        ("a", "b"),
        pytest.approx(combine([clip("b", "A4C")]).edv_ml),
    )


def test_a_view_with_no_scale_leaves_an_ef_and_no_volumes():
    study = combine([clip("a", "A4C", length=300, calibrated=False), clip("b", "A2C")])
    assert (study.ef_percent, study.edv_ml) == (pytest.approx(50), None)
    assert study.la_method == "single-plane A2C" and study.la_volume_ml > 0


def test_foreshortened_clips_are_left_out_or_doubted():
    study = combine([clip("a", "A4C", 55, 68), clip("b", "A4C")])
    assert (study.status, study.clips_used, "foreshortened" in codes(study)) == ("ok", ("b",), True)
    assert "foreshortened" in combine([clip("a", "A4C"), clip("b", "A2C", length=56)]).reason


@pytest.mark.parametrize(
    "other", [clip("b", "A4C", 64), clip("b", "A4C", 64, doubted=True), clip("b", "A2C", 64)]
)
def test_disagreement_marks_the_study_with_both_values(other):
    study = combine([clip("a", "A4C", 42), other])
    assert study.status == "review" and "42" in study.reason and "64" in study.reason


@pytest.mark.parametrize(
    ("signature", "odds", "confirmed", "method"),
    [
        ([1.0, 0], 0.1, True, "single-plane A4C"),
        ([0, 1.0], 0.99, False, "single-plane A4C"),
        ([0, 1.0], 0.99, True, "biplane"),
        ([0, 1.0], 0.1, False, "biplane"),
    ],
)
def test_one_recording_or_one_view_is_never_both_planes(signature, odds, confirmed, method):
    four = clip("a", ViewEvidence(0.99), signature=[1.0, 0])
    two = clip("b", ViewEvidence(odds, named="A2C"), signature=signature, view_confirmed=confirmed)
    assert combine([four, two]).method == method


@pytest.mark.parametrize(
    ("ef", "sex", "band"),
    [
        (29, None, "severely reduced"),
        (30, "F", "moderately reduced"),
        (53, None, "normal in men, mildly reduced in women"),
        (53, "M", "normal"),
        (53, "F", "mildly reduced"),
        (74, None, "normal in women, hyperdynamic in men"),
    ],
)
def test_the_ase_bands(ef, sex, band):
    assert ase_band(ef, sex) == band


def test_analyze_study_combines_paths_and_clips(demo, beating, tmp_path):
    body = {"PatientSex": "F", "PatientSize": "1.8", "PatientWeight": "80", "PatientID": "1"}
    path = files.write_dicom(tmp_path / "a", demo.frames, **body)
    still = files.write_dicom(tmp_path / "b", demo.frames[:1])
    study = apical.analyze_study([still, path, path, apical.Clip(beating)])
    assert (study.status, sorted(study.clips_used), study.sex) == ("ok", ["1", "3"], "F")
    assert study.edv_ml_m2 == pytest.approx(study.edv_ml / 2)
    with pytest.raises(apical.ApicalError, match="several patients"):
        apical.analyze_study([path, files.write_dicom(tmp_path / "c", demo.frames, PatientID="2")])
    with pytest.raises(apical.ApicalError, match="list of paths"):
        apical.analyze_study(path)
