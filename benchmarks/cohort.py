"""Changes between visits: how often noise alone passes for one, and the time for 5,000 patients."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from itertools import combinations, pairwise

import cv2
import numpy as np
from msgspec import structs

import apical
from apical.assess.change import Measured, changes
from apical.assess.contribution import contribution
from apical.assess.grouping import Identity
from apical.assess.noise import FOLLOWED, Loop, readings
from apical.assess.study import combine
from apical.assess.visits import Visit
from apical.core.corrections import Corrections
from apical.results import layout
from apical.results.ledger import Ledger
from apical.web.cohort.publish import write_cohort
from benchmarks import review
from benchmarks.bench import Bench, run

_MULTI_BEAT = (
    *("clips/a4c_handheld.mp4", "clips/a4c_sonosite.mp4", "views/cardiac-tamponade_a4c.mp4"),
    *("views/rv-dilation_a4c-mcconnell.mp4", "rest_exam/a4c.mp4", "rest_exam/a2c.mp4"),
)
_LENGTH_MM, _MOST_LOOPS = 85, 4
PATIENTS = 5000


def repeats(bench: Bench) -> Iterator[str]:
    """Each real clip is cut into loops that share no frame, and every two are compared as visits.

    The videos have no scale, so each gets the one that makes its ventricle 85 mm long. The second
    line tilts the later loop and changes its gain, which is simulated.
    """
    sizes = {name: list[tuple[str, float]]() for name in ("as recorded", "tilted and brighter")}
    for name in _MULTI_BEAT:
        whole = apical.analyze(apical.read(bench.data / name), model=bench.model)
        if not (whole.measurement and whole.clip and whole.assessment and whole.assessment.sizes):
            continue
        clip = whole.clip.supplied(spacing_mm=_LENGTH_MM / whole.assessment.sizes.length)
        count = int(np.clip(len(whole.measurement.beats) // 2, 2, _MOST_LOOPS))
        cuts = np.linspace(0, len(clip.frames), count + 1, dtype=int)
        loops = [clip.frames[start:stop] for start, stop in pairwise(cuts)]

        def visit(frames: np.ndarray, place: int, clip: apical.Clip = clip) -> Measured:
            loop = apical.Clip(frames, spacing_mm=clip.spacing_mm, fps=clip.fps)
            return _as_a_visit(apical.analyze(loop, model=bench.model), place)

        plain = [visit(each, 0) for each in loops]
        later = (
            [each._replace(visit=Visit("P", place=1)) for each in plain[1:]],
            [visit(_tilted(each), 1) for each in loops[1:]],
        )
        for found, others in zip(sizes.values(), later, strict=True):
            for one, other in combinations(range(count), 2):
                (change,) = changes([plain[one], others[other - 1]], {})
                found += [(k, abs(d.change) / d.detectable) for k, d in change.differences.items()]
    for how, found in sizes.items():
        pairs, over = Counter(k for k, _ in found), Counter(k for k, size in found if size > 1)
        for name in (each.name for each in FOLLOWED):
            largest = max((size for key, size in found if key == name), default=0)
            yield (
                f"{how}, {name}: {over[name]} of {pairs[name]} pairs beyond noise; "
                f"the largest change is {largest:.2f} of the detectable"
            )


def patients(bench: Bench) -> Iterator[str]:
    """The viewer's simulated folder, with each study split into a patient's two visits."""
    out = bench.folder()
    run("analyze", bench.clip("a4c_acuson.dcm"), "-o", out)
    folder = next(out.glob("clip-*"))
    review.multiply(folder)
    ledger = Ledger(out)
    for file in list(ledger.files.items.values()):
        # The real clip's study is the first patient's baseline, so each edit has a page to rewrite.
        patient, place = divmod(max(0, file.number - 2), review.FILES_EACH)
        visit = 0 if file.number == 1 else 1 + place % 2
        who = Identity(f"MRN{patient}", study_date=f"202{visit}-03-{1 + patient % 28:02}")
        study = f"{3 * patient + visit:016x}"
        ledger.put_files([structs.replace(file, identity=who, study=study, said=None)])
    ledger.files.save()
    results = apical.open_results(out)
    for group in results.grouping:
        layout.study_report(out, group.id).touch()
        results.ledger.written.put(f"study-{group.id}.html", results.summary(group).stamp)
    (out / layout.PATIENTS).mkdir(exist_ok=True)
    for each in results.cohort:
        (page := layout.patient_page(out, str(each.id))).touch()
        results.ledger.written.put(page.name, each.stamp)
    results.ledger.written.save()
    results.save_cache()

    results, clip_id = apical.open_results(out), folder.name.removeprefix("clip-")
    results.ledger.written.follow()
    yield f"linking {PATIENTS:,} patients, and their changes: {_cpu(results.changes):.2f} s"
    results.write()
    seconds = _cpu(lambda: results.correct(clip_id, "accept", write=False))
    yield f"an edit in the library: {seconds:.2f} s"
    yield f"the changes after it: {_cpu(results.changes):.2f} s"
    seconds = _cpu(lambda: write_cohort(results, lambda _: nullcontext(), lambda *_: None))
    yield f"the cohort's files after it: {seconds:.2f} s, of {_cpu(results.write):.1f} s for all"
    results.correct(clip_id, "undo", write=False)
    yield from review.answers(out, f"clips/{clip_id}")


def _cpu(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def _as_a_visit(loop: apical.Analysis, place: int) -> Measured:
    assert loop.observation and loop.assessment
    gives = contribution("loop", loop.observation, Corrections(), loop.assessment)
    study = combine([gives] if gives else [])
    values = loop.assessment.measurement.as_dict() if loop.assessment.measurement else {}
    found = readings(study, {"loop": Loop(values, values.get("beats", []))})
    return Measured(str(place), Visit("P", place=place), study.status, found)


def _tilted(frames: np.ndarray) -> np.ndarray:
    """Turned by 7 degrees about the probe, with a gamma of 0.8."""
    rows, cols = frames.shape[1:]
    turn = cv2.getRotationMatrix2D((cols / 2, 0), 7, 1)
    gain = np.rint(255 * np.linspace(0, 1, 256) ** 0.8).astype(np.uint8)
    return np.stack([cv2.warpAffine(gain[each], turn, (cols, rows)) for each in frames])
