"""What gets imported, each time in a fresh interpreter."""

import os
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import apical, apical.cli.app, apical.run.batch", {"numpy", "cv2", "torch"}),
        (
            "import apical.training.evaluation.run, apical.web.viewer.server",
            {"torch"},
        ),
        ("import apical.results.outputs", {"torch"}),
        ("import apical, apical.cine.demo as d; apical.analyze(d.demo_path())", {"torch", "numba"}),
    ],
)
def test_heavy_libraries_are_imported_only_where_needed(code, absent):
    script = f"{code}; import sys; print(*sys.modules)"
    assert not absent & set(
        subprocess.check_output([sys.executable, "-c", script], text=True).split()
    )


def test_onnx_runtime_keeps_no_telemetry_id(tmp_path):
    home = {name: str(tmp_path) for name in ("HOME", "XDG_CACHE_HOME")}
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    script = "import apical, apical.cine.demo as d; apical.analyze(d.demo_path())"
    subprocess.run([sys.executable, "-c", script], env=inherited | home, check=True)
    assert not list(tmp_path.rglob("Microsoft"))
