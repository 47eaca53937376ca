"""Bring a folder's cohort tables, figures and pages up to date."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from itertools import count
from pathlib import Path

from apical.core.atomic import write_bytes
from apical.results import layout
from apical.results.cohort import CHANGE_COLUMNS
from apical.results.columns import QUANTITIES
from apical.results.flow import FLOW_COLUMNS, flow_rows
from apical.results.methods import HEADING, methods
from apical.results.reproducibility import (
    READ_COLUMNS,
    REPRODUCIBILITY_COLUMNS,
    Pairing,
    pairings,
    read_rows,
)
from apical.results.results import Results
from apical.web.cohort.flow_chart import flow_chart
from apical.web.cohort.patient import has_page, patient_page, patients_index
from apical.web.report.tables import write_table

type _Wanted = dict[Path, tuple[str, Callable[[], bytes]]]
"""For each file, the stamp of what it shows, and how to make it."""


_STARTS = {
    layout.CHANGES: ",".join(CHANGE_COLUMNS[:6]),
    layout.FLOW: ",".join(FLOW_COLUMNS),
    layout.READ_VALUES: ",".join(READ_COLUMNS[:3]),
    layout.REPRODUCIBILITY: ",".join(REPRODUCIBILITY_COLUMNS[:6]),
    layout.METHODS: HEADING,
    layout.FLOW_CHART: '<svg id="apical-flow"',
    layout.PATIENTS_INDEX: "<!doctype html><!-- Apical -->",
}
"""How Apical's own files begin. People have long scripted files of these names for themselves."""


def write_cohort(
    results: Results,
    attempt: Callable[[str], AbstractContextManager[None]],
    progress: Callable[[str, int, int], None],
) -> None:
    """Write what is outdated. `attempt` notes the name of a file that cannot be written."""
    if results.blinded:
        return
    out = results.folder
    for name, start in _STARTS.items():
        with attempt(name):
            _keep_foreign(out / name, start)

    def keep_only(pattern: str, wanted: _Wanted, stage: str) -> None:
        written, present = results.ledger.written, set(out.glob(pattern))
        due = [
            path
            for path, (stamp, _) in wanted.items()
            if path not in present or written.items.get(path.name) != stamp
        ]
        for done, path in enumerate(due):
            progress(stage, done, len(due))
            with attempt(f"{path.parent.name}/{path.name}"):
                path.parent.mkdir(exist_ok=True)
                write_bytes(path, wanted[path][1]())
                written.put(path.name, wanted[path][0])
        for path in present - wanted.keys():
            with attempt(f"{path.parent.name}/{path.name}"):
                path.unlink()

    with attempt(layout.CHANGES):
        write_table(out / layout.CHANGES, *results.change_table())
        pages: _Wanted = {
            layout.patient_page(out, str(each.id)): (
                each.stamp,
                partial(patient_page, results, each),
            )
            for each in results.cohort
            if has_page(each)
        }
        keep_only(f"{layout.PATIENTS}/patient-*.html", pages, "Writing patients' pages")
    compared: Sequence[Pairing] = []
    with attempt(layout.REPRODUCIBILITY):
        compared = pairings(results, reads := read_rows(results))
        for name, columns, rows in (
            (layout.READ_VALUES, READ_COLUMNS, reads),
            (layout.REPRODUCIBILITY, REPRODUCIBILITY_COLUMNS, [each.row() for each in compared]),
        ):
            write_table(out / name, columns, rows) if rows else (out / name).unlink(missing_ok=True)
        keep_only(f"{layout.READS}/plot-*.svg", _plots(out, compared), "Plotting the second reads")
    with attempt(layout.FLOW):
        write_table(out / layout.FLOW, FLOW_COLUMNS, flow := flow_rows(results.cohort))
        write_bytes(out / layout.FLOW_CHART, flow_chart(flow))
        write_bytes(out / layout.METHODS, methods(results, flow, compared).encode())
    with attempt(layout.PATIENTS_INDEX):
        write_bytes(out / layout.PATIENTS_INDEX, patients_index(results, compared))


def _keep_foreign(path: Path, start: str) -> None:
    """Rename a file that Apical did not write, and would overwrite."""
    if not path.is_file():
        return
    with path.open("rb") as file:
        if start.encode().startswith(file.read(len(start))):
            return
    names = (path.with_stem(f"{path.stem}-yours{n or ''}") for n in count())
    path.rename(next(name for name in names if not name.exists()))


def _plots(out: Path, compared: Sequence[Pairing]) -> _Wanted:
    return {
        out / each.plot: (layout.opaque_id(each.triples), partial(_plot, each))
        for each in compared
        if len(each.triples) > 1
    }


def _plot(pairing: Pairing) -> bytes:
    from apical.results.draw.agreement import Panel, agreement_figure  # Slow to import.

    quantity, (one, other, _) = QUANTITIES[pairing.quantity], zip(*pairing.triples, strict=True)
    panel = Panel(quantity.label, quantity.unit, one, other, pairing.names)
    return agreement_figure([panel], ["svg"])[0]
