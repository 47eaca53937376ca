"""The SQLite ledger of format 1 or 2, as today's list of files and choices."""

import json
import shutil
import sqlite3
from collections import defaultdict
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from apical.assess.grouping import Identity, is_stage
from apical.cine.facts import file_facts
from apical.core.body import Body
from apical.core.errors import ApicalError
from apical.results import layout
from apical.results.files import File, Given, Reference, Said, merged
from apical.results.journal import write_journal
from apical.results.layout import opaque_id
from apical.results.ledger import Choices, Ledger
from apical.results.stored import from_json
from apical.run.inventory import Progress
from apical.run.manifest import Line, also_read
from apical.run.upgrade import EARLIER, OLD_LEDGERS, SEALED
from apical.run.upgrade.names import Names

type _Row = dict[str, Any]
_TABLES = ("files", "clips", "study_ids", "remembered")


def upgrade_ledger(out: Path, progress: Progress) -> None:
    """Write the list of files, unless a stopped migration has done so."""
    if (out / layout.PRIVATE / layout.LEDGER).exists():
        return
    (out / EARLIER).mkdir(parents=True, exist_ok=True)
    for name in (layout.CLIPS, layout.STUDIES):
        if (out / name).is_file():
            shutil.copyfile(out / name, out / EARLIER / name)
    old, names, ledger = _read(out), Names(out / EARLIER), Ledger(out)
    clips = {clip["clip_id"]: clip for clip in old["clips"]}
    rows = (
        old["files"] if old["files"] and "number" in old["files"][0] else _of_format_1(old, names)
    )
    files, sealed = [], False
    for done, row in enumerate(rows):
        progress("Upgrading the list of files", done, len(rows))
        texts = names.unsealed(row["sealed"])
        file = _file(row, texts or names.from_tables(row["place"], row["study_id"]))
        sealed |= bool(row["sealed"]) and not texts and not _is_whole(file)
        files.append(_with_header(_with_clip(file, clips.get(file.clip_id), out)))
    files = _kept_apart(files, rows)
    unlisted = sorted({*layout.stored_clips(out)} - clips.keys() - {f.clip_id for f in files})
    last = max((file.number for file in files), default=0)
    files += [File(number, clip_id=each) for number, each in enumerate(unlisted, last + 1)]
    remembered = {row["name"]: row["value"] for row in old["remembered"]}
    settings = [_settings(out, clip_id) for clip_id in layout.stored_clips(out)]
    choices = Choices(
        study_by_folder=bool(remembered.get("study_by_folder")),
        identify=bool(remembered.get("identify")),
        dicom_sr=bool(remembered.get("dicom_sr", (out / layout.STRUCTURED_REPORTS).is_dir())),
        video=any(each.get("video") for each in settings),
        decomposition=any(each.get("decomposition") for each in settings),
    )
    ledger.write(layout.CHOICES, choices)
    _keep_manifest(ledger, names.unsealed(remembered.get("manifest")))
    if sealed:
        (out / SEALED).touch()
    write_journal(ledger.files.path, ((file.number, file) for file in files))


def retire_ledger(out: Path) -> None:
    """Move the old ledger, as it is, among the earlier files."""
    for name in OLD_LEDGERS:
        if (out / name).exists():
            (out / EARLIER).mkdir(parents=True, exist_ok=True)
            # An earlier release that is run on the upgraded folder starts another ledger.
            kept = out / EARLIER / name
            (out / name).replace(kept.with_suffix(".later") if kept.exists() else kept)


def unseal_later(out: Path) -> None:
    """Recover the names that were left sealed, if their key is here now."""
    old, names, ledger = _read(out / EARLIER), Names(out / EARLIER), Ledger(out)
    opened = [(row, texts) for row in old["files"] if (texts := names.unsealed(row["sealed"]))]
    for row, texts in opened:
        if file := ledger.files.items.get(row["number"]):
            then, said = _file(row, texts), file.said
            if said and then.said and said.group == then.said.group:
                said = merged(then.said, said)
            file = replace(file, source=file.source or then.source, said=said)
            ledger.put_files([replace(file, identity=merged(then.identity, file.identity))])
    if opened:
        ledger.files.save()
        sealed = next((r["value"] for r in old["remembered"] if r["name"] == "manifest"), None)
        _keep_manifest(ledger, names.unsealed(sealed))
        (out / SEALED).unlink()


def _read(folder: Path) -> dict[str, list[_Row]]:
    """An old ledger's tables, from its copy if it is missing or damaged."""
    paths = [folder / name for name in OLD_LEDGERS if (folder / name).exists()]
    for path in paths:
        # It takes no lock, which some network drives cannot give.
        address = f"{path.absolute().as_uri()}?nolock=1"
        with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(address, uri=True)) as old:
            old.row_factory = sqlite3.Row
            held = {row["name"] for row in old.execute("SELECT name FROM sqlite_master")}
            return {
                name: list(map(dict, old.execute(f"SELECT * FROM {name}"))) if name in held else []
                for name in _TABLES
            }
    if paths:
        raise ApicalError(f"{paths[0].name} is damaged; restore it, or move it away")
    return {name: [] for name in _TABLES}


def _of_format_1(old: dict[str, list[_Row]], names: Names) -> list[_Row]:
    """Its files as rows of format 2. It numbered none, and kept their paths in its table alone."""
    ids = {row["named_study"]: row["study_id"] for row in old["study_ids"]}
    rows = sorted(
        old["files"], key=lambda r: (names.from_tables(r["key"], None)["source"] or "", r["key"])
    )
    for number, row in enumerate(rows, 1):
        said = {"study": row["named_study"], "reference_ef_percent": row["reference_ef"]}
        row |= {"number": number, "place": row["key"], "current": True, "sealed": None}
        row |= {"header": "{}", "said": json.dumps({k: v for k, v in said.items() if v})}
        row["study_id"] = ids.get(row["named_study"])
    return rows


def _file(row: _Row, texts: _Row) -> File:
    """A row as a file. It has no stamp, so the next run reads its header again."""
    header, said = json.loads(row["header"]), json.loads(row["said"] or "{}")
    told = said or texts.get("columns")
    identity = Identity(**texts.get("identity", {}), stage=header.get("stage"))
    return File(
        row["number"],
        texts["source"],
        bool(row["current"]),
        status=row["status"],
        reason=row["reason"] or "",
        frames=row["frames"],
        clip_id=row["clip_id"],
        instance=row["instance"],
        study=row["own_study"],
        folder=None if said.get("study") else row["named_study"],
        study_id=row["study_id"] if row["named_study"] else None,
        identity=identity,
        body=Body.plausible(*map(header.get, ("sex", "height_cm", "weight_kg"))),
        said=_said(said, texts, row["named_study"] or row["own_study"], identity) if told else None,
    )


def _said(said: _Row, texts: _Row, exam: object, who: Identity) -> Said:
    """What a manifest said. One exam's equal references are taken to come from one row."""
    references = {
        name.removeprefix("reference_"): Reference(value, opaque_id(exam, said.get("stage"), value))
        for name, value in said.items()
        if name.startswith("reference_")
    }
    # A manifest's stage used to hide the headers' own, which merged a stress exam's stages.
    meant = not (who.stage and said.get("stage")) or is_stage(said["stage"], who)
    also = also_read("", texts.get("columns", {}))
    return Said(
        texts.get("source"),
        texts.get("study"),
        said.get("study"),
        patient=also.optional("patient", str) or said.get("patient"),
        visit=also.optional("visit", str),
        stage=None if who.stage else said.get("stage"),
        **{name: said.get(name) for name in ("sex", "height_cm", "weight_kg")},
        given=from_json(said, Given),
        references=references if meant else {},
        columns=texts.get("columns", {}),
    )


def _is_whole(file: File) -> bool:
    return bool(file.source) and not (file.said and file.said.group and not file.said.study)


def _with_clip(file: File, clip: _Row | None, out: Path) -> File:
    """The file with its clip's outcome if that has no folder, or else with its settings."""
    if not clip or file.status:
        return file
    if not clip["stored"]:
        findings = json.loads(clip["row"] or "{}").get("findings", "")
        return replace(file, status=clip["status"], reason=clip["reason"], findings=findings)
    listed = file.said.given if file.said else Given()
    own = {
        k: v for k, v in _settings(out, clip["clip_id"]).items() if v and not getattr(listed, k, 0)
    }
    return replace(file, given=from_json(own, Given))


def _settings(out: Path, clip_id: str) -> _Row:
    with suppress(OSError, ValueError, KeyError):
        return dict(
            json.loads((out / EARLIER / f"clip-{clip_id}/result.json").read_bytes())["settings"]
        )
    return {}


def _with_header(file: File) -> File:
    """The file with who and when it is, if it is still there. The old ledger had short tags."""
    if file.source and file.instance:
        with suppress(ApicalError):
            facts = file_facts(file.source)
            if opaque_id(facts.instance_uid) == file.instance:
                body = file.body if facts.refusal else facts.body
                return replace(file, identity=Identity.of(facts), body=body)
    return replace(file, identity=replace(file.identity, apart=""))


def _kept_apart(files: list[File], rows: list[_Row]) -> list[File]:
    """Keep patients apart as the old ledger did, in an exam with a header out of reach."""
    exams: dict[str | None, list[int]] = defaultdict(list)
    for at, file in enumerate(files):
        exams[file.exam].append(at)
    for members in exams.values():
        tags = [json.loads(rows[at]["header"]).get("patient") for at in members]
        unread = any(files[at].identity.apart == "" and rows[at]["clip_id"] for at in members)
        several = len({(rows[at]["study_id"], files[at].identity.stage) for at in members}) > len(
            {files[at].identity.stage for at in members}
        )
        for at, tag in zip(members, tags, strict=True):
            apart = rows[at]["study_id"] if unread and several and tag else None
            kept = rows[at]["study_id"] if several else files[at].study_id
            files[at] = replace(
                files[at], identity=replace(files[at].identity, apart=apart), study_id=kept
            )
    return files


def _keep_manifest(ledger: Ledger, stored: _Row | None) -> None:
    if stored and not (ledger.out / layout.MANIFEST).exists():
        lines = [
            Line(
                place,
                key,
                path,
                _said(json.loads(said), {"study": s, "columns": c}, key, Identity()),
            )
            for place, key, path, said, s, c in stored["rows"]
        ]
        ledger.write(layout.MANIFEST, lines)
