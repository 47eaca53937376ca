"""The ledger's tables, and the migrations that bring an older ledger up to them."""

import sqlite3

from apical.core.errors import ApicalError

GROUPING = "coalesce({0}named_study, {0}own_study, {0}clip_id)"
"""SQL for the group of a file. A group is one study unless it holds several patients or stages."""
_NEW, _OLD = GROUPING.format("new."), GROUPING.format("old.")
_STALE = "INSERT INTO stale SELECT {0} WHERE {0} IS NOT NULL AND {0} NOT IN stale;"
_STALE_BY_CLIP = f"""
    INSERT INTO stale SELECT DISTINCT {GROUPING.format("")} FROM files
    WHERE clip_id = new.clip_id AND {GROUPING.format("")} NOT IN stale;"""

MIGRATIONS = (
    [
        """CREATE TABLE files (
            key TEXT PRIMARY KEY, stamp TEXT, status TEXT, reason TEXT, frames INTEGER,
            clip_id TEXT, digest TEXT, instance TEXT, own_study TEXT, named_study TEXT,
            reference_ef REAL)""",
        """CREATE TABLE clips (
            clip_id TEXT PRIMARY KEY, recipe TEXT, status TEXT, reason TEXT, doubt REAL,
            stored INTEGER, corrections_stamp INTEGER, row TEXT, plane TEXT, beats TEXT)""",
        "CREATE TABLE study_ids (named_study TEXT PRIMARY KEY, study_id TEXT) WITHOUT ROWID",
    ],
    [
        "ALTER TABLE files RENAME TO files_1",
        "ALTER TABLE clips RENAME TO clips_1",
        """CREATE TABLE files (
            place TEXT, number INTEGER PRIMARY KEY AUTOINCREMENT, current INTEGER DEFAULT 1,
            stamp TEXT, status TEXT, reason TEXT, frames INTEGER, clip_id TEXT, digest TEXT,
            instance TEXT, own_study TEXT, named_study TEXT, header TEXT DEFAULT '{}', said TEXT,
            sealed BLOB, study_id TEXT, duplicate INTEGER DEFAULT 0)""",
        """CREATE TABLE clips (
            clip_id TEXT PRIMARY KEY, made_from TEXT, reported TEXT, status TEXT, reason TEXT,
            row TEXT, beats TEXT, contribution TEXT, stored INTEGER, uncertainty REAL, stamp TEXT,
            acted_at TEXT, acted_by TEXT)""",
        """CREATE TABLE studies (
            study_id TEXT PRIMARY KEY, grouping TEXT, first_file INTEGER, reported INTEGER,
            summary TEXT)""",
        "CREATE TABLE stale (grouping TEXT PRIMARY KEY) WITHOUT ROWID",
        "CREATE TABLE remembered (name TEXT PRIMARY KEY, value) WITHOUT ROWID",
        f"CREATE TRIGGER file_added AFTER INSERT ON files BEGIN {_STALE.format(_NEW)} END",
        f"CREATE TRIGGER file_removed AFTER DELETE ON files BEGIN {_STALE.format(_OLD)} END",
        f"""CREATE TRIGGER file_changed AFTER UPDATE OF place ON files
            BEGIN {_STALE.format(_OLD)} {_STALE.format(_NEW)} END""",
        f"CREATE TRIGGER clip_changed AFTER UPDATE OF row ON clips BEGIN {_STALE_BY_CLIP} END",
        # With no stamps, every header is read again and every stored clip is assessed again.
        """INSERT INTO files (
            place, status, reason, frames, clip_id, digest, instance, own_study, named_study, said)
        SELECT key, status, reason, frames, clip_id, digest, instance, own_study, named_study,
            said_of_format_1(named_study, reference_ef)
        FROM files_1 ORDER BY listed_at(key), key""",
        """INSERT INTO clips (
            clip_id, status, reason, row, beats, contribution, stored, uncertainty, stamp)
        SELECT clip_id, status, reason, row, beats, 'null', stored, 0, '' FROM clips_1""",
        "UPDATE files SET sealed = sealed_source(place)",
        "DROP TABLE files_1",
        "DROP TABLE clips_1",
        "CREATE INDEX files_by_place ON files (place)",
        "CREATE INDEX files_by_clip ON files (clip_id)",
        "CREATE INDEX files_by_instance ON files (instance)",
        "CREATE INDEX files_by_study ON files (study_id)",
        f"CREATE INDEX files_by_group ON files ({GROUPING.format('')})",
        "CREATE INDEX studies_by_group ON studies (grouping)",
    ],
)
"""The statements that lead to each format version, from the one before."""
FORMAT_VERSION = len(MIGRATIONS)


def migrate(connection: sqlite3.Connection) -> int:
    """Bring a ledger to the present format in one transaction; return the version that it had."""
    if _version(connection) == FORMAT_VERSION:
        return FORMAT_VERSION
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        version = _version(connection)
        for statements in MIGRATIONS[version:]:
            for statement in statements:
                connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    return version


def _version(connection: sqlite3.Connection) -> int:
    version = int(connection.execute("PRAGMA user_version").fetchone()[0])
    if version > FORMAT_VERSION:
        raise ApicalError("these results are from a later release; upgrade Apical")
    return version
