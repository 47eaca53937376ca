"""Shared fixtures. Tests on real data are skipped unless APICAL_DATA names its folder."""

import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import apical
from apical.cine.demo import demo_path
from tests.running import inline

settings.register_profile(
    "quick",
    max_examples=30,
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def settings_folder(tmp_path_factory):
    """Keeps the user's own key, from release 0.2.0, out of the tests."""
    os.environ["XDG_CONFIG_HOME"] = str(tmp_path_factory.mktemp("settings"))


@pytest.fixture(scope="session")
def data():
    if not os.getenv("APICAL_DATA"):
        pytest.skip("set APICAL_DATA to run on the real data")
    return Path(os.environ["APICAL_DATA"]).resolve()


@pytest.fixture(scope="session")
def demo():
    return apical.read(demo_path())


@pytest.fixture(scope="session")
def demo_analysis(demo):
    return apical.analyze(demo)


@pytest.fixture(scope="session")
def beating(demo):
    """Three beats of the demo clip's heart, from ED, as frame numbers of that clip."""
    beat = [*range(20, 4, -2), *range(4, 20)]
    return demo.frames[beat * 3]


@pytest.fixture(scope="session")
def demo_results(tmp_path_factory):
    """The demo clip's output folder, whose source file is gone."""
    folder = tmp_path_factory.mktemp("demo")
    source = Path(shutil.copy(demo_path(), folder / "cine.dcm"))
    inline("analyze", source, "-o", folder / "out")
    source.unlink()
    return folder / "out"


@pytest.fixture
def out(demo_results, tmp_path):
    """A copy of those results that a test may change."""
    return shutil.copytree(demo_results, tmp_path / "out")
