"""Make the ledger's rows follow the clips' folders, which are the truth."""

from apical.core.errors import ApicalError
from apical.results import layout
from apical.results.clip import open_clip
from apical.results.entries import Entry, Record
from apical.results.ledger import Ledger
from apical.results.private import CarriedOver, seal
from apical.results.records import record_of
from apical.results.studies import refresh_studies


def follow_folders(ledger: Ledger) -> None:
    """Assess each clip again whose result or corrections have changed, and then its study."""
    for known in ledger.stored_clips():
        if layout.folder_stamp(layout.clip_folder(ledger.out, known.clip_id)) != known.stamp:
            follow_clip(ledger, known.clip_id)
    refresh_studies(ledger)


def follow_clip(ledger: Ledger, clip_id: str) -> None:
    """Store a clip's rows as its folder now gives them."""
    try:
        record = record_of(open_clip(layout.clip_folder(ledger.out, clip_id)))
    except ApicalError as error:
        # The automatic values must not stand in for corrections that cannot be read.
        record = Record("failed", str(error), stored=True)
    ledger.put_clip(clip_id, record)


def adopt_folders(ledger: Ledger) -> None:
    """Give a row to each clip's folder that the ledger does not know, as when it was lost."""
    tables = CarriedOver(ledger.out)
    for result in sorted(ledger.out.glob(f"clip-{'[0-9a-f]' * layout.ID_LENGTH}/{layout.RESULT}")):
        clip_id = result.parent.name.removeprefix("clip-")
        if ledger.clip(clip_id) is None:
            follow_clip(ledger, clip_id)
            if not ledger.entries_of(clip_id):
                entries = [
                    Entry(layout.opaque_id(path), clip_id=clip_id, sealed=seal({"source": path}))
                    for path in tables.sources_of(clip_id)
                    if not ledger.entry(layout.opaque_id(path))
                ]
                ledger.put_entries(entries or [Entry(clip_id, clip_id=clip_id)])
