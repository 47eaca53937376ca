"""`Results`: the one object through which an output folder is read and corrected."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from apical.assess.noise import own_figures
from apical.assess.study import Study
from apical.assess.views import Naming
from apical.core.errors import ApicalError, StaleError
from apical.core.settings import MEASURED
from apical.measure.curves import frame_table
from apical.results import actions, columns, layout
from apical.results.clip import StoredClip, folder_stamp, open_clip
from apical.results.cohort import CHANGE_COLUMNS, IDENTIFYING_COLUMNS, Cohort
from apical.results.corrections import write_log
from apical.results.exams import in_exam_order
from apical.results.export import export_clip
from apical.results.files import File
from apical.results.flow import FLOW_COLUMNS, flow_rows
from apical.results.groups import Group, Grouping
from apical.results.ledger import Ledger, Record, Summary
from apical.results.records import record_of
from apical.results.replacing import corrections_lock
from apical.results.rows import Row, file_row, study_row
from apical.results.stored import from_json
from apical.results.summaries import combined, summarise, summary_stamp

type Cell = str | int | float | bool | None
_UNFINISHED = Record("failed", "not analysed yet; run the same command again")


class Table(NamedTuple):
    """A table's columns, and its rows, which may hold more than those."""

    columns: Sequence[str]
    rows: Iterable[Row]

    def cells(self) -> list[dict[str, Cell]]:
        """The rows with just those columns. An unknown value is None."""
        return [
            {name: None if (cell := row.get(name)) == "" else cell for name in self.columns}
            for row in self.rows
        ]


class Results:
    """An output folder, as `apical.open_results` gives it.

    Its tables are lists of rows, which `pandas.DataFrame` takes. They have the columns of the CSV
    files, with numbers unrounded, and follow corrections that are made here or in the viewer.
    """

    def __init__(self, ledger: Ledger, publish: Callable[[Results], None]) -> None:
        self.folder, self.ledger, self._publish = ledger.out, ledger, publish
        self.version = 0
        """Rises whenever a file or a clip changes."""
        self.grouping = Grouping(())
        self.blinded = (self.folder / layout.BLINDED).exists()
        """Whether this is the folder of a second read."""
        self._cohort: Cohort | None = None
        self._summaries: dict[Group, Summary] = {}
        self._opened: dict[str, StoredClip] = {}
        self._lock = threading.RLock()
        self.refresh(folders=True)

    def studies(self) -> list[dict[str, Cell]]:
        """A row for each study, as in `studies.csv`."""
        return self._cells(self.study_table)

    def clips(self) -> list[dict[str, Cell]]:
        """A row for each input file, as in `clips.csv`."""
        return self._cells(self.clip_table)

    def beats(self) -> list[dict[str, Cell]]:
        """A row for each beat of each measured clip, as in `beats.csv`."""
        return self._cells(self.beat_table)

    def frames(self, clip_id: str | None = None) -> list[dict[str, Cell]]:
        """A row for each frame of a clip, as in `frames.csv`; by default, of each measured one."""
        if clip_id is None:
            self.refresh()
            measured = (each for each, record in self.shown() if record.status in MEASURED)
            return [row for each in measured for row in self.frames(each)]
        now = self.clip(clip_id).assessment
        if not (now.tracing and now.reported):
            raise ApicalError(f"the clip was refused, so it has no values: {now.reason}")
        curves = frame_table(now.tracing)
        rows = zip(*(column.tolist() for column in curves.values()), strict=True)
        known = ((clip_id, *(cell if cell == cell else None for cell in row)) for row in rows)
        names = ["clip_id", *curves]
        return Table(names, (dict(zip(names, row, strict=True)) for row in known)).cells()

    def changes(self) -> list[dict[str, Cell]]:
        """A row for each later visit against its baseline, as in `changes.csv`."""
        return self._cells(self.change_table)

    def flow(self) -> list[dict[str, Cell]]:
        """The flow chart's counts, as in `flow.csv`."""
        return self._cells(lambda: Table(FLOW_COLUMNS, flow_rows(self.cohort)))

    def methods(self) -> str:
        """A paragraph for a paper, and the works to cite, as in `methods.md`."""
        from apical.results.methods import methods
        from apical.results.reproducibility import pairings, read_rows

        return methods(self, self.flow(), pairings(self, read_rows(self)))

    def set_detectable(self, **figures: float | None) -> None:
        """Use a laboratory's own smallest detectable changes, such as `ef=8`. None takes one back.

        `ef` and `strain` are in points, and `edv`, `esv` and `la_volume` in millilitres.
        """
        if figures:
            self.ledger.write(layout.DETECTABLE, own_figures({**self.cohort.own, **figures}))
        self.write()

    def second_read(self, sample: int, *, seed: int = 0, reader: str | None = None) -> Results:
        """A blinded copy of a random sample of the studies, to correct and accept apart from these.

        The same arguments give the same read again, as it was left.
        """
        from apical.results import rereads

        return rereads.opened(
            self, rereads.draw(self, sample, seed, (reader or "").strip() or None)
        )

    def reproducibility(self) -> list[dict[str, Cell]]:
        """How well the reads agree, as in `reproducibility.csv`."""
        from apical.results.reproducibility import REPRODUCIBILITY_COLUMNS, pairings, read_rows

        self.refresh()
        rows = [each.row() for each in pairings(self, read_rows(self))]
        return Table(REPRODUCIBILITY_COLUMNS, rows).cells()

    def correct(
        self,
        clip_id: str,
        action: str,
        *,
        reader: str | None = None,
        study_id: str | None = None,
        write: bool = True,
        **fields: Any,
    ) -> None:
        """Save one correction of a clip, such as `"reject"`, or `"set_view"` with `view="A2C"`.

        `study_id` says which study is meant, for a clip that lies in several. The tables and pages
        follow at once; after many corrections with `write=False`, call `write`.
        """
        asked = actions.action_of(fields | {"action": action})
        self.change(clip_id, asked, reader, study_id)
        if write:
            self.write()

    def export(self, clip_id: str, folder: str | os.PathLike[str]) -> tuple[Path, Path]:
        """The paths of a cine and its corrected labels, which overlay in 3D Slicer."""
        return export_clip(self.clip(clip_id), Path(folder))

    def write(self) -> None:
        """Bring the folder's tables and pages up to date."""
        self._publish(self)

    def refresh(self, *, folders: bool = False) -> None:
        """Catch up with other processes. With `folders`, look at each clip's own files too."""
        with self._lock:
            if self.ledger.files.changes():
                self.grouping = Grouping(self.ledger.files.items.values(), self.grouping)
                kept = self._summaries.keys() & set(self.grouping)
                self._summaries = {group: self._summaries[group] for group in kept}
                self.version += 1
            self.ledger.summaries.follow()
            self._follow_records()
        for clip_id in list(self.grouping.of_clip) if folders else ():
            self._check(clip_id)
        self.save_cache()

    def save_cache(self) -> None:
        """Keep what has been worked out, for other processes and for the next time."""
        with self._lock:
            self.ledger.records.save()
            self.ledger.summaries.save()

    def other(self, ledger: Ledger) -> Results:
        """The results in another folder, which are written as these are."""
        return Results(ledger, self._publish)

    @property
    def cohort(self) -> Cohort:
        """The patients."""
        own, cohort = self.ledger.read(layout.DETECTABLE, dict[str, float]) or {}, self._cohort
        if not cohort or cohort.grouping is not self.grouping or cohort.own != own:
            cohort = self._cohort = Cohort(self.grouping, self.summary, own_figures(own))
        return cohort

    def group_of(self, clip_id: str, study_id: object = None) -> Group | None:
        """A clip's study: the one with that id if it holds the clip, or else the first."""
        groups = self.grouping.of_clip.get(clip_id, [])
        return next((each for each in groups if each.id == study_id), next(iter(groups), None))

    def clip(self, clip_id: str, study_id: object = None) -> StoredClip:
        """A clip as its study shows it."""
        layout.clip_folder(self.folder, clip_id)
        self.refresh()
        if not self._check(clip_id) or not (group := self.group_of(clip_id, study_id)):
            raise ApicalError("there is no such clip in this folder")
        return self._named(clip_id, self.summary(group).namings.get(clip_id))

    def change(
        self,
        clip_id: str,
        action: actions.Action,
        reader: str | None,
        study_id: object = None,
        shown: str | None = None,
    ) -> tuple[StoredClip, StoredClip]:
        """A clip before and after an action, which is saved unless it changes nothing.

        If the clip's stamp is no longer the one `shown`, it raises `StaleError`, so that nobody
        decides on outlines that another tab or a new analysis has since replaced.
        """
        with corrections_lock(self.folder):
            before, group = self.clip(clip_id, study_id), self.group_of(clip_id, study_id)
            if shown not in (None, before.stamp):
                raise StaleError(
                    "this clip was changed in another tab or analysed again; "
                    "your change was not saved"
                )
            if isinstance(action, actions.Count) and len(self.grouping.of_clip[clip_id]) > 1:
                if not group or group.id != study_id:
                    raise ApicalError("the clip lies in several studies; give the study_id of one")
                here = tuple(file.number for file in group.files if file.clip_id == clip_id)
                action = actions.Count(action.counts, here)
            log = actions.next_log(before, action, reader, self.grouping.files[-1].number)
            if log is before.log:
                return before, before
            write_log(before.result.folder, log)
            stamp = folder_stamp(before.result.folder)
            with self._lock:
                self._opened[clip_id] = StoredClip(before.result, log, stamp)
        after = self.clip(clip_id, study_id)
        self.save_cache()
        return before, after

    def study(self, group: Group) -> Study:
        """A study's values with its planes and its clips' contributions. No clip is opened."""
        return combined(group, self._records(group))

    def summary(self, group: Group) -> Summary:
        """What the tables and pages show of a study."""
        with self._lock:
            if not (summary := self._summaries.get(group)):
                records, summary = self._records(group), self.ledger.summaries.items.get(group.id)
                if not summary or summary.stamp != summary_stamp(group, records):
                    summary = summarise(group, records, self._record)
                    self.ledger.summaries.put(group.id, summary)
                self._summaries[group] = summary
            return summary

    def shown(self) -> Iterator[tuple[str, Record]]:
        """Each stored clip's id and record, as its first study shows it."""
        grouping, seen = self.grouping, set[str]()
        for file in grouping.files:
            if file.clip_id and not file.status and file.clip_id not in seen:
                seen.add(file.clip_id)
                record = self._shown(file.clip_id, grouping.of_clip[file.clip_id][0])
                yield from [(file.clip_id, record)] if record.stamp else []

    def last_acted_on(self, reader: str | None) -> str | None:
        """The clip that holds this reader's latest action that can be undone."""
        with self._lock:
            acted = [
                (record.acted_at, clip_id)
                for clip_id, record in self.ledger.records.items.items()
                if record.acted_at
                and record.acted_by == reader
                and clip_id in self.grouping.of_clip
            ]
        return max(acted)[1] if acted else None

    def file_rows(self, files: Iterable[File] | None = None) -> Iterator[Row]:
        """The cells of some files, or of all."""
        grouping = self.grouping
        for file in grouping.files if files is None else files:
            group = grouping.of_file.get(file.number)
            record = None if file.status else _UNFINISHED
            if group and file.clip_id and not file.status:
                record = self._shown(file.clip_id, group)
            row, summary = (
                file_row(file, record, grouping.shared_rows),
                group and self.summary(group),
            )
            row["duplicate"] = bool(summary and file.number in summary.duplicates)
            row["study_id"] = summary.row["study_id"] if summary and summary.row["listed"] else None
            yield row

    def clip_table(self) -> Table:
        """What `clips.csv` holds."""
        return Table(self._with_references(columns.CLIP_COLUMNS), self.file_rows())

    def beat_table(self) -> Table:
        """What `beats.csv` holds."""
        rows = (
            {"clip_id": clip_id, "beat": number, "beat_id": beat.get("id"), **beat}
            for clip_id, record in self.shown()
            for number, beat in enumerate(msgspec.json.decode(record.beats), 1)
        )
        return Table(columns.BEAT_COLUMNS, rows)

    def study_table(self) -> Table:
        """What `studies.csv` holds. The manifest's own columns come last."""
        grouping, identify = self.grouping, bool(self.ledger.choices.identify)
        rows = [
            study_row(group, summary, self._records(group), grouping.shared_rows, identify=identify)
            for group in in_exam_order(grouping)
            if (summary := self.summary(group).row)["listed"]
        ]
        own = [name for row in rows for name in row["columns"]]
        named = columns.IDENTITY_COLUMNS if identify else ()
        ours = self._with_references(columns.STUDY_COLUMNS)
        return Table(list(dict.fromkeys([*ours[:2], *named, *ours, *own])), rows)

    def change_table(self) -> Table:
        """What `changes.csv` holds."""
        identify = bool(self.ledger.choices.identify)
        names = (*CHANGE_COLUMNS, *(IDENTIFYING_COLUMNS if identify else ()))
        return Table(names, self.cohort.rows(identify=identify))

    def _cells(self, table: Callable[[], Table]) -> list[dict[str, Cell]]:
        self.refresh()
        return table().cells()

    def _with_references(self, names: Sequence[str]) -> list[str]:
        """Some columns, and then one for each of them that a manifest gives references for."""
        given = {name for group in self.grouping for name in group.references}
        return list(dict.fromkeys([*names, *(f"reference_{n}" for n in names if n in given)]))

    def _follow_records(self) -> None:
        """Forget the summaries of the studies whose clips have changed."""
        for key in self.ledger.records.changes():
            for group in self.grouping.of_clip.get(key, ()):
                self._summaries.pop(group, None)
                self.version += 1

    def _check(self, clip_id: str) -> str:
        """A clip's present stamp. Its record is dropped if it was made from other files."""
        stamp = folder_stamp(layout.clip_folder(self.folder, clip_id))
        with self._lock:
            known = self.ledger.records.items.get(clip_id, _UNFINISHED)
            if known.stamp != stamp:
                self.ledger.records.put(clip_id, None)
                self._record(clip_id)
        return stamp

    def _records(self, group: Group) -> dict[str, Record]:
        return {clip_id: self._record(clip_id) for clip_id in group.clip_ids}

    def _shown(self, clip_id: str, group: Group) -> Record:
        return self._record(clip_id, self.summary(group).namings.get(clip_id))

    def _record(self, clip_id: str, naming: dict[str, Any] | None = None) -> Record:
        """A clip's rows, alone or under a naming of its view; from the cache if they are there."""
        key = f"{clip_id} {layout.opaque_id(naming)}" if naming else clip_id
        with self._lock:
            known = self.ledger.records.items.get(key)
            if known and (not naming or known.stamp == self._record(clip_id).stamp):
                return known
            stamp = folder_stamp(layout.clip_folder(self.folder, clip_id))
            try:
                record = record_of(self._named(clip_id, naming)) if stamp else None
            except ApicalError as error:
                # The automatic values must not stand in for corrections that cannot be read.
                record = Record("failed", str(error), stamp)
            self.ledger.records.put(key, record)
            self._follow_records()
            return record or _UNFINISHED

    def _named(self, clip_id: str, naming: dict[str, Any] | None) -> StoredClip:
        """A clip from its folder, or if that is unchanged, from among the last few."""
        folder = layout.clip_folder(self.folder, clip_id)
        with self._lock:
            clip = self._opened.pop(clip_id, None)
            if not clip or clip.stamp != folder_stamp(folder):
                clip = open_clip(folder)
            self._opened = dict([*self._opened.items(), (clip_id, clip)][-8:])
        return replace(clip, naming=(naming and from_json(naming, Naming)) or None)
