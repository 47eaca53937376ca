"""The manual's examples run, and the names in it exist."""

import pkgutil
import re
import shlex
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest

import apical
from apical.core.findings import KINDS
from apical.results.columns import BEAT_COLUMNS, CLIP_COLUMNS, STUDY_COLUMNS
from tests import files
from tests.running import command, inline

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(<!-- not run[^\n]*\n)?```(\w+)\n(.*?)```", re.DOTALL)


def examples(page):
    return [(kind, text) for skipped, kind, text in BLOCK.findall(page.read_text()) if not skipped]


@pytest.fixture
def workplace(demo, demo_analysis, tmp_path):
    """The files that the examples speak of."""
    for folder in (tmp_path, tmp_path / "export"):
        files.write_dicom(folder / "echo.dcm", demo.frames)
        files.write_video(folder / "echo.mp4", demo.frames)
    for gain, name in enumerate(("007-1", "007-2", "012-1", "012-2")):
        files.write_dicom(tmp_path / "trial" / name / f"{name}.dcm", demo.frames // 8 * (8 - gain))
    for name in ("a", "b"):
        files.write_nifti(tmp_path / "labelled" / f"{name}.nii.gz", demo.frames)
        files.write_nifti(tmp_path / "labelled" / f"{name}_gt.nii.gz", demo_analysis.anatomy.labels)
    (tmp_path / "labelled" / "dataset.csv").write_text("file,split\na,training\nb,validation")
    return tmp_path


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, workplace):
    for kind, text in examples(page):
        if kind == "csv":
            (workplace / "manifest.csv").write_text(text)
        elif kind == "python":
            assert subprocess.run([sys.executable, "-c", text], cwd=workplace).returncode == 0
        else:
            for line in re.findall(r"\bapical ((?!view).*)", text):
                with chdir(workplace):
                    (command if "train" in line else inline)(*shlex.split(line, comments=True))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_functions_exist(page):
    text = page.read_text()
    for target in re.findall(r"\]\((?!https:)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    for name in re.findall(r"`(\w+\.\w+\.[\w.]+)`", text):
        if (ROOT / "src" / "apical" / name.split(".")[0]).is_dir() and not name.endswith(".gz"):
            assert pkgutil.resolve_name(f"apical.{name}")


def test_every_column_is_described(demo_analysis):
    text = (ROOT / "docs" / "outputs.md").read_text()
    assert [
        name
        for name in (*CLIP_COLUMNS, *BEAT_COLUMNS, *STUDY_COLUMNS, *demo_analysis.frame_table())
        if f"`{name}`" not in text
    ] == []


def test_every_finding_is_described():
    text = "".join((ROOT / "docs" / name).read_text() for name in ("status.md", "visits.md"))
    assert [code for code in KINDS if f"`{code}`" not in text] == []


def test_the_citation_is_of_this_version():
    assert f"\nversion: {apical.__version__}\n" in (ROOT / "CITATION.cff").read_text()
