"""The one migration, from the folders of releases 0.1.0 and 0.2.0 (formats 1 and 2).

Nothing outside this package knows of those formats. Each step can be taken again, so a migration
that is stopped is finished at the next opening.
"""

from collections.abc import Callable
from pathlib import Path

from apical.core.atomic import locked
from apical.results import layout
from apical.run.inventory import Progress

OLD_LEDGERS = ("ledger.sqlite", ".ledger-copy.sqlite")
EARLIER = f"{layout.PRIVATE}/earlier"
"""Keeps the files that the migration replaces, as they were."""
SEALED = f"{EARLIER}/names-are-sealed"
"""Marks a folder some of whose names have yet to be recovered."""
_NOTICE = (
    "this folder was upgraded. Names and paths now lie, unencrypted, in its private/ folder as "
    "well as in its tables, so leaving the tables out no longer hides them: to pass results on, "
    "use `apical share`"
)
_STILL_SEALED = (
    "some of this folder's paths and study names stay sealed, since neither their key nor the "
    "tables that held them are here. Nothing is lost: open the folder once as the user who "
    "analysed it, or with their names.key in your settings folder for Apical"
)


def upgrade(out: Path, say: Callable[[str], None], progress: Progress) -> None:
    """Bring a folder to the present format, unless it is in it."""
    if not _is_old(out) and not (out / SEALED).exists():
        return
    from apical.run.upgrade.clips import upgrade_clip
    from apical.run.upgrade.ledger import retire_ledger, unseal_later, upgrade_ledger

    with locked(out / ".upgrade.lock"):
        if _is_old(out):
            clips = layout.stored_clips(out)
            for done, clip_id in enumerate(clips):
                progress("Upgrading the clips", done, len(clips))
                upgrade_clip(layout.clip_folder(out, clip_id), out / EARLIER)
            upgrade_ledger(out, progress)
            retire_ledger(out)
            say(_NOTICE)
        elif (out / SEALED).exists():
            unseal_later(out)
    if (out / SEALED).exists():
        say(_STILL_SEALED)


def _is_old(out: Path) -> bool:
    if any((out / name).exists() for name in OLD_LEDGERS):
        return True
    listed = any((out / place / layout.LEDGER).exists() for place in (layout.PRIVATE, ""))
    return not listed and any(_is_old_result(path) for path in out.glob(f"clip-*/{layout.RESULT}"))


def _is_old_result(path: Path) -> bool:
    return b'"arrays"' not in path.read_bytes()
