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
from apical.cine.screen.ink import find_ink
from apical.cine.screen.safe import safe_frames
from apical.core.arrays import bounding_box
from apical.core.segmentation import Segmentation
from apical.core.valve import Valve
from apical.results.cine import write_mp4
from apical.results.draw.scene import make_scene
from tests.screens import MISHAPS, filmed, ink, legibility, screen, typeset, written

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
    for sector in None, np.ones(labels.shape[1:], bool):
        safe = safe_frames(made.frames, sector)
        assert plainest(safe, made.inks) < LEGIBLE_GREYS
        assert safe.ink.ultrasound[made.plain].mean() > 0.7
        index = np.flatnonzero(safe.ink.ultrasound & made.plain)[0]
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


@pytest.mark.parametrize("mishaps", [[], ["noise"], ["shake"], ["shake", "noise", "flicker"]])
def test_a_slide_is_not_shown(labels, mishaps):
    made = screen(np.zeros_like(labels), labels, ["caption", *mishaps], 0)
    assert plainest(safe_frames(made.frames), made.inks) < LEGIBLE_GREYS


def test_what_never_moves_is_not_shown(demo):
    for frames in demo.frames[:1], demo.frames[[0] * 9]:
        assert not safe_frames(frames)(0).any()


@pytest.mark.parametrize("grey", [0, 110])
def test_dark_and_dim_lettering_over_the_heart_is_hidden(demo, grey):
    frames = np.stack([cv2.resize(frame, (640, 480)) for frame in demo.frames]) // 2 + 50
    mark = ink((480, 640), np.random.default_rng(0), (350, 200), 0.6)
    frames[:, mark > 127] = grey
    assert legibility(frames[0], mark) > 30
    assert legibility(safe_frames(frames)(0), mark) < 5


def test_a_second_view_is_not_taken_for_a_slide(demo):
    frames = np.concatenate([demo.frames, np.roll(demo.frames[:12, ::-1], -70, 2)])
    assert safe_frames(frames).ink.ultrasound.all()


@pytest.fixture(scope="module")
def acuson(data):
    return apical.read(data / "clips/a4c_acuson.dcm").frames[::2]


def on_its_own_grid(frames):
    """A clip's analysis, and its frames as they would be stored."""
    analysis = apical.analyze(apical.Clip(frames, np.arange(len(frames)) / 25))
    assert analysis.status != "refused"
    return analysis, safe_frames(frames, analysis.sector)


@pytest.mark.parametrize(
    ("corner", "size", "degrees", "grey", "opacity"),
    [
        pytest.param((190, 180), 18, 0, 76, 1, id="red"),
        pytest.param((205, 200), 18, 0, 0, 1, id="black"),
        pytest.param((130, 170), 30, 0, 255, 0.3, id="watermark"),
        pytest.param((138, 192), 30, 0, 255, 0.3, id="watermark over both walls"),
        pytest.param((150, 320), 30, 35, 255, 0.4, id="diagonal"),
        pytest.param((300, 310), 16, 90, 230, 1, id="upright"),
    ],
)
def test_a_name_over_a_real_heart_is_hidden_and_the_heart_measured(
    acuson, corner, size, degrees, grey, opacity
):
    mark = typeset(acuson.shape[1:], corner, size, degrees)
    frames = written(acuson, mark, grey, opacity)
    analysis, safe = on_its_own_grid(frames)
    assert analysis.ef_percent == pytest.approx(53, abs=6)
    for index, frame in enumerate(frames):
        assert (safe(index) == frame)[(mark > 128) & (frame > 20)].mean() < 0.05


@pytest.mark.parametrize(("shake", "blur"), [(25, 1), (15, 2)])
def test_a_filmed_screen_shows_neither_its_banner_nor_a_name(acuson, shake, blur):
    marks = [typeset(acuson.shape[1:], corner, 17) for corner in ((170, 10), (345, 85))]
    frames = written(acuson, marks[0] | marks[1], 230)
    frames, inks = filmed(frames, [[mark] * len(frames) for mark in marks], shake, blur)
    assert plainest(frames.__getitem__, inks) > 5
    safe = on_its_own_grid(frames)[1]
    for index, frame in enumerate(frames):
        assert all((safe(index) == frame)[each[index] > 128].mean() < 0.02 for each in inks)


@pytest.mark.parametrize("speed", [1, -4, 9])
def test_a_name_that_scrolls_is_hidden(demo, speed):
    marks = np.stack([typeset((240, 320), (90 + speed * at, 100), 12) for at in range(-15, 15)])
    assert plainest(safe_frames(written(demo.frames, marks, 220)), [marks]) < LEGIBLE_GREYS


def test_a_caption_hides_nothing_long_after_it_has_gone(beating):
    frames, mark = beating.copy(), typeset((240, 320), (110, 100), 12)
    frames[3] = written(frames[3], mark, 220)
    safe = safe_frames(frames)
    assert legibility(safe(3), mark) < LEGIBLE_GREYS
    np.testing.assert_array_equal(safe(70)[mark > 0], frames[70][mark > 0])


@pytest.mark.parametrize("mishap", ["noise", "grey frame", "fade", "title slide", "shake"])
def test_a_bad_recording_does_not_blank_the_heart(demo, labels, mishap):
    made = screen(demo.frames, labels, [mishap], 0)
    safe = safe_frames(made.frames)
    index = np.flatnonzero(made.plain)[0]
    assert (safe(index) == made.frames[index])[made.heart[index] > 0].mean() > 0.99


def test_the_tip_of_a_real_fan_is_shown(acuson):
    safe = safe_frames(acuson)
    for index in 0, 16:
        assert (safe(index) == acuson[index])[54:90, 278:299].all()


def test_lettering_hides_the_wall_and_the_leaflets_under_it(demo, demo_analysis):
    before = demo_analysis.observation
    row, col = before.outlines[0, [0, -1]].mean(0)
    frames = written(demo.frames, typeset((240, 320), (col - 70, row - 12), 18), 255, 0.4)
    after = apical.analyze(replace(demo, frames=frames)).observation
    assert before.hidden[:, [0, -1]].mean() < 0.5
    assert after.hidden[:, [0, -1]].mean() > 0.9
    assert after.hidden[:, after.hidden.shape[1] // 2].mean() < 0.9
    assert np.isnan(after.leaflets).mean() > 0.8 > 0.5 > np.isnan(before.leaflets).mean()


def test_the_valves_outline_cannot_spell_a_name(demo):
    mark = typeset((240, 320), (110, 110), 14)
    frames = written(demo.frames, mark, 255)
    valve = valve_at(frames, (90, 100, 150, 240))
    valve.mask[:, 90:150, 100:240] = mark[90:150, 100:240] > 100
    scene = make_scene(apical.Clip(frames), find_sector(frames), None, valve)
    assert scene.layers["valve"](5) == []


@given(
    zoom=st.floats(0.7, 3),
    size=st.integers(10, 30),
    degrees=st.integers(0, 359),
    grey=st.integers(120, 255),
)
def test_a_name_of_any_size_and_slant_is_found(demo, zoom, size, degrees, grey):
    frames = np.stack([cv2.resize(each, None, None, zoom, zoom) for each in demo.frames[::8]])
    mark = typeset(frames.shape[1:], (170 * zoom, 120 * zoom), size * zoom, degrees)
    sector = cv2.resize(find_sector(demo.frames).view(np.uint8), mark.shape[::-1]) > 0
    points = np.argwhere((mark > 128) & sector)
    found = find_ink(written(frames, mark, grey), sector)
    assert found.covers(np.stack([points] * len(frames))).mean() > 0.97


def test_a_stored_cine_of_a_whole_screen_can_be_remade(demo, labels, tmp_path):
    made = screen(demo.frames, labels, ["noise", "tilt", "grey frame"], 2)
    write_mp4(tmp_path / "cine.mp4", made.frames)
    with av.open(tmp_path / "cine.mp4") as file:
        frames = np.stack([frame.to_ndarray(format="gray") for frame in file.decode(video=0)])
    assert plainest(frames.__getitem__, made.inks) > 3 * LEGIBLE_GREYS
    safe = safe_frames(frames)
    assert plainest(safe, made.inks) < LEGIBLE_GREYS
    np.testing.assert_array_equal(*(each[made.heart[5] == 1] for each in (safe(5), frames[5])))


def test_only_seen_leaflets_are_drawn(demo):
    sector = find_sector(demo.frames)
    demo = apical.Clip(demo.frames * sector)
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
    safe = safe_frames(clip.frames, anatomy.sector)
    for index, frame in enumerate(clip.frames):
        heart = (anatomy.labels[index] > 0) & anatomy.sector
        assert (safe(index) == frame)[heart].mean() > 0.995
