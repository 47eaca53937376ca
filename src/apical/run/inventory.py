"""Bring the ledger's list of files up to date, from their headers and without decoding a pixel."""

import json
import os
import re
from collections.abc import Collection
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from apical.cine.facts import file_facts
from apical.cine.sources import content_digest, source_exists, source_stamp
from apical.core.errors import ApicalError
from apical.results.entries import Entry, Said
from apical.results.layout import ID_LENGTH, opaque_id
from apical.results.ledger import Ledger
from apical.results.private import patient_tag, seal, unseal
from apical.run.manifest import Manifest
from apical.run.walk import source_text

_MANIFEST_TEXTS = ("study", "columns")


def place_of(path: Path) -> str:
    """The ledger's key for a path."""
    return opaque_id(source_text(path))


@dataclass(frozen=True)
class Inventory:
    """Works out each file's entry."""

    ledger: Ledger
    manifest: Manifest | None
    manifest_is_new: bool
    """This run was given a manifest or told to forget it, so earlier rows no longer stand."""
    study_by_folder: bool
    identify: bool

    def entries(self, path: Path) -> tuple[Entry, list[Entry]]:
        """The file's entry, and all that must be stored because of it."""
        known = self.ledger.entry(place_of(path))
        texts = (unseal(known.sealed) if known else None) or {}
        entry, identity = self._inspected(
            path, known if texts and (not self.identify or "identity" in texts) else None
        )
        replaced = []
        if known and entry is not known:
            entry = self._successor(path, known, entry)
            if entry.number is None:
                replaced, known, texts = [known._replace(current=False)], None, {}
        texts["source"] = source_text(path)
        if identity is not None and (self.identify or "identity" in texts):
            texts["identity"] = identity
        entry = self._described(path, entry, known, texts)
        return entry, replaced + ([entry] if entry != known else [])

    def _inspected(self, path: Path, known: Entry | None) -> tuple[Entry, dict[str, Any] | None]:
        """The known entry if the file has not changed; else a new one, and who the patient is."""
        try:
            entry = Entry(place_of(path), stamp=opaque_id(source_stamp(path)))
            if known and known.stamp == entry.stamp:
                return known, None
            facts = file_facts(path)
        except OSError as error:
            return unopened(Entry(place_of(path)), error), None
        except ApicalError as error:
            return Entry(place_of(path), status="failed", reason=str(error)), None
        # A birth date is easily guessed from a tag of its own, so it shares one with the rest.
        named = [each or "" for each in (facts.patient_name, facts.birth_date)]
        whole = "|".join([facts.patient_id or "", *named]) if any(named) else None
        marks = [patient_tag(facts.patient_id), patient_tag(whole)]
        header = {"patient": marks, "stage": facts.stage, **asdict(facts.body)}
        entry = entry._replace(
            status="refused" if facts.refusal else None,
            reason=facts.refusal or "",
            frames=facts.frames,
            instance=facts.instance_uid and opaque_id(facts.instance_uid),
            own_study=facts.study_uid and opaque_id(facts.study_uid),
            header=json.dumps({name: value for name, value in header.items() if value}),
        )
        return entry, {
            name: getattr(facts, name) for name in ("patient_id", "study_date", "accession")
        }

    def _successor(self, path: Path, known: Entry, entry: Entry) -> Entry:
        """The new entry, with the known one's number if it is that file still or again.

        Another disc may hold another recording at the same path, and then both keep a row.
        """
        clip = self.ledger.clip(known.clip_id)
        if entry.stamp == known.stamp is not None:
            entry = entry._replace(digest=known.digest, clip_id=known.clip_id)
        elif clip and clip.stored and not entry.status:
            entry = identified(path, entry)
        if entry.status == "failed" and clip and clip.stored and not source_exists(path):
            return known
        patients = [json.loads(each.header).get("patient") for each in (known, entry)]
        if known.instance:
            same = (known.instance, known.own_study) == (entry.instance, entry.own_study)
            same = same and patients[0] in (None, patients[1])
            same = same or (entry.status == "failed" and not (clip and clip.stored))
        else:
            same = not (clip and clip.stored) or known.clip_id == entry.clip_id
        return entry._replace(number=known.number) if same else entry

    def _described(
        self, path: Path, entry: Entry, known: Entry | None, texts: dict[str, Any]
    ) -> Entry:
        """The entry with what the manifest says of it, or else with what one said before."""
        said = Said.from_text(known.said) if known and not self.manifest_is_new else Said()
        if self.manifest_is_new:
            texts = {name: each for name, each in texts.items() if name not in _MANIFEST_TEXTS}
        if (
            self.manifest
            and (self.manifest_is_new or not known)
            and (line := self.manifest.line(path))
        ):
            said, texts = line.said, texts | {"study": line.study, "columns": line.columns}
        folder = opaque_id(("folder", source_text(path.parent))) if self.study_by_folder else None
        return entry._replace(
            named_study=said.study or folder, said=said.as_text(), sealed=seal(texts)
        )


def identified(path: Path, entry: Entry) -> Entry:
    """The entry with the checksum of its file, which names its clip."""
    try:
        digest = entry.digest or content_digest(path)
    except OSError as error:
        return unopened(entry, error)
    return entry._replace(digest=digest, clip_id=digest[:ID_LENGTH])


def unopened(entry: Entry, error: OSError) -> Entry:
    """The entry of a file that is missing or barred."""
    return entry._replace(
        stamp=None, status="failed", reason=f"cannot open the file: {error.strerror}"
    )


def forget_departed(ledger: Ledger, inputs: Collection[str], *, keep_listed: bool) -> None:
    """Drop the rows of files that have moved, and of those that are gone and were no recording.

    A heart clip or a DICOM file keeps its row when it is gone, since its disc may just be out.
    With `keep_listed`, so does a missing file that a manifest lists.
    """
    texts = {source_text(Path(path)) for path in inputs}
    folders = {os.path.dirname(text) for text in texts}  # noqa: PTH120 - Path is slow.
    folders |= {str(parent) for folder in folders for parent in Path(folder).parents}

    def source_of(entry: Entry) -> str | None:
        return (unseal(entry.sealed) or {}).get("source")

    def departed(entry: Entry) -> bool:
        if not entry.current:
            return True
        if (source := source_of(entry)) is None:
            return entry.place == entry.clip_id  # A folder that was adopted has no path.
        if source in texts:
            return False
        # It is now read as a folder of files, or as one frame of its own folder.
        if source in folders or str(Path(source).parent) in texts:
            return True
        listed = keep_listed and entry.stamp is None and entry.said != "{}"
        # A name that was escaped cannot be looked up.
        return not (
            listed or re.search(r"\\x[89a-f][0-9a-f]", source) or source_exists(Path(source))
        )

    def superfluous(entry: Entry) -> bool:
        clip = ledger.clip(entry.clip_id)
        recording = entry.instance or (clip and clip.stored)
        return not recording or not all(map(departed, ledger.copies_of(entry)))

    ledger.forget(
        [entry.number for entry in filter(departed, ledger.entries()) if superfluous(entry)]
    )
