"""How well second reads agree with the first, with each other and with the automatic values."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

from apical.assess.noise import FOLLOWED
from apical.measure.metrics.agreement import agreement, smallest_detectable_change
from apical.results import layout
from apical.results.ledger import Summary
from apical.results.rereads import Values, opened, rereads, values_in
from apical.results.results import Results
from apical.results.rows import Row

_WORDS = {"first": "First read"}
_ESTIMATES = ("icc", "bias", "lower_limit", "upper_limit")
READ_COLUMNS = ("study_id", "read", "decided", *(each.name for each in FOLLOWED))
REPRODUCIBILITY_COLUMNS = (
    *("quantity", "read", "against", "pairs", "unpaired", "undecided_first", "sdc"),
    *(f"{name}{end}" for name in _ESTIMATES for end in ("", "_low", "_high")),
)
type _Triples = tuple[tuple[float, float, str], ...]


@dataclass(frozen=True)
class Pairing:
    """One quantity in two reads."""

    quantity: str
    read: str
    against: str
    triples: _Triples
    """Each study's value in the one, its value in the other, and its patient."""
    unpaired: int
    """How many studies have the value in only one of them."""
    undecided_first: int | None
    """In how many pairs nobody decided the first read, which is then no reader's."""

    @property
    def names(self) -> tuple[str, str]:
        """The two reads, in words."""
        one, other = (it.replace("read-", "reread ") for it in (self.read, self.against))
        return _WORDS.get(one, one.capitalize()), _WORDS.get(other, other.capitalize())

    @property
    def plot(self) -> str:
        """Its plot's path in the output folder."""
        return f"{layout.READS}/plot-{self.quantity}-{self.read}-{self.against}.svg"

    def row(self) -> Row:
        """Its cells in `reproducibility.csv`."""
        return vars(self) | {"pairs": len(self.triples)} | _statistics(self.triples)


def read_rows(results: Results) -> list[Row]:
    """Each read's values of each study that has been read again."""
    again: list[Row] = []
    earlier: dict[tuple[str, str], Row] = {}

    def row(study_id: str, read: str, decided: bool, values: Values) -> Row:
        return {"study_id": study_id, "read": read, "decided": decided, **values}

    for reread in rereads(results):
        blinded = opened(results, reread)
        for drawn in reread.studies:
            group = results.grouping.by_id.get(drawn.study_id)
            copy = blinded.grouping.by_id.get(drawn.blinded_id)
            if group and copy and _is_decided(second := blinded.summary(copy)):
                first = results.summary(group)
                again.append(row(group.id, reread.name, True, values_in(second)))
                earlier["first", group.id] = row(
                    group.id, "first", _is_decided(first), values_in(first)
                )
                earlier["automatic", group.id] = row(group.id, "automatic", False, drawn.automatic)
    return again + sorted(earlier.values(), key=lambda row: row["read"] != "first")


def pairings(results: Results, rows: list[Row]) -> list[Pairing]:
    """For each quantity, each two reads that have studies in common. `rows` are `read_rows`."""
    reads: dict[str, dict[str, Row]] = {}
    for row in rows:
        reads.setdefault(row["read"], {})[row["study_id"]] = row
    grouping, found = results.grouping, []
    for name in (each.name for each in FOLLOWED):
        for one, other in combinations(reads, 2):
            values = {
                study_id: (row[name], reads[other][study_id][name])
                for study_id, row in reads[one].items()
                # An undecided first read is the automatic one, and would agree with it perfectly.
                if study_id in reads[other] and row["decided"]
            }
            triples = {
                study_id: (*pair, grouping.visits[grouping.by_id[study_id]].patient or study_id)
                for study_id, pair in values.items()
                if None not in pair
            }
            unpaired = sum(pair.count(None) == 1 for pair in values.values())
            undecided = sum(not reads["first"][study_id]["decided"] for study_id in triples)
            more = unpaired, undecided if "first" in (one, other) else None
            found += [Pairing(name, one, other, tuple(triples.values()), *more)] if triples else []
    return found


def _is_decided(summary: Summary) -> bool:
    return summary.row["decision"] in ("accepted", "rejected")


@lru_cache(256)
def _statistics(triples: _Triples) -> Row:
    """Kept, since the bootstrap is slow and most corrections touch no study of the sample."""
    one, other, patients = zip(*triples, strict=True)
    found = agreement(one, other, patients)
    row: Row = {"sdc": smallest_detectable_change(one, other) if len(triples) > 1 else None}
    for name in _ESTIMATES:
        each = getattr(found, name)
        row |= {name: each.value, f"{name}_low": each.low, f"{name}_high": each.high}
    return row
