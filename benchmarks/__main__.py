"""`python -m benchmarks DATA [SECTION...]`, where DATA holds `clips`, `views` and `camus`."""

import argparse
import tempfile
from pathlib import Path

from benchmarks import (
    batch,
    beats,
    cohort,
    commands,
    export,
    leaflets,
    library,
    recurrence,
    review,
    statuses,
    training,
    volumes,
)
from benchmarks.bench import Bench

SECTIONS = {
    "segment": library.segment,
    "rnmf": library.rnmf,
    "command": commands.one_clip,
    "sizes": commands.sizes,
    "first-run": commands.first_run,
    "folder": batch.folder,
    "other-view": export.other_view,
    "export": export.studies,
    "inventory": batch.inventory,
    "viewer": review.viewer,
    "repeats": cohort.repeats,
    "patients": cohort.patients,
    "training": training.step,
    "leaflets": leaflets.accuracy,
    "views": statuses.other_views,
    "loops": statuses.loops,
    "volumes": volumes.volumes,
    "beats": beats.sweeps,
    "state": recurrence.state,
}


def main() -> None:
    """Run some sections, or all, and print each figure as it comes."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("data", type=Path)
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    parser.add_argument("--model", type=Path, help="for the sections that use the library")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - SECTIONS.keys():
        parser.error(f"there is no section {min(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.data.resolve(), Path(scratch), arguments.model)
        for name in arguments.sections or SECTIONS:
            for line in SECTIONS[name](bench):
                print(f"{name:10} {line}", flush=True)


if __name__ == "__main__":
    main()
