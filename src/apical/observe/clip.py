"""The only step that needs pixels or a model: from a clip to what was seen in it."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from apical.cine.crop import Crop
from apical.cine.scores import expected_dice
from apical.cine.screen.fan import find_sector
from apical.cine.screen.layout import has_two_pictures
from apical.core.arrays import Array, spread_indices
from apical.core.clip import Clip
from apical.core.findings import found
from apical.core.labels import ATRIUM, CAVITY, MYOCARDIUM
from apical.core.observation import Observation
from apical.core.segmentation import Evidence, Segmentation
from apical.core.settings import Settings
from apical.core.turning import turned_anatomy
from apical.core.valve import Valve
from apical.core.views import View
from apical.measure import motion
from apical.measure.appearance import appearance_of
from apical.measure.disks import fit_disks
from apical.measure.outline import trace_clip
from apical.measure.walls import room_in_fan
from apical.observe.screen import fan_corners, with_file_facts
from apical.observe.valve.guided import anterior_leaflet_first, guided_valve
from apical.observe.valve.tracking import landmark_tracing
from apical.observe.valve.unsupervised import SectorView, unsupervised_valve
from apical.observe.ventricle.model import Model
from apical.observe.ventricle.segment import segment_sighted
from apical.observe.ventricle.sighting import Sighting, sight

_PLAINLY_NOT_RIGID = 0.6


@dataclass(frozen=True, eq=False)
class Observed:
    """An observation, with the pixels and masks that pictures are made from."""

    observation: Observation
    clip: Clip
    sector: Array
    anatomy: Segmentation | None = None
    valve: Valve | None = None


def glanced(clip: Clip, model: Model, sighting: Sighting | None = None) -> Observed | None:
    """The observation of a clip whose every sampled frame is plainly no apical view, else None."""
    sighting = sighting or sight(clip, model)
    if sighting.best_apical_odds >= model.card.levels.apical[0]:
        return None
    sector = sighting.survey.sector.T.copy() if sighting.on_its_side else sighting.survey.sector
    seen = Observation(
        frames=len(clip.frames),
        shape=(sector.shape[0], sector.shape[1]),
        levels=model.card.levels,
        view_odds=sighting.view_odds,
        two_pictures=has_two_pictures(sector),
    )
    return Observed(seen, clip, sector)


def observe(
    clip: Clip,
    model: Model,
    *,
    view: View | None = None,
    mirrored: bool | None = None,
    in_full: bool = False,
    scratch: Path | None = None,
) -> Observed:
    """Outline a clip and gather the evidence. What is plainly not apical needs `in_full`."""
    sighting = sight(clip, model)
    if not in_full and (refused := glanced(clip, model, sighting)):
        return refused
    anatomy = segment_sighted(sighting, model, scratch=scratch)
    seen, valve = _outlined(clip, anatomy, Settings(view, mirrored=mirrored))
    assert anatomy.sector is not None
    seen = replace(seen, levels=model.card.levels, given_view=view, given_mirrored=mirrored)
    return Observed(
        with_file_facts(seen, clip, anatomy.sector), clip, anatomy.sector, anatomy, valve
    )


def observe_without_model(clip: Clip, *, view: View | None = None) -> Observed:
    """Find the valve, the beats and the annulus's motion by robust NMF alone."""
    start, stop = clip.trim or (0, len(clip.frames))
    sector = find_sector(clip.frames[start:stop])
    thumbnails = (SectorView(clip, sector, rows=48).frames().clip(0, 1) * 255).astype(np.uint8)
    valve = unsupervised_valve(clip, sector)
    landmarks, spans = landmark_tracing(clip, sector, valve)
    seen = Observation(
        frames=len(clip.frames),
        given_view=view,
        findings=(found("no_model"),),
        outlines=landmarks,
        leaflets=valve.leaflets,
        spans=tuple(s for s in spans if start <= min(s.frames) and max(s.frames) < stop),
        faded=motion.faded(thumbnails),
        change=motion.change_of(thumbnails),
        rigid_likeness=_rigid_likeness(clip.frames, Crop(SectorView(clip, sector).box), thumbnails),
        picture_period=motion.picture_period(thumbnails[start:stop]),
    )
    return Observed(with_file_facts(seen, clip, sector), clip, sector, None, valve)


def _outlined(
    clip: Clip, anatomy: Segmentation, settings: Settings
) -> tuple[Observation, Valve | None]:
    """The outlines, the valve, and the evidence about them."""
    evidence, pixel = anatomy.evidence, clip.pixel_size
    assert evidence is not None and anatomy.sector is not None
    outlines, in_view = trace_clip(anatomy, pixel), evidence.in_view
    outlined = np.isfinite(outlines[:, 0, 0])
    valve = None
    if outlined[in_view].any():
        shown = np.where(in_view[:, None, None], outlines, np.nan)
        first = anterior_leaflet_first(evidence, settings)
        valve = guided_valve(clip, anatomy, shown, anterior_first=first)
    fan, thumbnails = fan_corners(anatomy.sector), evidence.thumbnails[in_view]
    faded = np.zeros(len(outlines), bool)
    faded[in_view] = motion.faded(thumbnails)
    if not in_view.all():
        faded[~in_view] = motion.faded(evidence.thumbnails)[~in_view]
    seen = Observation(
        frames=len(outlines),
        outlines=outlines,
        atria=_whole_atria(trace_clip(anatomy, pixel, atrium=True), fan, len(anatomy.sector)),
        leaflets=valve.leaflets if valve else None,
        fan=fan,
        view_odds=evidence.view_odds,
        mirrored=evidence.mirrored_odds,
        in_view=in_view,
        confidence=evidence.confidence,
        atrial_confidence=expected_dice(evidence.scores, ATRIUM),
        atrial_contrast=motion.darkness(evidence.thumbnails, _on_thumbnails(evidence, ATRIUM)),
        hidden=None if evidence.hidden is None else _along(outlines, evidence.hidden, anatomy),
        faded=faded,
        appearance=appearance_of(evidence.thumbnails),
        signature=motion.signature_of(thumbnails),
        self_agreement=evidence.self_agreement,
        chambers=_chambers(evidence, outlines[outlined & in_view], clip),
        change=motion.change_of(thumbnails),
        rigid_likeness=_rigid_likeness(
            [clip.frames[at] for at in np.flatnonzero(in_view)], Crop(evidence.box), thumbnails
        ),
        picture_period=motion.picture_period(thumbnails),
    )
    return seen, valve


def _on_thumbnails(evidence: Evidence, label: int) -> Array:
    step = evidence.scores.shape[2] // evidence.thumbnails.shape[1]
    return np.asarray(evidence.scores[:, label, ::step, ::step] == 255)


def _whole_atria(atria: Array, fan: Array, rows: int) -> Array:
    """The atrial outlines, with NaN for those that touch the fan's edge and so may be cut off."""
    room = room_in_fan(np.nan_to_num(atria[:, 4:-4:4]), fan)
    return np.where((room.min(1) > rows / 100)[:, None, None], atria, np.nan)


def _along(outlines: Array, maps: Array, anatomy: Segmentation) -> Array:
    """(time, point): each frame's map of the upright crop, read at the points of its outline."""
    if anatomy.on_its_side:
        return _along(outlines[..., ::-1], maps, turned_anatomy(anatomy))
    assert anatomy.evidence is not None
    crop = Crop(anatomy.evidence.box, anatomy.apex_down, anatomy.mirrored)
    places = crop.to_grid(np.nan_to_num(outlines), *maps.shape[1:])[..., ::-1].astype(np.float32)
    return np.concatenate(
        [
            cv2.remap(each, points[None], None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            for each, points in zip(maps, places, strict=True)
        ]
    )


def _rigid_likeness(frames: Array | list[Array], crop: Crop, thumbnails: Array) -> float:
    """How well the least alike of a few frames matches the first, once it is laid over that."""
    if len(frames) < 6:
        return 0.0
    first, *others = (frames[at] for at in spread_indices(min(len(thumbnails), 24), 5))
    (reference,) = crop.sample([first], 144, 96)
    least = 1.0
    for other in (others[1], others[0], *others[2:]):
        least = min(least, motion.rigid_likeness(reference, crop.sample([other], 144, 96)[0]))
        if least < _PLAINLY_NOT_RIGID:
            break
    return least


def _chambers(evidence: Evidence, outlines: Array, clip: Clip) -> tuple[float, float, float]:
    """The scores in `Observation.chambers`."""
    if not len(outlines):
        return 0.0, 0.0, 0.0
    disks = fit_disks(outlines[spread_indices(len(outlines), 16)], clip.pixel_size)
    width = np.median(disks.diameters.max(-1) / disks.length)
    frames = np.flatnonzero(evidence.in_view)
    by_row = (evidence.scores[frames[spread_indices(len(frames), 16)]] == 255).sum((0, 3))
    areas = np.maximum(by_row.sum(1), 1)
    depths = by_row @ np.linspace(0, 1, by_row.shape[1]) / areas
    below = depths[ATRIUM] - depths[CAVITY] if by_row[ATRIUM].any() else 1.0
    return float(width), float(areas[MYOCARDIUM] / areas[CAVITY]), float(below)
