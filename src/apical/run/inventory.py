"""Bring the ledger's list of files up to date, from their headers and without decoding a pixel."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from itertools import batched, takewhile
from pathlib import Path

from msgspec.structs import replace

from apical.assess.grouping import Identity, split_exam
from apical.cine.facts import file_facts
from apical.cine.recording import recording_digest
from apical.cine.sources import content_digest, source_exists, source_stamp
from apical.core.errors import ApicalError
from apical.core.table import folded
from apical.results import layout
from apical.results.files import File, Given, Said, merged
from apical.results.layout import ID_LENGTH, opaque_id
from apical.results.ledger import Ledger
from apical.run.manifest import Line, Manifest
from apical.run.options import Options
from apical.run.walk import source_text

type Progress = Callable[[str, int, int], None]
"""Told a stage's name, how much of it is done, and its size."""
_PAGE = 500


class Inventory:
    """Gives each of a run's paths its row: the one that it had, here or elsewhere, or a new one."""

    def __init__(self, ledger: Ledger, options: Options, manifest: Manifest | None) -> None:
        self._ledger, self._files, self._options = ledger, ledger.files.items, options
        self._by_folder = ledger.choices.study_by_folder
        self._new_manifest = bool(manifest or options.forget_manifest)
        if self._new_manifest:
            ledger.write(layout.MANIFEST, manifest.lines if manifest else [])
        elif lines := ledger.read(layout.MANIFEST, list[Line]):
            manifest = Manifest(lines)
        self._manifest, self._last = manifest, max(self._files, default=0)
        self._departed: dict[str, list[File]] = defaultdict(list)
        """The rows whose files are no longer at their paths, by each thing that they go by."""
        self._unclaimed: set[int] = set()
        self._hash_at_once = False
        self._clips = {
            (f.content, f.instance): f.clip_id for f in self._files.values() if f.content
        }
        self._unread = {f.clip_id for f in self._files.values() if f.clip_id and not f.content}
        self.paths: dict[int, str] = {}
        """This run's paths, by their files' numbers."""

    def take(self, paths: list[str], parts: Collection[str], progress: Progress) -> None:
        """List the paths' files, and drop the rows that no longer stand for anything.

        `parts` are the files that are read only as parts of those clips.
        """
        at = {file.source: file for file in self._files.values() if file.current}
        for part in filter(None, map(at.get, parts)):
            self._ledger.files.put(part.number, None)
        known = {path: file for path in paths if (file := at.get(source_text(path)))}
        same = {path: file for path, file in known.items() if _is_unchanged(path, file)}
        self._find_departed({file.number for file in same.values()}, paths)
        # A known path goes first, so that a new copy cannot take its row.
        ordered = sorted(paths, key=lambda path: path not in known)
        for number, page in enumerate(batched(ordered, _PAGE, strict=False)):
            progress("Reading headers", number * _PAGE, len(paths))
            for path in page:
                self._add(path, same.get(path) or self._placed(self._inspected(path)))
            self._ledger.files.save()
        for path in self._manifest.unused() if self._manifest and self._new_manifest else ():
            if (row := at.get(path)) and row.number in self._unclaimed and self._is_recording(row):
                self._unclaimed.remove(row.number)
                self._add(path, row)
            else:
                self._add(path, self._placed(self._inspected(path)))
        self.pass_on_manifest()
        self._drop_departed()
        self._trust_headers()
        self._ledger.files.save()

    def identified(self, file: File, path: str) -> File:
        """The file with its `clip_id`, for which all of it is read.

        A recording is one clip however often it comes, unless it comes as another patient's,
        another day's or another stage's. So a decision on one study never reaches another's.
        """
        if file.content or file.status:
            return file
        try:
            content, who = recording_digest(Path(path))[:ID_LENGTH], file.identity
            texts = (who.patient_id, who.study_date, who.stage)
            marks = [*(text and folded(text) for text in texts), who.stage_number]
            clip_id = opaque_id(content, marks) if any(marks) else content
            if (
                self._unread
                and (by_bytes := content_digest(Path(path))[:ID_LENGTH]) in self._unread
            ):
                clip_id = by_bytes
        except OSError as error:
            return _unopened(file, error)
        clip = self._clips.setdefault((content, file.instance), clip_id)
        return replace(file, content=content, clip_id=clip)

    def pass_on_manifest(self) -> None:
        """Give a copy that the manifest does not list what it says of the original."""
        listed = {key: f for f in self._files.values() if f.said for key in _keys(f)}
        for file in [self._files[number] for number in self.paths] if listed else ():
            originals = (listed[key] for key in _keys(file) if key in listed and not file.said)
            if original := next((each for each in originals if _one_visit(each, file)), None):
                self._ledger.put_files([replace(file, said=original.said)])

    def _add(self, path: str, file: File) -> None:
        """Store a file with what this run says of it, or else with what was said before."""
        said, manifest = None if self._new_manifest else file.said, self._manifest
        if manifest and not said:
            # A file that has moved keeps the row that named it where it lay.
            places = (
                source_text(path),
                *([file.said.path] if file.said and file.said.path else []),
            )
            said = next(filter(None, (manifest.said_of(at, file.identity) for at in places)), None)
        parent = source_text(os.path.dirname(path))  # noqa: PTH120 - Path is slow.
        folder = opaque_id(("folder", parent)) if self._by_folder else None
        given = Given() if self._options.forget_settings else file.given
        if not file.status or file.clip_id:
            given = merged(given, self._options.given)
        self.paths[file.number] = path
        self._ledger.put_files([replace(file, said=said, folder=folder, given=given)])

    def _inspected(self, path: str) -> File:
        file = File(0, source_text(path))
        try:
            stamp, facts = opaque_id(source_stamp(Path(path))), file_facts(path)
        except OSError as error:
            return _unopened(file, error)
        except ApicalError as error:
            return replace(file, status="failed", reason=str(error))
        file = replace(
            file,
            stamp=stamp,
            status="refused" if facts.refusal else None,
            reason=facts.refusal or "",
            frames=facts.frames,
            instance=facts.instance_uid and opaque_id(facts.instance_uid),
            study=facts.study_uid and opaque_id(facts.study_uid),
            identity=Identity.of(facts),
            body=facts.body,
        )
        return self.identified(file, path) if self._hash_at_once else file

    def _placed(self, file: File) -> File:
        """A file that was just read, with the number and the past of the row that it had."""
        keys = (*_keys(file), _name(file))
        rows = (row for key in keys for row in self._departed.get(key, ()))
        fitting = [row for row in rows if row.number in self._unclaimed and self._is(file, row)]
        if not fitting:
            self._last += 1
            return replace(file, number=self._last)
        row = max(fitting, key=lambda row: (row.clip_id == file.clip_id, _shared_end(row, file)))
        self._unclaimed.remove(row.number)
        file = replace(file, identity=replace(file.identity, apart=row.identity.apart))
        file = replace(
            file, number=row.number, study_id=row.study_id, said=row.said, given=row.given
        )
        if file.clip_id and file.clip_id == row.clip_id:
            outcome = {name: getattr(row, name) for name in ("status", "reason", "findings")}
            return replace(file, made_from=row.made_from, **outcome)
        return file

    def _is(self, file: File, row: File) -> bool:
        """Whether a file is the one that a departed row stood for."""
        if file.clip_id and file.clip_id == row.clip_id:
            return True
        if not self._is_recording(row):
            return row.source == file.source or bool(
                file.status == row.status == "refused" and not file.instance
            )
        # The same image, compressed anew. A corrected clip keeps its row, and stands for both.
        same = file.instance and (file.instance, file.study) == (row.instance, row.study)
        return bool(same) and _one_visit(file, row) and not self._has(row, layout.CORRECTIONS)

    def _find_departed(self, unchanged: Collection[int], paths: list[str]) -> None:
        if len(unchanged) == len(self._files):
            return
        texts = set(map(source_text, paths))
        folders = {os.path.dirname(text) for text in texts}  # noqa: PTH120
        folders |= {str(parent) for folder in folders for parent in Path(folder).parents}

        def has_departed(source: str) -> bool:
            # It may now be read as a folder of files.
            if source in texts or source in folders:
                return True
            # A name that was escaped cannot be looked up.
            return not (re.search(r"\\x[89a-f][0-9a-f]", source) or source_exists(Path(source)))

        for file in list(self._files.values()):
            if file.number in unchanged:
                continue
            if not file.current or not file.source or has_departed(file.source):
                self._unclaimed.add(file.number)
                self._hash_at_once |= bool(file.clip_id)
                for key in (*_keys(file), *([] if self._is_recording(file) else [_name(file)])):
                    self._departed[key].append(file)

    def _drop_departed(self) -> None:
        """A recording keeps its row when it is gone, since its disc may just be out."""
        present = defaultdict(list)
        for number in self._files.keys() - self._unclaimed if self._unclaimed else ():
            present[self._files[number].clip_id or self._files[number].instance].append(number)
        taken = {self._files[number].source for number in self.paths}
        for row in [self._files[number] for number in self._unclaimed]:
            copies = (self._files[number] for number in present[row.clip_id or row.instance])
            if self._is_recording(row):
                heir = next((copy for copy in copies if _stands_for(copy, row)), None)
                if heir and heir.number > row.number and heir.number in self.paths:
                    # Copying a file and then deleting it is a move, so its number goes with it.
                    present[row.clip_id or row.instance].remove(heir.number)
                    present[row.clip_id or row.instance].append(row.number)
                    self.paths[row.number] = self.paths.pop(heir.number)
                    self._ledger.files.put(heir.number, None)
                    self._ledger.put_files(
                        [replace(heir, number=row.number, study_id=row.study_id)]
                    )
                    continue
                kept = not heir
            else:
                # What the manifest lists and has yet to arrive.
                awaited = row.said and row.source and not source_exists(Path(row.source))
                kept = bool(
                    awaited and not (row.stamp or self._new_manifest or row.source in taken)
                )
            row = replace(row, current=row.current and row.source not in taken)
            self._ledger.files.put(row.number, row if kept else None)

    def _trust_headers(self) -> None:
        """Once an exam's clips have all been read, their headers tell its patients apart."""
        apart = [file for file in self._files.values() if file.identity.apart]
        unread = {file.exam for file in apart if file.clip_id and not file.stamp}
        read = (file for file in apart if file.exam not in unread)
        self._ledger.put_files(replace(f, identity=replace(f.identity, apart=None)) for f in read)

    def _is_recording(self, row: File) -> bool:
        return bool(row.instance) or self._has(row, layout.RESULT, layout.CORRECTIONS)

    def _has(self, row: File, *names: str) -> bool:
        folder = row.clip_id and layout.clip_folder(self._ledger.out, row.clip_id)
        return bool(folder and any((folder / name).exists() for name in names))


def _is_unchanged(path: str, file: File) -> bool:
    """Whether a row still describes a path. That of a recording does while the path is missing."""
    try:
        return file.stamp == opaque_id(source_stamp(Path(path)))
    except OSError:
        return bool(file.clip_id or file.instance) and not source_exists(Path(path))


def _unopened(file: File, error: OSError) -> File:
    reason = f"cannot open the file: {error.strerror}"
    return replace(file, stamp=None, status="failed", reason=reason)


def _keys(file: File) -> Iterator[str]:
    return (key for key in (file.clip_id, file.instance) if key)


def _name(file: File) -> str:
    """What a file that is no recording goes by."""
    return os.path.basename(file.source or "")  # noqa: PTH119 - Path is slow.


def _one_visit(one: File, other: File) -> bool:
    return len(split_exam([one.identity, other.identity])) == 1


def _stands_for(copy: File, row: File) -> bool:
    """Whether a file that is present makes a departed row needless."""
    named = (row.said or Said()).group
    return named in (None, (copy.said or Said()).group) and _one_visit(copy, row)


def _shared_end(one: File, other: File) -> int:
    """How many names two paths have in common, counted from their ends."""
    pairs = zip(*(Path(each.source or "").parts[::-1] for each in (one, other)), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
