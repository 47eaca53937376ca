"""Errors. Their messages give what was found and the remedy, and never a clip's path."""

STILL = "a single frame, not a cine"
DOPPLER = "colour Doppler, not a plain 2-D cine"


class ApicalError(Exception):
    """Input that Apical cannot use."""


class RefusedError(ApicalError):
    """A sound file that holds nothing to measure, such as a report or a text file."""


class TransientError(ApicalError):
    """A failure that is not the file's own, such as a lack of memory, and so worth another try."""


class UnwrittenError(ApicalError):
    """Some outputs could not be written. Nothing is lost, and a later try catches them up."""


class StaleError(ApicalError):
    """A clip has changed since it was shown."""


class LaterReleaseError(ApicalError):
    """A stored file in a format that is newer than this release, and must be left alone."""


def frames_missing(found: int, expected: int) -> ApicalError:
    """The error for a file that ends early."""
    return ApicalError(
        f"frames are missing: found {found} of {expected}, so the file is cut short or damaged; "
        "export it again"
    )
