"""A paragraph for a paper's methods, from what was really done in a folder."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import msgspec

from apical import __version__
from apical.assess.change import THRESHOLDS
from apical.assess.noise import EF, FOLLOWED
from apical.core.settings import MEASURED
from apical.observe.ventricle.card import read_card
from apical.results import layout
from apical.results.cohort import Cohort
from apical.results.columns import QUANTITIES
from apical.results.reproducibility import Pairing
from apical.results.rereads import rereads
from apical.results.result import Provenance
from apical.results.results import Results
from apical.results.rows import Row

HEADING = "<!-- Apical writes this file again after each correction, so edit a copy. -->"
_WORKS = {
    "apical": f"Apical, version {__version__} (software). See its CITATION.cff.",
    "osa": "OSA: Echocardiography Video Segmentation via Orthogonalized State Update and "
    "Anatomical Prior-aware Feature Enhancement.",
    "camus": "S. Leclerc et al., Deep Learning for Segmentation using an Open Large-Scale Dataset "
    "in 2D Echocardiography. IEEE Transactions on Medical Imaging 38(9), 2019.",
    "rnmf": "Y. Dukler et al., Automatic Valve Segmentation in Cardiac Ultrasound Time Series "
    "Data.",
    "ase": "The ASE/EACVI recommendations for cardiac chamber quantification, 2015.",
    "floor": "Thavendiranathan et al., Journal of the American College of Cardiology 61(1), 2013.",
    "icos": "The IC-OS consensus statement on cardiovascular toxicities of cancer therapies, 2021.",
    "esc": "The ESC guidelines on cardio-oncology, 2022.",
}
_SETTINGS = {
    "view": "the view",
    "spacing_mm": "a pixel spacing (used only if the file had none)",
    "fps": "a frame rate (used only if the file had none)",
    "mirrored": "whether the picture is mirrored",
}


def methods(results: Results, flow: Sequence[Row], compared: Sequence[Pairing]) -> str:
    """The paragraph and the works that it cites, as Markdown. It names nobody."""
    counts = {(row["step"], row["unit"], row["code"]): row["count"] for row in flow}
    text = " ".join(
        [
            *_software(results),
            *_measuring(results.cohort, Counter(counts)),
            *_changes(results.cohort, Counter(counts)),
            *_second_reads(results, compared),
        ]
    )
    cited = sorted((key for key in _WORKS if f"[{key}]" in text), key=lambda k: text.find(f"[{k}]"))
    for number, key in enumerate(cited, 1):
        text = text.replace(f"[{key}]", f"[{number}]")
    works = "".join(f"{number}. {_WORKS[key]}\n" for number, key in enumerate(cited, 1))
    return f"{HEADING}\n\n# Methods\n\n{text}\n\n## Works to cite\n\n{works}"


def counted(count: int, plural: str) -> str:
    """A number with its noun, as in `1 study` and `1,200 files`."""
    single = plural[:-3] + "y" if plural.endswith("ies") else plural[:-1]
    return f"{count:,} {single if count == 1 else plural}"


def _software(results: Results) -> Iterator[str]:
    made = _provenances(results)
    earlier = {each.apical_version for each in made} - {__version__}
    outlined = f" (outlines from version {_listed(sorted(earlier))})" if earlier else ""
    yield f"Echocardiograms were analysed with Apical {__version__}{outlined} [apical]."
    models = Counter[str | None]()
    for each, clips in made.items():
        models[each.model_sha256] += clips
    for sha256, clips in models.items():
        how_many = f"In {counted(clips, 'clips')},"
        if not sha256:
            yield f"{how_many} the annulus was tracked by robust NMF, with no trained model [rnmf]."
            continue
        which = "a model other than this version's bundled one"
        if sha256 == read_card().sha256:
            which = "the bundled model, trained on CAMUS [camus]"
        yield (
            f"{how_many} a network after OSA [osa] sought and outlined the left heart, with "
            f"{which} (SHA-256 {sha256[:12]})."
        )
    given = [
        f"{words} for {counted(clips, 'clips')}"
        for name, words in _SETTINGS.items()
        if (clips := sum(n for it, n in made.items() if getattr(it.settings, name) is not None))
    ]
    yield f"The user gave {_listed(given)}." if given else "No view, scale or timing was given."
    files, by_folder = results.grouping.files, results.ledger.choices.study_by_folder
    if any(file.source for file in files):  # A shared copy no longer knows.
        ways = ["a manifest"] * any(file.said for file in files) + ["folder"] * bool(by_folder)
        ways += ["their DICOM headers"] * any(file.study for file in files)
        yield f"Studies were formed by {_listed(ways)}." if ways else "Each clip was a study."
    yield (
        "Automatic checks of the view, the picture and the beats refused a clip, marked it for "
        "review, or passed it."
    )


def _measuring(cohort: Cohort, counts: Counter[tuple[str, str, str]]) -> Iterator[str]:
    summaries = [summary for patient in cohort for summary in patient.summaries]
    measured = [summary for summary in summaries if summary.row["status"] in MEASURED]
    amounts = {
        step: _listed(
            counted(counts[step, unit, ""], unit)
            for unit in ("files", "visits", "patients")
            if counts["export", unit, ""] or unit == "files"
        )
        for step in ("export", "analysed")
    }
    yield f"Of {amounts['export']}, {amounts['analysed']} were in the analysed set."
    if ways := Counter(each.row["method"] for each in measured if each.row["method"]):
        each_way = (f"{way} in {counted(n, 'studies')}" for way, n in ways.most_common())
        yield (
            "Left-ventricular volumes and ejection fraction (EF) were by the method of disks "
            f"[ase]: {_listed(each_way)}. They were averaged over each clip's beats and each "
            "view's clips, leaving out foreshortened clips, and doubtful ones where the view had "
            "a sound one. Strain was the shortening of the endocardial outline, and not by "
            "speckle tracking."
        )
    rejected = sum(c["decision"] == "rejected" for each in summaries for c in each.row["clips"])
    corrected = sum(bool(each.row["corrected"]) for each in measured)
    accepted = sum(each.row["decision"] == "accepted" for each in measured)
    doubted = sum(each.row["status"] == "review" for each in measured)
    yield (
        f"Of the {counted(len(measured), 'studies')} with a result, a reader accepted "
        f"{accepted:,} and corrected {corrected:,}; those still marked for review ({doubted:,}) "
        f"were kept. A reader rejected {counted(rejected, 'clips')}."
    )


def _changes(cohort: Cohort, counts: Counter[tuple[str, str, str]]) -> Iterator[str]:
    changes = [each for patient in cohort for each in patient.changes if each.differences]
    if not changes:
        return
    yield (
        f"In {counted(counts['compared', 'patients', ''], 'patients')}, "
        f"{counted(len(changes), 'later studies')} could be compared with the baseline, each on "
        "the views that both had, and a stress stage only with its like."
    )
    if own := [
        f"{figure:g} {'mL' if each.unit == 'ml' else 'points'} for "
        f"{QUANTITIES[each.name].label.lower()}"
        for each in FOLLOWED
        if (figure := cohort.own.get(each.stem))
    ]:
        yield f"The laboratory's own smallest detectable change was used: {_listed(own)}."
    noise = sorted(ef.detectable for each in changes if (ef := each.differences.get(EF.name)))
    if noise and EF.stem not in cohort.own:
        yield (
            "The smallest detectable change (95 %) was estimated for each pair from picture "
            "quality and the spread between beats and between loops, and for EF was never under "
            f"10 points [floor] (range {noise[0]:.1f} to {noise[-1]:.1f}). It leaves out a new "
            "day's loading and probe position, and so is a lower bound."
        )
    yield f"These thresholds were marked [icos] [esc]: {'; '.join(THRESHOLDS.values())}."


def _second_reads(results: Results, compared: Sequence[Pairing]) -> Iterator[str]:
    for reread in rereads(results):
        wanted = (EF.name, reread.name, "first")
        for row in (it.row() for it in compared if (it.quantity, it.read, it.against) == wanted):
            yield (
                f"A random sample of {counted(reread.sample, 'studies')} (seed {reread.seed}) was "
                "drawn to be read again in random order from the automatic outlines, blinded to "
                f"earlier corrections, identity and date; {row['pairs']:,} gave an EF both times."
            )
            if row["undecided_first"]:
                yield f"In {row['undecided_first']:,} of them, no reader had signed the first read."
            if row["icc"] is not None:
                yield (
                    "For EF, against the first read, the intraclass correlation (two-way, absolute "
                    f"agreement, single reads) was {row['icc']:.2f}, the bias {row['bias']:.1f} "
                    f"points (limits of agreement {row['lower_limit']:.1f} to "
                    f"{row['upper_limit']:.1f}) and the smallest detectable change "
                    f"{row['sdc']:.1f} points."
                )


def _provenances(results: Results) -> Counter[Provenance]:
    """How many stored clips were made in each way. One result is read for all that were alike."""
    grouping, alike = results.grouping, dict[str, set[str]]()
    for file in grouping.files:
        if file.clip_id and not file.status:
            alike.setdefault(file.made_from or file.clip_id, set()).add(file.clip_id)
    made = Counter[Provenance]()
    for key, clips in alike.items():
        with suppress(OSError, msgspec.MsgspecError):  # Its row says what is wrong with it.
            made[_provenance(layout.clip_folder(results.folder, min(clips)), key)] += len(clips)
    return made


@lru_cache(2**15)
def _provenance(folder: Path, _made_from: str) -> Provenance:
    found = msgspec.json.decode((folder / layout.RESULT).read_bytes(), type=Provenance)
    return Provenance(found.apical_version, found.model_sha256, found.settings)


def _listed(parts: Iterable[str]) -> str:
    *most, last = parts
    return f"{', '.join(most)} and {last}" if most else last
