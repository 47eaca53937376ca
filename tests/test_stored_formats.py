"""What an earlier release stored still opens whole. The folders in `stored` never change."""

import json
import shutil
from pathlib import Path

import pytest

from apical.report.publish import publish
from apical.store.ledger import open_ledger
from tests.reviewing import Tab
from tests.running import only_clip, table


@pytest.mark.parametrize(
    "stored", sorted((Path(__file__).parent / "stored").iterdir()), ids=lambda p: p.name
)
def test_a_corrected_result_gives_the_tables_that_it_gave(stored, tmp_path):
    out = shutil.copytree(stored, tmp_path / "out")
    with open_ledger(out) as ledger:
        publish(ledger)
    for name in ("beats.csv", "studies.csv"):
        for then, now in zip(table(stored / name), table(out / name), strict=True):
            assert then.items() <= now.items()
    corrections = json.loads((only_clip(stored) / "corrections.json").read_text())
    edits = Tab(out).edits
    assert (edits["decision"], edits["outlines"].keys()) == (
        "accepted",
        corrections["outlines"].keys(),
    )
