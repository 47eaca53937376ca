"""Training: seeded, resumable, on several processes, and from a person's corrections."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch

import apical
from apical.core.errors import ApicalError
from apical.datasets.layouts import open_dataset
from apical.measure.outline import rasterise
from apical.metrics.overlap import dice
from apical.store.review import open_review
from apical.training.examples import prepare_example
from apical.training.recipe import Recipe, changed
from apical.training.trainer import Trainer
from tests import files
from tests.reviewing import Tab
from tests.running import command, only_clip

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
    tab.save(outlines=tab.widened(ed, 1.3) | tab.widened(es, 1.3), decision="accepted")
    command("train", out, "-o", tmp_path / "model", "--steps=60", "--set=frames_per_batch=8")
    wanted = rasterise(open_review(only_clip(out)).tracing.outlines[ed], demo.frames.shape[1:])
    before, after = (apical.segment(demo, model=m).labels[ed] for m in (None, tmp_path / "model"))
    assert dice(after == 1, wanted) > dice(before == 1, wanted) + 0.02
    assert dice(after == 3, before == 3) > 0.7


@pytest.mark.parametrize(
    "change", ["nothing=1", "architecture=1", "steps=many", "preprocessing.rows=100"]
)
def test_a_wrong_change_to_the_recipe_is_named(change):
    with pytest.raises(ApicalError, match="expected"):
        changed(Recipe(), change)


def test_the_recipe_can_be_changed_in_depth():
    assert changed(Recipe(), "architecture.osu=False").architecture.osu is False
    assert np.isclose(changed(Recipe(), "loss.volume=2").loss.volume, 2)
