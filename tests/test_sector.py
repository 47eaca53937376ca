"""The fan, the ruler and the screen's layout, on drawn screens and on real ones."""

import cv2
import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st

import apical
from apical.cine.screen.fan import find_sector
from apical.cine.screen.geometry import fit_fan
from apical.cine.screen.layout import fits_region, has_two_pictures, lies_on_its_side
from apical.cine.screen.ruler import find_ruler, long_marks
from apical.measure.metrics.overlap import dice
from tests.screens import screen

SQUARE = (1.0, 1.0)


def a_fan(degrees=40, shape=(300, 400), apex=(200, 50), depth=200):
    blank = np.zeros(shape, np.uint8)
    return cv2.ellipse(blank, apex, (depth, depth), 90, -degrees, degrees, 1, -1) > 0


def speckled(fan, count=8, background=0, seed=0):
    """Speckle, blurred sideways as a beam blurs it."""
    grains = np.random.default_rng(seed).integers(30, 200, (count, 75, 50), np.uint8)
    speckle = np.stack([cv2.resize(each, fan.shape[::-1]) for each in grains])
    return np.where(fan, speckle, np.uint8(background))


def on_a_screen(count, background):
    fan = a_fan()
    speckle = np.random.default_rng(0).integers(30, 200, (count, 300, 400), np.uint8)
    frames = np.where(fan, speckle, np.uint8(background))
    for index, frame in enumerate(frames):
        cv2.putText(frame, "SURNAME, FORENAME 1950", (10, 24), 0, 0.6, 255, 1)
        cv2.polylines(frame, [np.array([(20, 285), (40 + 9 * index, 270), (380, 285)])], False, 220)
        frame[50:251:25, 380:384] = frame[51:252:25, 380:384] = 255
    return frames, fan


def scaled(frames, zoom):
    return np.stack([cv2.resize(f, None, None, zoom, zoom, cv2.INTER_AREA) for f in frames])


@pytest.fixture(scope="module")
def real_clips(data):
    """Each real clip's path, a few of its frames, its sector and its scale."""
    named = [each for each in data.glob("views/*.mp4") if not each.name.startswith("lung_")]
    found = []
    for path in [
        *data.glob("clips/*.dcm"),
        *data.glob("clips/*.mp4"),
        *data.glob("stress_exam/*"),
        *named,
    ]:
        clip = apical.read(path)
        frames = clip.frames[:: 1 + len(clip.frames) // 16].copy()
        found.append((path, frames, find_sector(frames), clip.spacing_mm))
    return found


@pytest.mark.parametrize("background", [0, 60])
@pytest.mark.parametrize("count", [1, 2, 20])
def test_the_sector_leaves_out_text_ecg_and_borders(count, background):
    frames, fan = on_a_screen(count, background)
    sector = find_sector(frames)
    assert dice(sector, fan) > 0.95
    assert not sector[:35].any() and not sector[265:].any()


def test_an_image_that_is_already_cropped_is_kept_whole(demo):
    for frames in speckled(a_fan(), 5)[:, 140:230, 150:250], demo.frames[:, 70:170, 120:220]:
        assert find_sector(frames.copy()).mean() > 0.95


@pytest.mark.parametrize("mishap", ["noise", "grey frame", "fade", "title slide", "tilt", "shake"])
@pytest.mark.parametrize("seed", range(3))
def test_the_sector_withstands_a_bad_recording(mishap, seed):
    fan = a_fan()
    made = screen(speckled(fan, 24), [fan.view(np.uint8)] * 24, [mishap], seed)
    assert dice(find_sector(made.frames), made.heart[12] > 0) > 0.85


def test_lettering_does_not_change_the_sector():
    frames = speckled(a_fan()) // 2
    for frame in frames:
        cv2.putText(frame, "APEX 4CH", (170, 150), 0, 0.4, 255, 1)
    sector = find_sector(frames)
    assert sector[140:152, 170:230].all()
    assert dice(sector, a_fan()) > 0.97


@given(
    degrees=st.integers(20, 45),
    depth=st.integers(150, 260),
    apex=st.tuples(st.integers(190, 210), st.integers(-20, 35)),
    turns=st.integers(0, 3),
    squash=st.sampled_from([1, 2]),
)
def test_a_fans_apex_angle_and_radius_are_recovered(degrees, depth, apex, turns, squash):
    mask = np.rot90(a_fan(degrees, apex=apex, depth=depth), turns)
    fan, overlap = fit_fan(mask[::squash], mask.shape)
    row, col = apex[::-1]
    turned = [(row, col), (399 - col, row), (299 - row, 399 - col), (col, 299 - row)][turns]
    assert overlap > 0.97
    assert (fan.axis, fan.sign) == (turns % 2, 1 if turns < 2 else -1)
    assert fan.apex == pytest.approx(turned, abs=4)
    assert fan.radius == pytest.approx(depth, abs=4)
    assert np.degrees(np.arctan(fan.slopes)) == pytest.approx((-degrees, degrees), abs=1)


def test_a_flipped_clip_has_the_flipped_sector(demo):
    sector = find_sector(demo.frames)
    for axes in 1, 2, (1, 2):
        flipped = find_sector(np.flip(demo.frames, axes).copy())
        np.testing.assert_array_equal(np.flip(flipped[None], axes)[0], sector)


def test_the_rulers_marks_are_found():
    frames, fan = on_a_screen(4, 0)
    np.testing.assert_allclose(np.diff(find_ruler(frames, fan), axis=0), [(25, 0)] * 8, atol=1e-6)


@pytest.mark.parametrize("slope", [0, 0.9, -0.5])
@pytest.mark.parametrize("spacing", [11.3, 17, 22.7])
@pytest.mark.parametrize(
    "kind", ["plain", "halves", "faint halves", "fifths", "numerals", "hidden"]
)
def test_every_mark_of_a_ruler_is_found(kind, spacing, slope):
    fan = a_fan(25, (480, 900), (700, 40), 380)
    frames, count = speckled(fan, 4), int(390 / spacing)
    rows = 40 + spacing * np.arange(count)
    marks = np.c_[rows, 60 + slope * (rows - (40 if slope >= 0 else 430))]
    every = 2 if "halves" in kind else 5
    major = np.arange(count) % every == 0
    for frame in frames:
        for number, (row, col) in enumerate(np.rint(marks).astype(int).tolist()):
            if kind == "numerals" and major[number]:
                cv2.putText(frame, str(number + 10), (col - 8, row + 5), 0, 0.45, 255, 1)
            elif not (kind == "hidden" and number in (4, 9, 10)):
                length = 10 if major[number] and kind in ("halves", "fifths") else 4
                grey = 25 if kind == "faint halves" and not major[number] else 220
                frame[row - 1 : row + 2, col - 2 : col - 2 + length] = grey
    found = find_ruler(frames, fan)
    assert len(found) >= count - 2
    np.testing.assert_allclose(
        np.diff(found, axis=0), [(spacing, slope * spacing)] * (len(found) - 1), atol=0.25
    )
    if kind != "numerals":
        numbers = np.rint((found[:, 0] - 40) / spacing).astype(int)
        np.testing.assert_array_equal(
            long_marks(frames, found), major[numbers] & (kind not in ("plain", "hidden"))
        )


@pytest.mark.parametrize("seed", range(10))
def test_text_and_scattered_dots_are_no_ruler(seed):
    fan, rng = a_fan(25, (480, 900), (700, 40), 380), np.random.default_rng(seed)
    frames = speckled(fan, 4)
    for row, col in rng.integers((0, 150), (477, 500), (40, 2)):
        frames[:, row : row + 3, col : col + 3] = 255
    for frame in frames:
        for row in range(40, 440, 24):
            cv2.putText(frame, f"MI {row % 7}.{row % 9}", (10, row), 0, 0.5, 255, 1)
    assert not len(find_ruler(frames, fan))


def test_real_rulers_are_a_centimetre_a_mark(real_clips):
    # The videos' scales are read off their rulers' numerals.
    known = {"a4c_handheld": 0.44, "a4c_sonosite": 0.51, "apical_poor": 0.414, "normal_a4c": 0.4}
    found = set()
    for path, frames, sector, spacing_mm in real_clips:
        marks, mm = find_ruler(frames, sector), known.get(path.stem, spacing_mm and spacing_mm[0])
        if mm and len(marks):
            found.add(path.stem)
            assert np.hypot(*np.diff(marks, axis=0).T) * mm == pytest.approx(10, rel=0.02), (
                path.name
            )
    assert found > {*known, "a4c_acuson"}


@pytest.mark.parametrize("gap", [0, 20])
@pytest.mark.parametrize("grid", [(2, 1), (1, 2), (2, 2)])
@pytest.mark.parametrize("kind", ["live", "one frozen", "corners cut off", "apex down"])
def test_several_pictures_on_a_screen_are_noticed(demo, kind, grid, gap):
    pane = (
        demo.frames[:, 17:207, 110:235]
        if kind == "corners cut off"
        else demo.frames[:, 17:207, 41:303]
    )
    pane = np.pad(pane, ((0, 0), (0, gap), (0, gap)))
    frames = np.tile(pane, (1, *grid))
    if kind == "one frozen":
        frames[:, : pane.shape[1], : pane.shape[2]] = pane[0]
    frames = np.pad(
        frames[:, ::-1] if kind == "apex down" else frames, ((0, 0), (20, 20), (20, 20))
    )
    assert has_two_pictures(find_sector(frames))


@pytest.mark.parametrize(
    "extra", ["ECG", "thumbnail", "colour bar", "shadow", "wide shadow", "band"]
)
@pytest.mark.parametrize("degrees", [25, 45])
def test_one_fan_with_other_things_is_one_picture(extra, degrees):
    lit = a_fan(degrees)
    if extra == "ECG":
        lit[258:298] = True
    elif extra == "thumbnail":
        lit |= a_fan(apex=(340, 10), depth=85)
    elif extra == "colour bar":
        lit[30:230, 360:395] = True
    elif extra == "band":
        lit[150:185] = False
    else:
        lit &= ~a_fan(4 if extra == "shadow" else 12, apex=(200, 30), depth=260)
    frames = speckled(lit)
    assert not has_two_pictures(find_sector(frames))


@pytest.mark.parametrize("degrees", [20, 30, 38, 45])
@pytest.mark.parametrize("squash", [1, 2])
def test_only_a_fan_that_points_sideways_lies_on_its_side(degrees, squash):
    for turns in range(4):
        sector = np.rot90(a_fan(degrees), turns)[::squash]
        assert lies_on_its_side(sector, (squash, 1.0)) == bool(turns % 2)


def test_boxes_and_discs_do_not_lie_on_their_side():
    for shape in (
        np.ones((100, 300), bool),
        np.ones((300, 100), bool),
        a_fan(180, apex=(200, 150), depth=99),
    ):
        assert not lies_on_its_side(shape, SQUARE)


@pytest.mark.parametrize("zoom", [0.6, 0.8, 0.9, 0.95, 1, 1.05, 1.1, 1.25, 2])
def test_a_resized_image_no_longer_fits_its_region(zoom):
    frames = scaled(speckled(a_fan()), zoom)
    assert fits_region(frames, find_sector(frames), (50, 70, 251, 331), SQUARE) == (zoom == 1)


@pytest.mark.parametrize("zoom", [0.93, 0.95, 1, 1.05, 1.07])
@pytest.mark.parametrize(
    ("name", "region", "mm"),
    [
        ("a4c_sonosite.mp4", (40, 80, 410, 570), 0.5),
        ("a4c_acuson.dcm", (48, 27, 392, 549), 0.525),
        ("plax_toshiba.dcm", (76, 78, 509, 725), 0.324),
    ],
)
def test_a_real_picture_that_was_resized_is_noticed(real_clips, name, region, mm, zoom):
    frames = scaled(next(frames for path, frames, *_ in real_clips if path.name == name), zoom)
    assert fits_region(frames, find_sector(frames), region, (mm, mm)) == (zoom == 1)


@pytest.mark.parametrize("zoom", [0.93, 1, 1.05])
def test_a_resized_picture_has_no_volumes(data, zoom):
    frames = scaled(apical.read(data / "clips/a4c_sonosite.mp4").frames[10:40], zoom)
    clip = apical.Clip(frames, np.arange(30) / 30, (0.5, 0.5), region=(40, 80, 410, 570))
    analysis = apical.analyze(clip)
    assert analysis.ef_percent == pytest.approx(45, abs=3)
    assert analysis.edv_ml == (pytest.approx(87, abs=3) if zoom == 1 else None)


@pytest.mark.parametrize("kind", ["narrow", "off centre", "dark far field", "shallow", "noisy"])
@pytest.mark.parametrize("region", [(0, 0, 300, 400), (48, 20, 252, 380), (30, 5, 290, 395)])
def test_a_sound_image_fits_its_region(kind, region):
    apex = (170, 50) if kind in ("off centre", "dark far field") and region[2] != 290 else (200, 50)
    fan = a_fan(15 if kind == "narrow" else 40, apex=apex, depth=150 if kind == "shallow" else 200)
    frames = speckled(fan)
    if kind == "dark far field":
        frames = (frames * np.clip((200 - np.arange(300)) / 150, 0, 1)[:, None] ** 2).astype(
            np.uint8
        )
    if kind == "noisy":
        frames += np.random.default_rng(0).integers(0, 9, frames.shape, np.uint8)
    assert fits_region(frames, find_sector(frames), region, SQUARE)


def test_real_screens_hold_one_upright_picture_that_fits_its_region(real_clips):
    for path, frames, sector, spacing_mm in real_clips:
        assert not has_two_pictures(sector), path.name
        assert not lies_on_its_side(sector, spacing_mm or SQUARE), path.name
        if spacing_mm and len(frames) > 1:
            regions = pydicom.dcmread(path, stop_before_pixels=True).SequenceOfUltrasoundRegions
            (item,) = (each for each in regions if each.RegionDataType == 1)
            top, left, bottom, right = (
                item[f"RegionLocation{end}"].value for end in ("MinY0", "MinX0", "MaxY1", "MaxX1")
            )
            assert fits_region(frames, sector, (top, left, bottom + 1, right + 1), spacing_mm), (
                path.name
            )


@given(
    shape=st.tuples(st.integers(1, 9), st.integers(1, 150), st.integers(1, 150)),
    greys=st.sampled_from([1, 2, 256]),
)
def test_any_frames_can_be_asked_about(shape, greys):
    frames = np.random.default_rng(0).integers(0, greys, shape, np.uint8)
    sector = find_sector(frames)
    assert sector.shape == shape[1:]
    assert find_ruler(frames, sector).shape == (0, 2)
    assert not has_two_pictures(sector)
    assert not lies_on_its_side(sector, SQUARE)
    assert fits_region(frames, sector, (0, 0, *shape[1:]), SQUARE)
