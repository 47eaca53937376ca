"""A clip's folder of format 1 or 2, in today's terms. Its source file is not needed."""

import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from apical.assess.clip import assess
from apical.cine.read import read
from apical.cine.screen.safe import safe_frames
from apical.core.arrays import Array
from apical.core.atomic import replacing, write_bytes, write_json
from apical.core.corrections import Corrections
from apical.core.errors import ApicalError, LaterReleaseError
from apical.measure.disks import DISKS, fit_disks
from apical.results import layout
from apical.results.cine import write_mp4
from apical.results.corrections import read_log
from apical.results.draw.preview import preview_png
from apical.results.draw.scene import Scene
from apical.results.result import Result, read_arrays, result_of, write_result
from apical.results.stored import as_json, read_versioned

type _Json = dict[str, Any]
_DAMAGE = (ApicalError, EOFError, ValueError, LookupError, TypeError, BadZipFile, FileNotFoundError)
_PICTURES = (layout.REPORT, layout.PREVIEW, layout.VIDEO, layout.DECOMPOSITION)
_SURELY = 5.0
"""Log-odds for what the old result took as settled."""


def upgrade_clip(folder: Path, earlier: Path) -> None:
    """Rewrite a clip's result and remake its pictures. The old JSON files go to `earlier`."""
    with suppress(*_DAMAGE):  # Corrections that cannot be read stay, and their row says so.
        _upgrade_corrections(folder, earlier)
    try:
        stored = read_versioned(folder / layout.RESULT, layout.FORMAT_VERSION)
        if stored["format_version"] == layout.FORMAT_VERSION:
            return
        _keep(folder / layout.RESULT, earlier)
        result = (_of_format_1 if stored["format_version"] == 1 else _of_format_2)(stored, folder)
    except LaterReleaseError:
        return
    except _DAMAGE:
        _remove(folder, *_PICTURES, layout.CINE)  # They may show a name, and cannot be remade.
        return
    result = replace(result, observation=replace(result.observation, mirrored=_mirrored(result)))
    automatic = assess(result.observation)
    _remove(folder, layout.REPORT, layout.VIDEO, layout.DECOMPOSITION, ".pictures-remade")
    if scene := _safe_scene(result):
        with replacing(folder / layout.CINE) as path:
            write_mp4(path, map(scene.frame, range(result.observation.frames)))
        write_bytes(folder / layout.PREVIEW, preview_png(scene, automatic))
    elif result.observation.outlines is not None:
        _remove(folder, layout.CINE, layout.PREVIEW)
    write_result(result, automatic)


def _of_format_2(stored: _Json, folder: Path) -> Result:
    """Format 2 kept verdicts where scores are kept now, so each becomes a score that is plain."""
    seen = stored["observation"]
    with np.load(folder / layout.EVIDENCE, allow_pickle=False) as evidence:
        names = list(evidence)
    names += ["outlines"] * ("fan" in names) + ["leaflets"] * (folder / layout.LEAFLETS).exists()
    names += ["outlines"] * (folder / layout.OUTLINES).exists()
    seen |= {
        "change": (0, 0, 0) if seen.pop("still") else None,
        "rigid_likeness": float(seen.pop("rigid")),
        "chambers": None if seen.pop("chambers_in_order") else (1, 0, 0),
        "findings": [each for each in seen["findings"] if each["code"] != "no_ventricle"],
    }
    return result_of(stored, folder, read_arrays(folder, names))


def _of_format_1(stored: _Json, folder: Path) -> Result:
    """Format 1 kept conclusions and no evidence, so its beats and its doubts stand as they are.

    Its ruler could miss every second mark, and is dropped.
    """
    outlines, confidence = np.load(folder / layout.OUTLINES), stored["confidence"]
    beats, arrays = stored["measurement"]["beats"], {}
    if confidence is not None:
        arrays["confidence"] = np.full(len(outlines), confidence)
    if stored["atrium"]:
        systoles = [beat["es_frame"] for beat in beats]
        with suppress(ApicalError):
            systoles += [span.es_frame for span in read_log(folder).corrections.beats or ()]
        arrays["atria"] = _atria(outlines, systoles, stored["atrium"], stored["pixel"])
    with replacing(folder / layout.EVIDENCE) as path, path.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)
    texts = (("earlier_doubt", stored["reasons"]), ("file_note", stored["notes"]))
    seen = {name: stored[name] for name in ("times_s", "pixel", "calibrated")} | {
        "frames": len(outlines),
        "given_view": stored["view"],
        "findings": [{"code": code, "numbers": {"text": t}} for code, each in texts for t in each],
        "spans": beats,
    }
    today = {"observation": seen, "ruler": [], "assessment_version": layout.ASSESSMENT_VERSION}
    return result_of(stored | today, folder, arrays | {"outlines": outlines})


def _atria(outlines: Array, systoles: list[int], disks: _Json, pixel: Array) -> Array:
    """Outlines that have the stored disks, beyond the annulus in each ES frame; NaN elsewhere."""
    length, radii = disks["length"], np.array(disks["diameters"]) / 2
    along = length * np.r_[0, (np.arange(DISKS) + 0.5) / DISKS]
    across = np.r_[radii[0], radii]
    shape = np.c_[np.r_[along, length, along[::-1]], np.r_[across, 0, -across[::-1]]]
    atria = np.full((len(outlines), len(shape), 2), np.nan)
    for frame in systoles:
        ventricle = fit_disks(outlines[frame], (pixel[0], pixel[1]))
        axis = (ventricle.base - ventricle.apex) / ventricle.length
        atria[frame] = (ventricle.base + shape @ (axis, axis[::-1] * (1, -1))) / pixel
    return atria


def _mirrored(result: Result) -> float:
    """An outline starts at the wall that the network took for the septum, which shows its turn."""
    outlines = result.observation.outlines
    if outlines is None or outlines.shape[1] == 3 or not np.isfinite(outlines).any():
        return 0.0
    first, apex, last = np.nanmedian(outlines[:, [0, outlines.shape[1] // 2, -1]], axis=0)
    across, down = last - first, (first + last) / 2 - apex
    # One that is upside down is still read from left to right. One on its side was turned.
    sideways = abs(down[1]) > abs(down[0])
    usual = down[0] * across[1] > down[1] * across[0] if sideways else across[1] > 0
    return -_SURELY if usual else _SURELY


def _safe_scene(result: Result) -> Scene | None:
    """The stored cine, blanked again by today's rules; None if there is none to read."""
    if result.observation.outlines is None:
        return None
    try:
        frames = read(result.folder / layout.CINE).frames
    except ApicalError:
        return None
    whole = len(frames) == result.observation.frames
    return Scene(result.stage, safe_frames(frames, None), {}) if whole else None


def _upgrade_corrections(folder: Path, earlier: Path) -> None:
    """Format 1 kept no history, so all that it holds becomes one step."""
    stored = read_versioned(folder / layout.CORRECTIONS, 1)
    nothing = as_json(Corrections())
    step = {"action": "earlier corrections", "at": stored["saved_at"], "reader": None}
    today = {"format_version": 2, "history": [step | {"before": nothing}]}
    today |= {"scale": stored.pop("ruler"), "beats": stored["beats"] or None}
    _keep(folder / layout.CORRECTIONS, earlier)
    write_json(folder / layout.CORRECTIONS, nothing | stored | today)


def _keep(path: Path, earlier: Path) -> None:
    (earlier / path.parent.name).mkdir(parents=True, exist_ok=True)
    shutil.copyfile(path, earlier / path.parent.name / path.name)


def _remove(folder: Path, *names: str) -> None:
    for name in names:
        (folder / name).unlink(missing_ok=True)
