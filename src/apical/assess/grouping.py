"""Split a group of files into studies, so that no two patients or stress stages are combined."""

from collections.abc import Sequence
from typing import NamedTuple


class Identity(NamedTuple):
    """What a file says of whose it is and when it was taken. A part that it lacks is None."""

    patient: tuple[str | None, ...]
    """Any marks of the patient, such as the ID and the name, in one order for all files."""
    stage: str | None = None


def split_group(identities: Sequence[Identity]) -> list[Identity]:
    """For each file, the identity of its study.

    A file that says less, such as a video beside DICOM files, joins the only patient that it could
    be. If it could be several, or has no stage where others do, it stands apart.
    """
    patients: list[tuple[str | None, ...]] = []
    joined = {}
    for marks in sorted({each.patient for each in identities}, key=_most_known_first):
        fitting = [known for known in patients if _could_be(marks, known)]
        if len(fitting) != 1:
            patients.append(marks)
        joined[marks] = fitting[0] if len(fitting) == 1 else marks
    return [
        Identity(joined[each.patient], each.stage and each.stage.casefold()) for each in identities
    ]


def _most_known_first(marks: tuple[str | None, ...]) -> tuple[int, str]:
    return marks.count(None), str(marks)


def _could_be(one: tuple[str | None, ...], other: tuple[str | None, ...]) -> bool:
    return all(a is None or b is None or a == b for a, b in zip(one, other, strict=True))
