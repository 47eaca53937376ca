"""The two leaflets' curves, on the simulated heart with its true labels, and on real frames."""

import json
from dataclasses import replace
from itertools import product

import cv2
import numpy as np
import pytest

import apical
from apical.measure.opening import tip_opening, valve_events
from apical.measure.outline import trace_clip
from apical.measure.paths import best_path
from apical.observe.valve.guided import guided_valve
from benchmarks.leaflets import centreline_scores, real_clips
from benchmarks.phantom import make_phantom

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def heart():
    phantom = make_phantom(30, frames=60)
    anatomy = apical.Segmentation(phantom.labels)
    outlines = trace_clip(anatomy, phantom.clip.pixel_size)
    return phantom, anatomy, outlines, guided_valve(phantom.clip, anatomy, outlines)


def lengths(leaflets):
    return np.linalg.norm(np.diff(leaflets, axis=2), axis=-1).sum(-1)


def test_the_curves_lie_on_the_leaflets_and_keep_their_length(heart):
    phantom, _, outlines, valve = heart
    assert np.isfinite(valve.leaflets).all((2, 3)).mean() > 0.95
    away = np.stack([cv2.distanceTransform(np.uint8(~f), cv2.DIST_L2, 0) for f in phantom.leaflets])
    frames, sides = np.nonzero(np.isfinite(valve.leaflets).all((2, 3)))
    rows, cols = np.rint(valve.leaflets[frames, sides, 2:]).astype(int).T
    assert (away[frames, rows, cols] <= 1.5).mean() > 0.9
    assert np.nanmax(np.abs(valve.leaflets[:, :, 0] - outlines[:, [0, -1]])) < 12
    found = lengths(valve.leaflets)
    assert (np.nanstd(found, 0) < 0.12 * np.nanmean(found, 0)).all()
    assert np.divide(*np.nanmean(found, 0)) == pytest.approx(1.22 / 0.85, abs=0.25)


def test_the_gap_and_the_events_follow_the_planted_opening(heart):
    phantom, *_, valve = heart
    gaps = tip_opening(valve.leaflets, phantom.clip.pixel_size)
    known = np.isfinite(gaps)
    assert np.corrcoef(gaps[known], phantom.opening[known])[0, 1] > 0.9
    changes = np.diff((phantom.opening > 0.15).astype(int))
    opens, shuts = valve_events(valve.leaflets, phantom.clip.pixel_size)
    np.testing.assert_allclose(opens, np.flatnonzero(changes > 0) + 1, atol=1)
    np.testing.assert_allclose(shuts, np.flatnonzero(changes < 0) + 1, atol=1)


def test_in_a_two_chamber_view_the_anterior_leaflet_hangs_from_the_last_hinge(heart):
    phantom, anatomy, outlines, valve = heart
    other = guided_valve(phantom.clip, anatomy, outlines[:, ::-1], anterior_first=False)
    np.testing.assert_allclose(other.leaflets, valve.leaflets)


@pytest.mark.parametrize("turns", [1, 2])
def test_a_turned_clip_gives_the_same_leaflets(turns, heart):
    phantom, _, outlines, valve = heart
    frames, labels, expected = phantom.clip.frames, phantom.labels, valve.leaflets
    for _ in range(turns):
        outlines, expected = (
            np.stack([frames.shape[2] - 1 - points[..., 1], points[..., 0]], -1)
            for points in (outlines, expected)
        )
        frames, labels = (np.rot90(each, axes=(1, 2)).copy() for each in (frames, labels))
    turned = guided_valve(apical.Clip(frames), apical.Segmentation(labels), outlines)
    assert np.nanpercentile(np.abs(turned.leaflets - expected), 95) < 1


def test_frames_without_an_outline_get_nothing_and_spoil_nothing(heart):
    phantom, anatomy, outlines, valve = heart
    lost = np.r_[0:3, 20:45]
    outlines = outlines.copy()
    outlines[lost] = np.nan
    found = guided_valve(phantom.clip, anatomy, outlines)
    assert np.isnan(found.leaflets[lost]).all() and not found.mask[lost].any()
    assert np.nanmedian(np.abs(found.leaflets - valve.leaflets)) < 1
    assert np.delete(found.mask.any((1, 2)), lost).all()


def test_a_single_outline_is_enough_and_none_is_an_error(heart):
    phantom, anatomy, outlines, _ = heart
    kept = np.full_like(outlines, np.nan)
    with pytest.raises(apical.ApicalError, match="no ventricle"):
        guided_valve(phantom.clip, anatomy, kept)
    shut = phantom.opening.argmin()
    kept[shut] = outlines[shut]
    assert guided_valve(phantom.clip, anatomy, kept).mask.any((1, 2)).nonzero() == ([shut],)


def test_a_leaflet_that_is_painted_out_is_not_drawn(heart):
    phantom, anatomy, outlines, _ = heart
    frames, hidden = phantom.clip.frames.copy(), phantom.opening > 0.7
    middle = round(outlines[:, [0, -1], 1].mean()) + 6
    blood = np.median(frames[phantom.labels == 1])
    for frame, labels in zip(np.flatnonzero(hidden), phantom.labels[hidden], strict=True):
        frames[frame, :, middle:][labels[:, middle:] % 2 == 1] = blood
    found = guided_valve(replace(phantom.clip, frames=frames), anatomy, outlines).leaflets[hidden]
    assert np.isfinite(found[:, 0]).all() and np.isnan(found[:, 1]).mean() > 0.8


@pytest.mark.parametrize("grain_px", [0, 1, 3])
def test_nothing_is_drawn_on_black_or_on_speckle(grain_px, heart):
    phantom, anatomy, outlines, _ = heart
    noise = np.random.default_rng(0).standard_normal((*phantom.labels.shape, 2), np.float32)
    speckle = np.stack([np.hypot(*cv2.GaussianBlur(f, (0, 0), grain_px or 1).T).T for f in noise])
    frames = (speckle * 60 * bool(grain_px) / speckle.mean()).clip(0, 255).astype(np.uint8)
    found = guided_valve(replace(phantom.clip, frames=frames), anatomy, outlines)
    assert np.isnan(found.leaflets).all() and not found.mask.any()


def test_the_best_path_is_the_best_of_all_paths():
    rng = np.random.default_rng(0)
    scores, places = rng.random((6, 3)), rng.random(3)
    costs = np.abs(places[:, None] - places)
    paths = np.array(list(product(range(3), repeat=6)))
    totals = scores[np.arange(6), paths].sum(1) - costs[paths[:, :-1], paths[:, 1:]].sum(1)
    np.testing.assert_array_equal(best_path(scores, costs), paths[totals.argmax()])


def test_the_real_frames_meet_their_targets(data):
    labels = json.loads((data / "leaflets.json").read_text())
    figures, misses = {"open": [], "shut": []}, []
    for path in real_clips(data):
        if labelled := [label for label in labels["frames"] if label["file"] == path.name]:
            clip = apical.read(path)
            valve = apical.segment_valve(clip, apical.segment(clip))
            for label in labelled:
                figures[label["state"]].append(centreline_scores(valve.mask[label["frame"]], label))
            shuts = np.array([np.inf, *valve_events(valve.leaflets, clip.pixel_size)[1]])
            misses += [np.abs(shuts - at).min() for at in labels["closure"].get(path.name, ())]
    assert np.mean(figures["open"], 0).min() >= 0.85
    assert np.mean(figures["shut"], 0).min() >= 0.9
    assert np.mean(np.less_equal(misses, 1)) > 0.75
