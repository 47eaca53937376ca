"""Agreement with a manifest's reference values: `agreement.csv`, and the plots beside it."""

from dataclasses import asdict, dataclass
from typing import Any

from apical.core.atomic import write_bytes
from apical.measure.metrics.agreement import agreement
from apical.measure.quantities import Quantity
from apical.results import layout
from apical.results.columns import QUANTITIES
from apical.results.ledger import Ledger
from apical.results.results import Results
from apical.web.report.tables import write_table

COLUMNS = ("of", "pairs", "statistic", "value", "low", "high", "table", "quantity", "rows")
_FORMS = ("svg", "png")


@dataclass(frozen=True)
class Comparison:
    """One quantity's values beside their references."""

    table: str
    """`studies` or `clips`."""
    quantity: Quantity
    rows: str
    """`all` or `ok`."""
    triples: list[tuple[float, float, str]]
    """Each value, its reference, and its study."""

    @property
    def title(self) -> str:
        """Its `of` in the table."""
        quantity = "" if self.quantity.name == "ef_percent" else f" {self.quantity.name}"
        return f"{self.table}{quantity}{' ok' if self.rows == 'ok' else ''}"

    @property
    def plot(self) -> str:
        """Its plot's path in the output folder, without `.svg` or `.png`."""
        return f"{layout.AGREEMENT_PLOTS}/{self.table}-{self.quantity.name}-{self.rows}"

    def statistics(self) -> list[dict[str, Any]]:
        """Its rows in the table."""
        found = asdict(agreement(*zip(*self.triples, strict=True)))
        named = {"of": self.title, "pairs": found.pop("pairs"), "table": self.table}
        named |= {"quantity": self.quantity.name, "rows": self.rows}
        return [named | {"statistic": name, **estimate} for name, estimate in found.items()]


def comparisons(results: Results) -> list[Comparison]:
    """For studies and for single clips, each quantity that has references: all rows, then `ok`."""
    referenced = [file for file in results.grouping.files if file.said and file.said.references]
    studies = list(results.study_table().rows) if referenced else []
    cines = results.file_rows(file for file in referenced if not file.status)
    clips = [row for row in cines if not row["duplicate"]]
    found = []
    for table, members in (("studies", studies), ("clips", clips)):
        for quantity in QUANTITIES.values():
            for rows in ("all", "ok"):
                triples = [
                    (row[quantity.name], row[f"reference_{quantity.name}"], row["study_id"])
                    for row in members
                    if row.get(quantity.name) is not None
                    and row.get(f"reference_{quantity.name}") is not None
                    and rows in ("all", row["status"])
                ]
                found += [Comparison(table, quantity, rows, triples)] if triples else []
    return found


def write_agreement(ledger: Ledger, compared: list[Comparison]) -> None:
    """Write the table and each plot whose values have changed; remove those that are outdated."""
    out = ledger.out
    wanted = {out / f"{each.plot}.{form}" for each in compared for form in _FORMS}
    for table in ("studies", "clips"):
        for path in set(out.glob(f"{layout.AGREEMENT_PLOTS}/{table}-*")) - wanted:
            path.unlink()
    for each in compared:
        paths, digest = (
            [out / f"{each.plot}.{form}" for form in _FORMS],
            layout.opaque_id(each.triples),
        )
        if ledger.written.items.get(each.plot) != digest or not all(
            path.exists() for path in paths
        ):
            from apical.results.draw.agreement import Panel, agreement_figure  # Slow to import.

            ours, theirs, _ = zip(*each.triples, strict=True)
            title = f"{each.quantity.label}, {'ok' if each.rows == 'ok' else 'all'} {each.table}"
            panel = Panel(title, each.quantity.unit, ours, theirs)
            paths[0].parent.mkdir(exist_ok=True)
            for path, content in zip(paths, agreement_figure([panel], _FORMS), strict=True):
                write_bytes(path, content)
            ledger.written.put(each.plot, digest)
    if compared:
        write_table(out / layout.AGREEMENT, COLUMNS, (r for c in compared for r in c.statistics()))
    else:
        (out / layout.AGREEMENT).unlink(missing_ok=True)
