"""Private results of 0.1.0, whose files hold their errors only as intervals, or not at all."""

import csv
import re
import shutil
from pathlib import Path

import pytest
from support.commands import table

from veilmine import compare, load

OLD = Path(__file__).parent / "release-0.1.0"
SPMF = OLD / "private-spmf"


def counts_in(name):
    return [int(it) for it in re.findall(r"^[\d =>]+#SUP: (\d+)", (SPMF / name).read_text(), re.M)]


def test_spmf_opens_with_every_count_and_claims_nothing_of_chance():
    saved = load(SPMF)
    assert saved.privacy == {"epsilon": 5, "delta": 1e-6, "unit": "basket"}
    assert [it.count for it in saved.itemsets] == counts_in("itemsets.spmf") != []
    assert [it.count for it in saved.rules] == counts_in("rules.spmf") != []
    assert {it.count_low for it in (*saved.itemsets, *saved.rules)} == {None}
    assert {(it.q_value, it.odds_ratio_low) for it in saved.rules} == {(1, 0)}
    assert not saved.shortlist
    for page in (saved.to_html(), saved._repr_html_()):
        assert "How noisy is not known" in page
        assert "No rule stands out" not in page
        assert "Nothing stands out" not in page
    assert {it.change for it in compare(SPMF, OLD / "private").itemsets} == {"not comparable"}


@pytest.mark.parametrize("format", ["csv", "spmf"])
def test_a_copy_does_not_gain_errors(tmp_path, format):
    saved = load(SPMF, out=tmp_path, format=format)
    again = load(tmp_path)
    assert (again.itemsets, again.rules) == (saved.itemsets, saved.rules)
    assert "How noisy is not known" in again.to_html()


def test_no_interval_widens_by_rounding(tmp_path):
    shutil.copytree(OLD / "private", tmp_path, dirs_exist_ok=True)
    rows = table(tmp_path / "itemsets.csv")
    for first in range(1, 130, len(rows)):
        for margin, row in enumerate(rows, first):
            count = int(row["count"])
            row.update(count_low=max(0, count - margin), count_high=count + margin)
        with (tmp_path / "itemsets.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([rows[0], *(it.values() for it in rows)])
        assert [(it.count_low, it.count_high) for it in load(tmp_path).itemsets] == [
            (it["count_low"], it["count_high"]) for it in rows
        ]
