"""Training: seeded, resumable, on several processes, and from a person's corrections."""

import json
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

import apical
from apical.core.errors import ApicalError
from apical.core.levels import Levels
from apical.measure.interval import half_width, interval_features
from apical.measure.metrics.overlap import dice
from apical.measure.outline import rasterise
from apical.observe.ventricle.card import BUNDLED, read_card
from apical.results.clip import open_clip
from apical.training.calibration import Outcome, fitted_levels, where_error_passes
from apical.training.datasets.layouts import open_dataset
from apical.training.examples import prepare_example
from apical.training.recipe import Recipe, changed
from apical.training.sampling import Sampler
from apical.training.sharing import shared
from apical.training.trainer import Trainer
from tests import files
from tests.reviewing import Tab
from tests.running import command, only_clip
from tests.test_studies import sizes

SHORT = Recipe(steps=6, frames_per_batch=8)


@pytest.fixture(scope="module")
def camus(demo, demo_analysis, tmp_path_factory):
    """CAMUS's layout. The validation patient's files cannot be read, so nothing may touch them."""
    root = tmp_path_factory.mktemp("camus")
    (root / "database_split").mkdir()
    for patient, split in (("patient0001", "training"), ("patient0002", "validation")):
        (root / "database_split" / f"subgroup_{split}.txt").write_text(patient)
        folder = root / "database_nifti" / patient
        for phase, frame in (("ED", 19), ("ES", 4)):
            for suffix, images in (("", demo.frames), ("_gt", demo_analysis.anatomy.labels)):
                path = files.write_nifti(
                    folder / f"{patient}_4CH_{phase}{suffix}.nii.gz", images[[frame]]
                )
                if split == "validation":
                    path.write_bytes(b"")
        (folder / "Info_4CH.cfg").write_text("ED: 1\nES: 20\nImageQuality: Good\n")
    return root


def test_a_resumed_run_gives_the_same_weights(camus, tmp_path_factory):
    examples = [prepare_example(case) for case in open_dataset(camus, "training")[1]]
    whole, broken = (tmp_path_factory.mktemp("run") for _ in range(2))

    def trainer(folder, recipe=SHORT):
        return Trainer(recipe, folder, "data", torch.device("cpu"))

    def stop_half_way(step, _):
        if step == 3:
            stopped.save()
            raise KeyboardInterrupt

    (expected := trainer(whole)).fit(examples)
    with pytest.raises(KeyboardInterrupt):
        (stopped := trainer(broken)).fit(examples, progress=stop_half_way)
    resumed = trainer(broken)
    assert resumed.step == 3
    resumed.fit(examples)
    torch.testing.assert_close(resumed.average.state_dict(), expected.average.state_dict())
    with pytest.raises(ApicalError, match="differs in seed"):
        trainer(broken, changed(SHORT, "seed=1"))


def test_torchrun_trains_one_model_on_two_processes(camus, demo, tmp_path):
    launch = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    train = ["train", camus, "-o", tmp_path, "--steps=4", "--set=frames_per_batch=8", "--snapshots"]
    words = [*launch, "--local-addr=127.0.0.1", "-m", "apical", *train, "--device=cpu", "--no-int8"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.stdout.count("Trained for 4 steps") == 1, done.stderr
    assert json.loads((tmp_path / "model.json").read_text())["training"]["patients"] == 1
    assert (tmp_path / "step-000004.png").exists()
    assert apical.segment(demo, model=tmp_path).labels.shape == demo.frames.shape


def test_fine_tuning_moves_the_outline_towards_a_correction(out, demo, tmp_path):
    assert "apical view" in command("train", out, "-o", tmp_path / "model", status=2).stderr
    tab = Tab(out)
    ed, es = (tab.live["measurement"][name] for name in ("ed_frame", "es_frame"))
    for frame in (ed, es):
        tab.redraw(frame, 1.3)
    tab.act("accept")
    command("train", out, "-o", tmp_path / "model", "--steps=60", "--set=frames_per_batch=8")
    wanted = rasterise(
        open_clip(only_clip(out)).assessment.tracing.outlines[ed], demo.frames.shape[1:]
    )
    before, after = (apical.segment(demo, model=m).labels[ed] for m in (None, tmp_path / "model"))
    assert dice(after == 1, wanted) > dice(before == 1, wanted) + 0.02
    assert dice(after == 3, before == 3) > 0.7
    tuned, bundled = read_card(tmp_path / "model"), read_card()
    assert tuned.views.path.read_bytes() == bundled.views.path.read_bytes()
    assert tuned.levels == replace(bundled.levels, patients=0)


def test_views_are_learned_and_scored_on_sources_that_were_left_out(camus, demo, tmp_path):
    noise = np.random.default_rng(0).integers(0, 200, (2, 4, 120, 160), np.uint8)
    clips = {"a.mp4": demo.frames, "b.mp4": noise[0], "c.mp4": noise[1]}
    for name, frames in clips.items():
        files.write_video(tmp_path / name, frames)
    (tmp_path / "views.csv").write_text(
        "file,view,licence,origin\na.mp4,4CH,CC BY-SA 3.0,one\n"
        "b.mp4,lung,MIT,two\nc.mp4,lung,MIT,three"
    )
    model = shutil.copytree(BUNDLED, tmp_path / "model")
    said = command("train-views", camus, tmp_path / "views.csv", "--model", model, "--pictures=256")
    assert "one: 1 of 1 apical" in said.stdout and "two: 0 of 1 others" in said.stdout
    assert read_card(model).views.stored["clips"] == 2
    assert read_card(model).views.sha256 != read_card().views.sha256
    assert apical.analyze(demo, model=model).view == "A4C"


def test_a_level_lies_where_planted_errors_pass_the_limit():
    rng = np.random.default_rng(0)
    scores = rng.random(4000)
    errors = np.abs(rng.normal(0, 10 * scores * np.sqrt(np.pi / 2)))
    assert where_error_passes(scores, errors, 6) == pytest.approx(0.6, abs=0.08)
    assert where_error_passes(scores, errors, 50) == scores.max()


def test_workers_share_one_copy_of_the_examples(camus, tmp_path):
    examples = [prepare_example(case) for case in open_dataset(camus, "training")[1]]
    sampler = Sampler(examples, SHORT.preprocessing, 8, (0,))
    with shared(sampler, tmp_path) as stand_in:
        sent = pickle.dumps(stand_in)
        received = pickle.loads(sent)
        assert len(sent) < examples[0].frames.nbytes / 20
        np.testing.assert_array_equal(received[3][0].images, sampler[3][0].images)
    assert not list(tmp_path.iterdir())


def test_the_interval_is_calibrated_on_planted_errors():
    rng = np.random.default_rng(0)

    def outcome(patient):
        confidence = rng.uniform(0.9, 0.97)
        ef = 50 + rng.normal(0, 100 * (1 - confidence))
        features = interval_features(confidence, 50)
        return Outcome(
            str(patient), None, features, confidence, 0.97, np.zeros(6), sizes(50), sizes(ef)
        ), ef

    levels = fitted_levels([outcome(n)[0] for n in range(1000)], Levels())
    fresh = [outcome(n) for n in range(2000)]
    held = np.array([abs(ef - 50) < half_width(each.features, levels, None) for each, ef in fresh])
    poor = np.array([each.confidence < 0.935 for each, _ in fresh])
    assert (held[poor].mean(), held[~poor].mean()) == pytest.approx((0.9, 0.9), abs=0.035)
    assert half_width(fresh[0][0].features, levels, 6) > half_width(fresh[0][0].features, levels, 0)


@pytest.mark.parametrize(
    "change", ["nothing=1", "architecture=1", "steps=many", "preprocessing.rows=100"]
)
def test_a_wrong_change_to_the_recipe_is_named(change):
    with pytest.raises(ApicalError, match="expected"):
        changed(Recipe(), change)


def test_the_recipe_can_be_changed_in_depth():
    assert changed(Recipe(), "architecture.osu=False").architecture.osu is False
    assert np.isclose(changed(Recipe(), "loss.volume=2").loss.volume, 2)
