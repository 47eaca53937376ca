"""Folders to review, and the browsers. A test module asks for them with `pytest_plugins`."""

import shutil
import socket

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from tests import files
from tests.browsing import Chromium, Firefox
from tests.running import inline

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")


@pytest.fixture(scope="session")
def export_results(tmp_path_factory, demo):
    """An export in nested folders: a stress exam whose files are out of order, and two patients."""
    folder = tmp_path_factory.mktemp("export")
    small = [files.region((0, 0, *demo.frames.shape[1:]), (0.45, 0.45))]
    for at, (patient, name, more) in enumerate((
        (41, "IM01", {"StageName": "Peak", "SequenceOfUltrasoundRegions": small}),
        (41, "IM02", {"StageName": "Recovery"}),
        (41, "IM03", {"StageName": "Rest"}),
        (42, "IM1", {}),
        (42, "IM10", {}),
        (43, "IM1", {}),
    )):  # fmt: skip
        path = folder / "scans" / f"PAT{patient}" / "20240301" / "US" / "SE0001" / name
        who = {"PatientID": f"ID-{patient}7", "AccessionNumber": f"ACC{patient}9"}
        when = {"StudyDate": f"202305{patient - 30}", "StudyInstanceUID": f"1.2.{patient}"}
        files.write_dicom(path, demo.frames[:, at:], **who, **when, **more)
    inline("analyze", folder / "scans", "-o", folder / "out")
    return folder / "out"


@pytest.fixture
def export(export_results, tmp_path):
    """A copy of those results that a test may change."""
    return shutil.copytree(export_results, tmp_path / "export")


@pytest.fixture(scope="session")
def exam_results(tmp_path_factory, demo):
    """Three named studies made from the demo clip, with a copy of a file and a text file.

    `Visit 007` has two clips of one view, `Small heart` has a doubtful scale, and `Three cycles`
    repeats the demo.
    """
    folder = tmp_path_factory.mktemp("exams")
    frames, scans = demo.frames, folder / "scans"
    small = [files.region((0, 0, *frames.shape[1:]), (0.45, 0.45))]
    first = files.write_dicom(scans / "first.dcm", frames)
    files.write_dicom(scans / "second.dcm", frames[:, 8:, 20:] // 3 * 2)
    files.write_dicom(scans / "small.dcm", frames, SequenceOfUltrasoundRegions=small)
    files.write_dicom(scans / "long.dcm", np.concatenate([frames] * 3))
    shutil.copy(first, scans / "twin.dcm")
    (scans / "notes.txt").write_text("no image")
    studies = dict.fromkeys(("first", "twin", "second"), "Visit 007,60")
    studies |= {"small": "Small heart,50", "long": "Three cycles,55"}
    rows = (f"scans/{name}.dcm,{study}" for name, study in studies.items())
    (folder / "list.csv").write_text("\n".join(["file,study,reference_ef", *rows]))
    inline("analyze", scans, "--manifest", folder / "list.csv", "-o", folder / "out")
    return folder / "out"


@pytest.fixture
def exams(exam_results, tmp_path):
    """A copy of those results that a test may change."""
    return shutil.copytree(exam_results, tmp_path / "exams")


@pytest.fixture(scope="session")
def stage_results(tmp_path_factory, data):
    """One stage of a real exam: another view of the heart (IM00), an A4C (IM02), an A2C (IM03)."""
    folder = tmp_path_factory.mktemp("stage")
    sources = [next((data / "stress_exam").rglob(name)) for name in ("IM00", "IM02", "IM03")]
    inline("analyze", *(shutil.copy(each, folder) for each in sources), "-o", folder / "out")
    return folder / "out"


@pytest.fixture
def stage(stage_results, tmp_path):
    """A copy of those results that a test may change."""
    return shutil.copytree(stage_results, tmp_path / "stage")


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def new_page(browser):
    """Opens pages that must raise no error, break no policy and ask for nothing from elsewhere."""
    pages, faults = [], []
    own = ("file:", "blob:", "data:", "http://127.0.0.1:")

    def opened(width=1400, height=900, **options):
        options = {
            "viewport": {"width": width, "height": height},
            "reduced_motion": "reduce",
        } | options
        pages.append(page := browser.new_page(**options))
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "console", lambda line: "Content Security" in line.text and faults.append(line.text)
        )
        page.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
        return page

    yield opened
    for page in pages:
        page.close()
    assert not faults


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    marionette = pytest.importorskip("marionette_driver.marionette")
    if not FIREFOX:
        pytest.skip("needs Firefox")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folder = tmp_path_factory.mktemp("firefox")
    client = marionette.Marionette(
        bin=FIREFOX, port=port, headless=True, workspace=str(folder), gecko_log=str(folder / "log")
    )
    try:
        client.start_session()
        yield Firefox(client)
    finally:
        client.cleanup()


@pytest.fixture(params=["chromium", "firefox"])
def hands(request):
    """A reader's hands in each browser."""
    if request.param == "chromium":
        return Chromium(request.getfixturevalue("page"))
    (firefox := request.getfixturevalue("firefox")).resize(1400)
    return firefox
