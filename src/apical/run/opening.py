"""Open an output folder, whichever release wrote it."""

import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from apical.core.errors import ApicalError, UnwrittenError
from apical.results import layout
from apical.results.ledger import Ledger
from apical.results.replacing import finish_replacing
from apical.run.inventory import Progress
from apical.run.upgrade import upgrade

if TYPE_CHECKING:
    from apical.results.results import Results


def open_results(
    folder: str | os.PathLike[str],
    *,
    say: Callable[[str], None] = warnings.warn,
    progress: Progress = lambda *_: None,
) -> Results:
    """The results in a folder that `apical analyze` or `apical share` wrote.

    A folder of an earlier release is upgraded first, and `say` is told what that changed.
    """
    from apical.results.results import Results
    from apical.web.report.publish import publish

    if not isinstance(folder, str | os.PathLike) or not layout.holds_results(Path(folder)):
        raise ApicalError("found no results in that folder; give one that `apical analyze` wrote")
    results = Results(open_ledger(Path(folder).resolve(), say, progress), publish)
    if not (results.folder / layout.LEDGER).exists():  # Its tables are not of this format yet.
        try:
            publish(results, progress)
        except UnwrittenError as error:
            say(str(error))
    return results


def open_ledger(out: Path, say: Callable[[str], None], progress: Progress) -> Ledger:
    """A folder's lists, in the present format."""
    upgrade(out, say, progress)
    finish_replacing(out)
    return Ledger(out)
