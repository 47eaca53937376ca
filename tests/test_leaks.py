"""No picture shows a name, whatever else goes wrong; and the heart is still there to be read."""

from dataclasses import replace

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import apical
from apical.cine.crop import Crop
from apical.cine.screen.fan import find_sector
from apical.cine.screen.safe import safe_frames
from apical.core.arrays import bounding_box
from apical.core.segmentation import Segmentation
from apical.core.valve import Valve
from apical.results.cine import write_mp4
from apical.results.draw.scene import make_scene, shown_frames
from apical.web.report.decomposition import decomposition_frames
from tests.screens import MISHAPS, ink, legibility, screen

LEGIBLE_GREYS = 15


@pytest.fixture(scope="module")
def labels(demo):
    return apical.segment(demo).labels


def plainest(frame, inks):
    return max(legibility(frame(i), each[i]) for i in range(len(inks[0])) for each in inks)


def valve_at(frames, window, leaflets=None):
    return Valve(np.zeros(frames.shape, bool), window, np.tile(window, (len(frames), 1)), leaflets)


def on_stage(stage, inks):
    return [Crop(stage.box).sample(each.astype(np.uint8), stage.rows, stage.cols) for each in inks]


@pytest.mark.parametrize("seed", range(4 * len(MISHAPS)))
def test_no_name_is_legible_and_the_heart_is_shown(demo, labels, seed):
    others = np.random.default_rng(seed).choice(MISHAPS, seed // len(MISHAPS) // 2).tolist()
    made = screen(demo.frames, labels, [MISHAPS[seed % len(MISHAPS)], *others], seed)
    assert plainest(made.frames.__getitem__, made.inks) > 3 * LEGIBLE_GREYS
    for sector in find_sector(made.frames), np.ones(labels.shape[1:], bool):
        safe = safe_frames(made.frames, made.heart.__getitem__, sector)
        assert plainest(safe, made.inks) < LEGIBLE_GREYS
        assert safe.ultrasound[made.plain].mean() > 0.7
        index = np.flatnonzero(safe.ultrasound & made.plain)[0]
        heart = (made.heart[index] > 0) & (made.frames[index] > 8)
        assert (safe(index)[heart] > 0).mean() > 0.95


@pytest.mark.parametrize("found", ["heart", "banner", "everything", "nothing", "valve", None])
def test_a_scene_is_safe_with_no_fan_and_any_heart(demo, labels, found):
    made = screen(demo.frames, labels, ["noise", "title slide", "caption"], 1)
    hearts = {
        "heart": made.heart,
        "banner": np.stack([cv2.dilate(each, np.ones((25, 25))) > 0 for each in made.inks[0]]),
        "everything": np.ones_like(labels),
        "nothing": np.zeros_like(labels),
    }
    anatomy = Segmentation(hearts[found].astype(np.uint8)) if found in hearts else None
    valve = valve_at(made.frames, (105, 153, 148, 205)) if found == "valve" else None
    scene = make_scene(apical.Clip(made.frames), np.ones(labels.shape[1:], bool), anatomy, valve)
    assert plainest(scene.frame, on_stage(scene.stage, made.inks)) < LEGIBLE_GREYS
    assert max((scene.frame(index) > 0).mean() for index in range(len(labels))) > 0.03


def test_less_is_shown_where_no_heart_is_known(demo, labels):
    known, unknown = (safe_frames(demo.frames, heart)(0) > 0 for heart in (labels[0], None))
    assert not (unknown & ~known).any()
    assert 0 < unknown.sum() < 0.8 * known.sum()


@pytest.mark.parametrize("mishaps", [[], ["noise"], ["shake"], ["shake", "noise", "flicker"]])
def test_a_slide_on_which_a_heart_was_found_is_not_shown(labels, mishaps):
    made = screen(np.zeros_like(labels), labels, ["caption", *mishaps], 0)
    assert plainest(safe_frames(made.frames, made.heart.__getitem__), made.inks) < LEGIBLE_GREYS


def test_what_never_moves_is_not_shown(demo, labels):
    for frames in demo.frames[:1], demo.frames[[0] * 9]:
        assert not safe_frames(frames, labels[0])(0).any()


@pytest.mark.parametrize("grey", [0, 110])
def test_dark_and_dim_lettering_over_the_heart_is_hidden(demo, labels, grey):
    frames = np.stack([cv2.resize(frame, (640, 480)) for frame in demo.frames]) // 2 + 50
    mark = ink((480, 640), np.random.default_rng(0), (350, 200), 0.6)
    frames[:, mark > 127] = grey
    assert legibility(frames[0], mark) > 30
    assert legibility(safe_frames(frames, labels[0])(0), mark) < 5


def test_a_second_view_is_not_taken_for_a_slide(demo):
    frames = np.concatenate([demo.frames, np.roll(demo.frames[:12, ::-1], -70, 2)])
    assert safe_frames(frames, None).ultrasound.all()


def test_the_decomposition_shows_no_more_than_the_cine(demo, labels):
    made = screen(demo.frames, labels, ["noise"], 0)
    whole, valve = np.ones(labels.shape[1:], bool), valve_at(made.frames, (105, 153, 148, 205))
    panels = list(decomposition_frames(apical.Clip(made.frames), whole, valve))
    shown = shown_frames(apical.Clip(made.frames), whole, None, valve)(3) > 0
    width = panels[3].shape[1] // 3
    allowed = cv2.dilate(cv2.resize(shown.view(np.uint8), (width, 224)), np.ones((7, 7))) > 0
    tiles = panels[3][: 2 * 248, :, 0].reshape(2, 248, 3, width)[:, 24:].max((0, 2))
    assert tiles[allowed].max() > 100
    assert tiles[~allowed].max() == 0


def test_a_stored_cine_of_a_whole_screen_can_be_remade(demo, labels, tmp_path):
    made = screen(demo.frames, labels, ["noise", "tilt", "grey frame"], 2)
    write_mp4(tmp_path / "cine.mp4", made.frames)
    with av.open(tmp_path / "cine.mp4") as file:
        frames = np.stack([frame.to_ndarray(format="gray") for frame in file.decode(video=0)])
    assert plainest(frames.__getitem__, made.inks) > 3 * LEGIBLE_GREYS
    safe = safe_frames(frames, made.heart.any(0))
    assert plainest(safe, made.inks) < LEGIBLE_GREYS
    np.testing.assert_array_equal(*(each[made.heart[5] == 1] for each in (safe(5), frames[5])))


def test_only_seen_leaflets_are_drawn(demo):
    sector = find_sector(demo.frames)
    top, left, bottom, right = bounding_box(sector)
    leaflets = np.full((len(demo.frames), 2, 2, 2), np.nan)
    leaflets[0, 1] = np.array([(top, left), (bottom, right)]) - 0.5
    valve = valve_at(demo.frames, (105, 153, 148, 205), leaflets)
    scene = make_scene(demo, sector, None, valve)
    (line,) = scene.layers["leaflets"](0)
    np.testing.assert_allclose(line, (0, 0, scene.stage.cols, scene.stage.rows), atol=1)
    assert scene.layers["leaflets"](1) == []
    assert "leaflets" not in make_scene(demo, sector, None, replace(valve, leaflets=None)).layers


@given(
    shape=st.tuples(st.integers(1, 12), st.integers(1, 200), st.integers(1, 200)),
    greys=st.sampled_from([1, 2, 256]),
)
def test_any_frames_make_a_scene(shape, greys):
    rng = np.random.default_rng(0)
    frames = rng.integers(0, greys, shape, np.uint8)
    frames[rng.random(len(frames)) < 0.2] = 0
    frames[:, : shape[1] // 3] = 0
    anatomy = Segmentation(rng.integers(0, 4, shape, np.uint8))
    scene = make_scene(apical.Clip(frames), find_sector(frames), anatomy, None)
    assert scene.frame(0).shape == (scene.stage.rows, scene.stage.cols)


@pytest.mark.parametrize(
    "name",
    [
        "clips/a4c_acuson.dcm",
        "clips/a4c_sonosite.mp4",
        "views/normal_a4c.mp4",
        "views/cardiac-tamponade_a4c.mp4",
        "stress_exam/IM20",
        "camus/database_nifti/patient0410/patient0410_4CH",
        "camus/database_nifti/patient0420/patient0420_2CH",
    ],
)
def test_a_real_heart_is_shown_untouched(data, name):
    parts = ("_ED.nii.gz", "_ES.nii.gz") if name.startswith("camus") else ("",)
    clip = apical.Clip(np.concatenate([apical.read(data / (name + p)).frames[:40] for p in parts]))
    anatomy = apical.segment(clip)
    safe = shown_frames(clip, anatomy.sector, anatomy, None)
    for index, frame in enumerate(clip.frames):
        heart = (anatomy.labels[index] > 0) & anatomy.sector
        assert (safe(index) == frame)[heart].mean() > 0.95
