"""What a page shows of one clip. The reports and the viewer draw it with the same templates."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from apical.assess.assessment import Accepted
from apical.core.measurement import Span
from apical.core.views import VIEWS
from apical.measure.quantities import CLIP_QUANTITIES, Quantity
from apical.results import layout
from apical.results.clip import StoredClip
from apical.results.columns import QUANTITIES
from apical.results.records import hinge_names, record_of
from apical.web.report import charts
from apical.web.report.payload import fixed_part, live_part
from apical.web.report.stills import still_urls

SHORT_LABELS = {
    "heart_rate_bpm": "Rate",
    "ef_percent": "EF",
    "edv_ml": "EDV",
    "esv_ml": "ESV",
    "strain_percent": "Outline strain",
    "la_volume_ml": "LA volume",
    "la_emptying_percent": "LA emptying",
    "la_strain_percent": "LA strain",
}
"""For narrow columns. Any other quantity goes by its full label."""
_MAIN = ("ef_percent", "ef_annulus_percent", "a3c_strain_percent", "strain_percent")
_ALSO_BY_BEAT = ("ef_area_percent", "mapse_mm")


def number(value: float | None, decimals: int = 0) -> str:
    """A value as a page shows it; a dash where it is unknown."""
    if value is None:
        return "\u2013"
    return f"{round(value, decimals) + 0.0:.{decimals}f}".replace("-", "\u2212")


def main_quantity(values: Mapping[str, Any]) -> Quantity:
    """EF by disks; or where there is none, the EF from the annulus, or else strain."""
    return QUANTITIES[next((name for name in _MAIN if values.get(name) is not None), _MAIN[0])]


def known(quantities: Iterable[Quantity], *rows: Mapping[str, Any]) -> list[Quantity]:
    """The quantities that have a value in any of the rows."""
    return [each for each in quantities if any(row.get(each.name) is not None for row in rows)]


@dataclass(frozen=True, eq=False)
class Sheet:
    """One clip, ready for the templates."""

    clip: StoredClip
    reviewing: bool = False
    """It is for the viewer, which has controls, and shows what a rejected clip would have given."""
    brief: bool = False
    """It stands beside another view, with the ventricle as its only overlay."""

    @cached_property
    def fixed(self) -> dict[str, Any]:
        """As `fixed_part` gives it."""
        return fixed_part(self.clip, overlays=not self.brief)

    @cached_property
    def live(self) -> dict[str, Any]:
        """As `live_part` gives it."""
        return live_part(self.clip)

    @property
    def title(self) -> str:
        """The view in words, unless the clip is refused and so may show another."""
        view = self.clip.assessment.view if self.values or self.clip.log.corrections.view else None
        return (
            VIEWS[view].title.removeprefix("an ").removesuffix(" view").capitalize()
            if view
            else "Cine"
        )

    @cached_property
    def values(self) -> dict[str, Any]:
        """The measurement, or nothing where its numbers may not be shown."""
        now = self.clip.assessment
        refusals = {each.code for each in now.findings if each.severity == "refuse"}
        shown = now.measurement if self.reviewing and refusals == {"rejected"} else now.reported
        return shown.as_dict() if shown else {}

    @cached_property
    def corrected(self) -> list[str]:
        """The names of the values that a person changed."""
        row = record_of(self.clip).row if self.clip.log.revision else {}
        return str(row.get("corrected", "")).split()

    @property
    def reasons(self) -> list[str]:
        """Why it is refused, and where its numbers are shown, why they are doubted."""
        now = self.clip.assessment
        doubts = [each.sentence for each in now.findings if each.severity == "review"]
        return list(dict.fromkeys([*now.reasons, *(doubts if self.values else ())]))

    @property
    def accepted(self) -> list[str]:
        """The doubts that a person accepted."""
        return [f.sentence for f in self.clip.assessment.findings if isinstance(f, Accepted)]

    @property
    def notes(self) -> list[str]:
        """Why values are missing."""
        return [each for each in self.clip.assessment.notes if each not in self.accepted]

    @property
    def has_atrium(self) -> bool:
        """Whether the clip has an atrium to measure, correct or leave out."""
        tracing = self.clip.assessment.tracing
        return bool(tracing and tracing.gives_ef) and self.clip.result.observation.atria is not None

    @property
    def guessed(self) -> list[str] | None:
        """The wall segments that were guessed; None where that is unknown."""
        walls = self.clip.assessment.wall_seen if self.values else None
        return [name for name, seen in walls.items() if not seen] if walls else None

    def labelled(self, quantities: Iterable[Quantity]) -> list[Quantity]:
        """The quantities, with this view's names for the hinges in their labels."""
        hinges = dict(zip(("Septal", "Lateral"), hinge_names(self.clip.assessment), strict=False))
        return [
            replace(each, label=f"{hinges[first].capitalize()} {rest}") if first in hinges else each
            for each in quantities
            for first, _, rest in [each.label.partition(" ")]
        ]

    @property
    def beats(self) -> list[dict[str, Any]]:
        """Each beat's frames, and its values where they may be shown."""
        tracing = self.clip.assessment.tracing
        return self.values.get("beats") or [vars(s) for s in (tracing.spans if tracing else ())]

    @property
    def beat_columns(self) -> list[Quantity]:
        """What a study has too, and a few more. `beats.csv` has all."""
        more = (main_quantity(self.values).name, *_ALSO_BY_BEAT)
        chosen = (q for q in CLIP_QUANTITIES if "study" in q.tables or q.name in more)
        return known(chosen, *self.beats)

    @cached_property
    def charts(self) -> list[charts.Chart]:
        """The curves. A reviewer needs those of a refused clip too, to put its beats right."""
        tracing = self.clip.assessment.tracing
        return charts.charts(tracing) if tracing and (self.values or self.reviewing) else []

    @cached_property
    def bands(self) -> list[tuple[Span, float, float]]:
        """The contractions, as the charts shade them."""
        tracing = self.clip.assessment.tracing
        return charts.contractions(tracing) if tracing else []

    @cached_property
    def gaps(self) -> list[tuple[float, float]]:
        """The stretches that were not measured, likewise."""
        now = self.clip.assessment
        return charts.stretches(now.tracing, now.unmeasured) if now.tracing else []

    @cached_property
    def time_ticks(self) -> list[tuple[str, float]]:
        """The time axis that the charts share."""
        tracing = self.clip.assessment.tracing
        return charts.time_ticks(tracing) if tracing else []

    @cached_property
    def cine(self) -> bytes:
        """The cine's bytes; none where the folder has lost it."""
        return picture_bytes(self.clip, layout.CINE)

    @cached_property
    def still_urls(self) -> dict[int, str]:
        """The typical beat's ED and ES, by frame."""
        if not (self.live["beats"] and self.cine):
            return {}
        beat = self.live["beats"][self.live["typical"]]
        return still_urls(self.cine, {beat["ed_frame"], beat["es_frame"]}, self.live["box"])


def picture_bytes(clip: StoredClip, name: str) -> bytes:
    """A picture in a clip's folder; none if it is missing."""
    try:
        return (clip.result.folder / name).read_bytes()
    except FileNotFoundError:
        return b""
