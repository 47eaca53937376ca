"""In Chromium and Firefox, an action changes what it names, and the page says what it did."""

import shutil
import subprocess

import numpy as np
import pytest

import apical
from tests.browsing import CLIP_EF
from tests.reviewing import Tab, clip_id, hosting, observe_otherwise, published
from tests.running import by_name, only_clip, wait_for

pytest_plugins = ["tests.review_fixtures"]
CAPTION, HISTORY = ".player figcaption", ".history li"


def frame_on_show(hands):
    return int(hands.text(CAPTION).split()[1])


def test_lists_drags_and_the_history(hands, exams):
    observe_otherwise(exams, "small.dcm", two_pictures=True)
    with hosting(exams, "A. Reader") as address:
        hands.visit(f"{address}#clip={clip_id(exams, 'small.dcm')}")
        hands.drag(".handle:nth-child(5)", 3)
        assert "The study is unchanged: no EF" in hands.wait("#message", "Saved: redraw")
        assert "refused" in hands.text("#tools .status") and not hands.text(CLIP_EF)

        hands.visit(f"{address}#clip={clip_id(exams, 'long.dcm')}")
        before, wall = hands.text(CLIP_EF), hands.each(".player .seen", "each.outerHTML")
        hands.settle()
        hands.drag(".handle:nth-child(14)", 25, pressing=["a", "Escape"])
        assert hands.each(".player .seen", "each.outerHTML") == wall
        hands.drag(".mark.es_frame circle", 25, pressing=["Escape"])
        hands.wait(CAPTION, "ES")

        hands.choose("#view", "A2C")
        hands.wait("#message", "A4C (automatic) → A2C")
        assert hands.each(".excursion .key") == ["inferior", "anterior"]
        frame = frame_on_show(hands)
        hands.press("ArrowRight")
        hands.wait(CAPTION, f"Frame {frame + 1} ")
        hands.choose("#filter", "ok")
        hands.press("ArrowLeft")
        hands.wait(CAPTION, f"Frame {frame} ")
        # A list that was opened and left as it was keeps no keys either.
        hands.each("#view", "(each.dispatchEvent(new PointerEvent('pointerdown')), each.focus())")
        hands.settle()
        hands.press("a")
        hands.wait("#message", "Saved: accept (long.dcm)")
        assert hands.each("#filter", "each.value") == ["ok"]
        hands.settle()
        hands.press("u")
        hands.wait("body[data-ready] #redo", "Redo “accept”")
        hands.press("Shift+U")
        hands.wait("#message", "Redone: accept")
        assert "Undo accept (long.dcm)" in hands.text("#undo") and not hands.each(".history s")
        assert [each.partition(" 20")[0] for each in hands.each(HISTORY)] == [
            "redo: accept undecided → accepted",
            "undo: accept accepted → undecided",
            "accept undecided → accepted",
            "name the view A2C A4C (automatic) → A2C",
        ]
        assert hands.text(CLIP_EF) == before
        # From the keyboard alone, the views that a list passes through are not saved.
        hands.each("#view", "each.focus()")
        hands.press(*"A4C", "Enter")
        hands.wait("#message", "A2C → A4C")
        assert len(hands.each(HISTORY)) == 5


def test_beats_and_both_chambers(hands, exams):
    tab = Tab(exams, "long.dcm")
    first, second = tab.live["beats"][:2]
    with hosting(exams) as address:
        hands.visit(f"{address}#clip={tab.clip_id}")
        before, beats = hands.text(CLIP_EF), len(tab.live["beats"])
        hands.click("[aria-label='Show ES of beat 1']")
        hands.wait(CAPTION, f"Frame {first['es_frame']} ")
        hands.click("[data-action=add_beat]")
        hands.press("ArrowRight", "d")
        hands.click("[aria-label='Show ED of beat 2']")
        hands.press("ArrowLeft", "s")
        hands.wait("#message", "Beat 2 is left out: the ventricle is no smaller")
        assert hands.text(CLIP_EF) == before
        hands.click("[aria-label='Show ES of beat 2']")
        hands.wait(".stills figure:last-of-type", f"frame {second['ed_frame'] - 1} · not measured")
        hands.wait(CAPTION, "not measured")
        hands.click("[aria-label='Remove beat 2']")
        hands.wait("#message", "Saved: remove beat 2")
        assert len(hands.each(".beats tbody tr")) == beats

        hands.click("[aria-label='Show ES of beat 1']")
        hands.wait(CAPTION, f"Frame {first['es_frame']} ")
        drawn = "each.getAttribute('d')"
        assert hands.each(".player .leaflets", drawn) != [""]
        hands.drag(".hinge", 0, 20)
        hands.wait("#message", f"No leaflets in frame {first['es_frame']}")
        assert hands.each(".player :is(.leaflets, .valve)", drawn) == ["", ""]
        starts = hands.each(".player :is(.atrium, .annulus)", drawn)
        atrium, annulus = (np.array(each.strip("MZ").split(), float) for each in starts)
        assert atrium[:2] == pytest.approx(annulus[2:], abs=3)
        ef = hands.text(CLIP_EF)
        hands.drag(".of-atrium:nth-last-child(4)", 0, 20)
        said = hands.wait("#message", "Saved: redraw the atrium")
        assert "The study: LA volume" in said and hands.text(CLIP_EF) == ef
        hands.click("#count-atrium")
        hands.wait("#message", "Saved: leave the atrium out")
        assert hands.text(CLIP_EF) == ef and not hands.each("[data-value=la_volume_ml], .of-atrium")


def test_loops_reasons_and_searches_in_a_nested_export(hands, export):
    rows = {"/".join(row["source"].split("/")[-5::4]): row for row in published(export)[0]}
    for name in ("PAT42/IM1", "PAT42/IM10"):
        observe_otherwise(export, clip=rows[name]["clip_id"], chambers=(0.5, 0.8, -0.3))
    with hosting(export, "A. Reader") as address:
        hands.visit(address)
        names = hands.each("#rows b")
        stages = [f"PAT41 · {stage}" for stage in ("Rest", "Peak", "Recovery")]
        assert [name for name in names if "41" in name] == stages
        assert sorted(names)[3:] == ["PAT42", "PAT43/IM1"]
        for search, name in (("id-427 im10", "IM10"), ("pat42 im1", "IM1")):
            hands.press("/", *search, "Enter")
            wait_for(lambda name=name: hands.text("body[data-ready] #clip-name") == name, 20)
        assert hands.text(".whose") == "ID-427 · 2023-05-12 · ACC429"

        hands.settle()
        hands.press("a")
        assert "1 clip is still to be decided" in hands.wait("#message", "Saved: accept")
        hands.wait("body[data-ready] #clip-name", "IM10")
        assert hands.each(".members input", "each.checked") == [True, True]
        hands.click(".members input")
        hands.wait("#message", "IM1 no longer counts")
        assert hands.each(".members input", "each.checked") == [False, True]
        hands.settle()
        hands.press("r", "Escape")
        hands.settle()
        hands.press("r")
        hands.click("#reject-words")
        hands.press(*"a rib")
        hands.click("[value=poor_window]")
        hands.wait("#message", "rejected (poor picture)")
        hands.wait("#rows small", "every clip was rejected or left out in review: poor picture")
    (study,) = (row for row in published(export)[2] if row["decision"])
    assert (study["rejection"], study["rejection_words"]) == ("poor_window", "a rib")


def test_a_report_plays_marks_its_phases_and_survives_back(hands, out, demo_analysis):
    frames = apical.read(only_clip(out) / "cine.mp4").frames[:, 120].astype(int)
    hands.visit((only_clip(out) / "report.html").as_uri())
    hands.click("[data-do=es_frame]")
    named = int(hands.wait(CAPTION, "ES").split()[1]) + 1
    hands.press("ArrowRight")
    hands.wait(CAPTION, f"Frame {named} ")
    pixels = "[...each.getContext('2d').getImageData(0, 120, each.width, 1).data]"
    (row,) = hands.each(".player canvas", pixels)
    assert np.abs(frames - row[::4]).mean(1).argmin() == named
    hands.press(" ")
    wait_for(lambda: abs(frame_on_show(hands) - named) > 2, 20)

    ends = "['x', 'width'].map(name => parseFloat(each.getAttribute(name)))"
    values = demo_analysis.measurement
    es, ed = (100 * frame / 29 for frame in (values.es_frame, values.ed_frame))
    bands = hands.each(".volume .band", ends)
    assert np.allclose(bands, [(0, es), (ed, 100 - ed)], atol=0.1)

    hands.click("[data-layer=atrium]")
    hands.go(*hands.each(".back", "each.href"))
    hands.wait("h1", "1 file")
    hands.back()
    hands.wait("body[data-ready] .player .atrium")
    assert hands.each("[data-layer=atrium]", "each.checked") == hands.each(
        ".player .atrium", "each.checkVisibility()"
    )


def test_a_stress_exam_plays_in_step_and_a_narrow_study_shows_its_reasons(hands, export):
    with hosting(export) as address:
        hands.visit(f"{address}#clip={clip_id(export, 'IM02')}")
        assert hands.each("#study .stages b") == ["Rest", "Peak", "Recovery"]
        hands.visit(*hands.each("#all-stages", "each.href"))
    assert hands.each(".stage h2") == ["Rest", "Peak", "Recovery"]
    assert ["no adult's" in each for each in hands.each(".loop")] == [False, True, False]
    rows = [by_name(export)[name] for name in ("IM03", "IM01", "IM02")]
    for phase, step in (("ES", 12), ("ED", 0)):
        hands.click(f"[data-step='{step}']")
        frames = [row[f"{phase.lower()}_frame"] for row in rows]
        assert hands.each(CAPTION) == [f"A4C · frame {each} · {phase}" for each in frames]
    assert len({*hands.each(".player", "each.getBoundingClientRect().top")}) == 1
    pictures = hands.each(".player image", "each.getAttribute('href')")
    hands.press(" ")
    wait_for(
        lambda: not {*pictures} & {*hands.each(".player image", "each.getAttribute('href')")}, 20
    )

    hands.resize(390)
    edge = "each.getBoundingClientRect().right <= document.documentElement.clientWidth"
    assert all(hands.each(".stage", edge))
    hands.visit((export / "studies" / f"study-{rows[1]['study_id']}.html").as_uri())
    assert "no adult's" in hands.text(".clips") and all(hands.each(".clips td", edge))


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs Poppler's pdftotext")
def test_every_printed_page_has_the_id_and_the_notice(hands, exam_results):
    clip = clip_id(exam_results, "long.dcm")
    hands.visit((exam_results / f"clip-{clip}" / "report.html").as_uri())
    hands.each(".measurements", "each.style.breakBefore = 'page'")
    text = subprocess.check_output(["pdftotext", "-", "-"], input=hands.pdf()).decode()
    pages = text.split("\f")[:-1]
    assert len(pages) > 1 and all(clip in page and "For research only" in page for page in pages)
