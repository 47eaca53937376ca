"""The reports and the index as they are written, with no browser."""

import base64
import re

import cv2
import numpy as np
import pytest

from apical.measure.quantities import CLIP_QUANTITIES, Quantity
from apical.results.cine import write_mp4
from apical.results.clip import open_clip
from apical.results.files import File
from apical.results.ledger import Ledger
from apical.web.report import pages
from apical.web.report.payload import live_part
from apical.web.report.stills import still_urls
from tests.reviewing import Tab, clip_id, plain, published
from tests.running import inline, only_clip, table

pytest_plugins = ["tests.review_fixtures"]


def embedded(url):
    return base64.b64decode(url.partition(",")[2])


def files_by_study(out):
    """The file numbers under each heading of the index."""
    groups = re.findall(r'(?s)<table id="(?:study-)?(.*?)">(.*?)</table>', index(out))
    return {
        study: sorted(
            int(number)
            for numbers in re.findall(r"Files? (\d+(?: ?, \d+)*)", plain(rows))
            for number in re.findall(r"\d+", numbers)
        )
        for study, rows in groups
    }


def index(out):
    return (out / "index.html").read_text()


def test_the_index_accounts_for_every_file_once_under_its_study(exams):
    ledger = Ledger(exams)
    ledger.put_files(File(7 + n, status="failed", reason=f"<b>cause {n % 60}.") for n in range(130))
    ledger.files.save()
    clips, _, studies = published(exams)
    expected = {}
    for row in clips:
        expected.setdefault(row["study_id"] or "no-study", []).append(int(row["file"]))
    assert files_by_study(exams) == expected and len(clips) == 136
    text = plain(index(exams))
    assert all(f"&lt;b&gt;cause {n}." in text for n in range(60)) and "duplicate" in text
    for study in studies:
        low, high = (f"{float(study[f'ef_{end}_percent']):.0f}" for end in ("low", "high"))
        assert re.search(rf"Study {study['study_id']} [^F]* {low} to {high} ", text)
    links = re.findall(r'(?:href|src)="(.*?)"', index(exams))
    assert any(link.startswith("agreement/") for link in links)
    assert [link for link in links if not (exams / link).is_file()] == []


def test_the_index_stars_only_the_values_that_changed(out):
    tab = Tab(out)
    ef = tab.act("set_view", view="A2C")["ef_percent"]
    published(out)
    assert f"{ef:.1f} " in plain(index(out)) and not re.search(r"\d\*", plain(index(out)))
    ef = tab.redraw(tab.beat["es_frame"], 1.1)["ef_percent"]
    published(out)
    assert index(out).count(f"{ef:.1f}*") == 2


def test_no_page_names_a_study_or_a_file(exam_results):
    written = list(exam_results.rglob("*.html"))
    assert len(written) == 2 + 3 + 4
    for page in written:
        assert not re.search(r"Visit 007|Small heart|\.dcm|\.txt|scans/", page.read_text())


def test_a_report_holds_every_measurement_even_a_new_one(out, monkeypatch):
    clip = open_clip(only_clip(out))
    new = Quantity("sphericity", "Sphericity index", "units", lambda _: None, decimals=2)
    clip.assessment.measurement.values["sphericity"] = 0.625001
    monkeypatch.setitem(pages.templates().globals, "CLIP_QUANTITIES", (*CLIP_QUANTITIES, new))
    pages.write_report(clip)
    text, values = plain((only_clip(out) / "report.html").read_text()), clip.assessment.measurement
    for each in (*CLIP_QUANTITIES, new):
        if (value := values.values[each.name]) is not None:
            shown = f"{value:.{each.decimals}f}".replace("-", "\u2212")
            assert f"{each.label} {shown} {each.unit}" in text
    assert f"90 % interval {values.ef_low_percent:.0f} to {values.ef_high_percent:.0f}" in text
    assert "not by speckle tracking" in text and "Annulus %" not in text


def test_guessed_segments_are_named_and_dashed(out):
    with np.load(only_clip(out) / "evidence.npz") as stored:
        evidence = dict(stored)
    points = evidence["hidden"].shape[1]
    evidence["hidden"][:] = np.arange(points) >= points * 4 / 6
    np.savez(only_clip(out) / "evidence.npz", **evidence)
    clip = open_clip(only_clip(out))
    pages.write_report(clip)
    assert (
        "drawn dashed: mid lateral, basal lateral" in (only_clip(out) / "report.html").read_text()
    )
    still = live_part(clip)["stills"][clip.assessment.measurement.ed_frame]
    seen, guessed = (np.reshape(still[k][1:].split(), (-1, 2)) for k in ("seen", "guessed"))
    assert len(guessed) == pytest.approx(points / 3, abs=1)
    assert len(seen) + len(guessed) == points + 1 and (seen[-1] == guessed[0]).all()


@pytest.mark.parametrize("frames", [{0, 3}, {29, 30}, {47, 64}, {69, 70}])
def test_a_still_is_its_own_frame_and_part(tmp_path, frames):
    images = np.zeros((70, 64, 96), np.uint8)
    images[:, :32, 48:] = 3 * np.arange(70)[:, None, None] + 20
    write_mp4(tmp_path / "cine.mp4", images)
    urls = still_urls((tmp_path / "cine.mp4").read_bytes(), frames, (48, -16, 40, 40))
    assert urls.keys() == frames - {70}
    for frame, url in urls.items():
        still = cv2.imdecode(np.frombuffer(embedded(url), np.uint8), cv2.IMREAD_GRAYSCALE)
        assert still[:12].max() < 5 and still[22:, 6:].mean() == pytest.approx(
            3 * frame + 20, abs=1.4
        )


@pytest.mark.parametrize("cine", [None, b"no video"])
def test_a_report_keeps_its_numbers_when_its_cine_is_lost(out, cine):
    folder = only_clip(out)
    (folder / "cine.mp4").write_bytes(cine) if cine else (folder / "cine.mp4").unlink()
    (folder / "report.html").unlink()
    published(out)
    ef = open_clip(folder).assessment.measurement.ef_percent
    assert f"Ejection fraction {ef:.1f} %" in plain((folder / "report.html").read_text())


def test_a_study_report_has_both_views_and_outlives_a_damaged_clip(stage):
    (path,), (row,) = stage.glob("studies/*"), table(stage / "studies.csv")
    text = plain(path.read_text())
    assert text.index("Apical four-chamber") < text.index("Apical two-chamber")
    assert f"{float(row['ef_low_percent']):.0f} to {float(row['ef_high_percent']):.0f}" in text
    assert "biplane" in text and path.read_text().count("data:image/jpeg") == 4
    (stage / f"clip-{clip_id(stage, 'IM03')}" / "outlines.npy").write_bytes(b"")
    path.unlink()
    published(stage)
    assert "cannot be shown" in path.read_text() and path.read_text().count("data:image/jpeg") == 2


def test_a_three_chamber_view_goes_by_its_own_names_and_has_no_ef(data, tmp_path):
    out = tmp_path / "out"
    loops = [path for path in sorted((data / "rest_exam").iterdir()) if path.name[:2] in "a2a3a4"]
    inline("analyze", *loops, "-o", out, "--study-by", "folder", "--spacing", 0.309)
    rows, (study,) = {r["view"]: r for r in table(out / "clips.csv")}, table(out / "studies.csv")
    third = rows["A3C"]
    assert (third["ef_percent"], third["edv_ml"]) == ("", "")
    assert (third["hinges"], rows["A2C"]["hinges"]) == (
        "anteroseptal, inferolateral",
        "inferior, anterior",
    )
    assert study["method"] == "biplane" and third["file"] not in study["files_used"].split()
    assert study["a3c_strain_percent"] == third["strain_percent"] != ""
    tab = Tab(out, clip=third["clip_id"])
    for page in (tab.html, (out / f"clip-{tab.clip_id}" / "report.html").read_text()):
        text = plain(page)
        assert "Anteroseptal annular excursion" in text and "Ejection fraction" not in text
        assert not re.search(r"\b(septal|lateral)\b", text, re.I)
    assert "A3C strain" in plain(tab.context["study"]["html"])
    assert "Apical three-chamber" in next(out.glob("studies/*")).read_text()
