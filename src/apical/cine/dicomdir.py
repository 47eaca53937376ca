"""DICOMDIR, the index of the files on a DICOM disc."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from apical.cine.archive import safe_parts
from apical.cine.kinds import plain_errors
from apical.cine.sources import names_in, open_source
from apical.core.errors import ApicalError

DIRECTORY_CLASS = "1.2.840.10008.1.3.10"


def is_dicomdir(head: bytes) -> bool:
    """Whether a file that starts so is a DICOMDIR, whatever its name."""
    return head[128:132] == b"DICM" and DIRECTORY_CLASS.encode() in head[:256]


def listed_files(dicomdir: Path) -> list[Path]:
    """The files that a DICOMDIR lists, under the names that they have now.

    A missing file keeps its listed name, so that it can be reported.
    """

    @cache
    def real_names(folder: Path) -> dict[str, str]:
        try:
            names = sorted(names_in(folder))
        except OSError, ApicalError:
            return {}
        return {_plain_name(name): name for name in names} | {name: name for name in names}

    files = []
    for parts in listed_names(dicomdir):
        path = dicomdir.parent
        for part in parts:
            names = real_names(path)
            path /= names.get(part) or names.get(_plain_name(part), part)
        files.append(path)
    return files


def listed_names(dicomdir: Path) -> list[tuple[str, ...]]:
    """The parts of each path that a DICOMDIR lists. Raises `ApicalError` if it is damaged."""
    import pydicom

    with plain_errors("dicom"), open_source(dicomdir) as file:
        dataset = pydicom.dcmread(file)
        stored: Any = dataset.get_item("DirectoryRecordSequence")
        # pydicom reads a sequence that is cut short as a shorter one.
        if isinstance(stored.value, bytes) and len(stored.value) < stored.length:
            raise EOFError
        names = (record.get("ReferencedFileID") for record in dataset.DirectoryRecordSequence)
        return [
            safe_parts(name.split("/") if isinstance(name, str) else list(name))
            for name in names
            if name
        ]


def _plain_name(name: str) -> str:
    """A name without what copying from a disc may change: its case, and ISO 9660's ".;1"."""
    return re.sub(r"\.?(;\d+)?$", "", name).casefold()
