"""The screen's generators label what they draw, and the command's weights can be run."""

from pathlib import Path

import matplotlib
import numpy as np
import onnxruntime
import pytest

from apical.cine.screen.networks import WEIGHTS, marked
from apical.cli.train_screen import train_screen
from apical.core.errors import ApicalError
from apical.training.screen.fonts import font_families, text_lines
from apical.training.screen.run import LESSONS
from apical.training.screen.tissue import tissue_of
from tests import files

FONTS = Path(matplotlib.get_data_path(), "fonts", "ttf")


@pytest.mark.parametrize("name", LESSONS)
def test_the_bundled_networks_agree_with_new_examples(demo, name):
    rng, tissue = np.random.default_rng(1), tissue_of(demo.frames)
    lines = text_lines([[FONTS / "DejaVuSans.ttf"], [FONTS / "STIXGeneral.ttf"]], 60, rng)
    examples = [LESSONS[name].example(tissue, lines, rng) for _ in range(120)]
    images, labels, counted = map(np.stack, zip(*examples, strict=True))
    found, drawn = (each[:, 0][counted[:, 0]] for each in (marked(name, images) > 0, labels > 0.5))
    assert 2 * (found & drawn).sum() / (found.sum() + drawn.sum()) > 0.7


def test_no_font_is_both_trained_on_and_held_out(tmp_path):
    kept, held = (set().union(*font_families(FONTS, held_out=way)) for way in (False, True))
    assert kept and held and not kept & held
    with pytest.raises(ApicalError, match="fonts"):
        font_families(tmp_path)


def test_training_goes_on_from_the_weights_in_its_folder(demo, demo_analysis, tmp_path):
    files.write_nifti(tmp_path / "set" / "a.nii.gz", demo.frames)
    files.write_nifti(tmp_path / "set" / "a_gt.nii.gz", demo_analysis.anatomy.labels)
    (tmp_path / "set" / "dataset.csv").write_text("file,split\na,training")
    (tmp_path / "ink.safetensors").write_bytes((WEIGHTS / "ink.safetensors").read_bytes())
    train_screen(tmp_path / "set", FONTS, tmp_path, only="ink", steps=2)
    rng = np.random.default_rng(2)
    lines, tissue = text_lines(font_families(FONTS), 20, rng), tissue_of(demo.frames)
    images = np.stack([LESSONS["ink"].example(tissue, lines, rng)[0] for _ in range(16)])
    (logits,) = onnxruntime.InferenceSession(tmp_path / "ink.onnx").run(None, {"images": images})
    assert np.corrcoef(logits.ravel(), marked("ink", images).ravel())[0, 1] > 0.9
