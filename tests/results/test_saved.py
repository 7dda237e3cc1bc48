"""`load` and `veilmine rules`. The folders in release-0.1.0 were written by that release."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from support.commands import table
from support.commands import veilmine as command

import veilmine
from veilmine import InputError, load, mine
from veilmine.results.report.wording import standing_out

OLD = Path(__file__).parent / "release-0.1.0"
BASKETS = [
    basket
    for basket, times in json.loads((OLD / "baskets.json").read_bytes())
    for _ in range(times)
]
JOB = {"min_count": 60, "min_confidence": 0.4}
FILES = ("itemsets.csv", "rules.csv", "run.json")


def same(one, other):
    return (one.itemsets, one.rules, one.shortlist) == (
        other.itemsets,
        other.rules,
        other.shortlist,
    )


def counts(rules):
    return [(it.antecedent, it.consequent, it.count, it.confidence, it.lift) for it in rules]


@pytest.mark.parametrize("folder", ["csv", "parquet", "json", "spmf", "closed"])
def test_an_old_result_opens_whole_and_its_filters_can_be_loosened(folder):
    assert same(load(OLD / folder), mine(BASKETS, closed=folder == "closed", **JOB))
    wider = mine(BASKETS, min_count=70, min_confidence=0.1)
    assert same(load(OLD / folder, reset=True, min_count=70, min_confidence=0.1), wider)
    assert load(OLD / folder).date is None


@pytest.mark.parametrize("folder", ["maximal", "maximal-spmf"])
def test_maximal_itemsets_keep_their_rules_and_say_what_they_lack(folder):
    saved, fresh = load(OLD / folder), mine(BASKETS, maximal=True, **JOB)
    assert saved.itemsets == fresh.itemsets
    assert counts(saved.rules) == counts(fresh.rules) != []
    narrower = mine(BASKETS, maximal=True, min_count=60, min_confidence=0.8)
    assert counts(load(OLD / folder, min_confidence=0.8).rules) == counts(narrower.rules)
    assert "lack the counts" in next(standing_out(saved))
    for looser in ({"min_confidence": 0.1}, {"maximal": False}, {"min_count": 70}):
        with pytest.raises(InputError, match="can only be narrowed"):
            load(OLD / folder, **looser)


def test_an_old_private_result_keeps_its_counts_and_intervals():
    saved = load(OLD / "private")
    assert saved.privacy == {"epsilon": 5, "delta": 1e-6, "unit": "basket"}
    assert [(list(it.items), it.count, it.count_low, it.count_high) for it in saved.itemsets] == [
        (json.loads(row["items"]), *(int(row[it]) for it in ("count", "count_low", "count_high")))
        for row in table(OLD / "private/itemsets.csv")
    ]
    assert len(saved.rules) == len(table(OLD / "private/rules.csv"))
    assert {*saved.shortlist[0].antecedent, *saved.shortlist[0].consequent} >= {"milk"}


def test_an_old_join_keeps_its_owners_and_frames_cannot_mismatch_them():
    saved = load(OLD / "vertical", only_antecedent="party-1:*", only_consequent="party-2:*")
    assert {(*set(it.antecedent_owners), *set(it.consequent_owners)) for it in saved.rules} == {
        ("party-1", "party-2")
    }
    assert "This was a simulation" not in saved.to_html()
    itemsets, rules = saved.to_pandas()
    for sets, owners in [
        (itemsets["itemsets"], itemsets["owners"]),
        (rules["antecedents"], rules["antecedent_owners"]),
    ]:
        assert list(owners) == [{item: saved.owners[item] for item in it} for it in sets]


@pytest.mark.parametrize("format", ["csv", "parquet", "json", "spmf"])
@pytest.mark.parametrize("private", [{}, {"epsilon": 5}, {"min_count": 600}])
def test_a_result_comes_back_as_it_was(tmp_path, format, private):
    result = mine(BASKETS, **JOB | private, out=tmp_path / "[a]*", format=format)
    result.save(tmp_path / "first")
    assert same(load(tmp_path / "[a]*", out=tmp_path / "again"), result)
    for name in FILES:
        assert (tmp_path / "again" / name).read_bytes() == (tmp_path / "first" / name).read_bytes()


def test_rows_may_be_sorted_in_another_order(tmp_path):
    result = mine(BASKETS, epsilon=5, out=tmp_path, **JOB)
    header, *rows = (tmp_path / "itemsets.csv").read_text().splitlines()
    (tmp_path / "itemsets.csv").write_text("\r\n".join([header, *sorted(rows)]))
    assert same(load(tmp_path), result)


def test_a_narrower_job_on_a_saved_result_equals_a_fresh_one(tmp_path):
    rng = np.random.default_rng(0)
    baskets = [[f"i{it}" for it in np.flatnonzero(row)] for row in rng.random((300, 7)) < 0.6]
    mine(baskets, min_count=10, no_rules=True, out=tmp_path)
    for narrower in (
        {"min_support": "20%"},
        {"min_count": 30, "max_length": 3, "maximal": True},
        {"min_count": 10, "population": 1000, "max_q": 0.05, "prune_redundant": True},
    ):
        fresh, saved = mine(baskets, **narrower), load(tmp_path, reset=True, **narrower)
        assert (saved.itemsets, counts(saved.rules)) == (fresh.itemsets, counts(fresh.rules))
        assert [it.q_value for it in saved.rules] == pytest.approx(
            [it.q_value for it in fresh.rules]
        )
        assert fresh.rules


def test_the_top_k_can_be_narrowed_too(tmp_path):
    names = sorted({item for basket in BASKETS for item in basket})
    job = {"top_k": 8, "epsilon": 1000, "catalogue": names, "min_confidence": 0}
    result = mine(BASKETS, mechanism="tf", **job, out=tmp_path)
    expected = [it for it in result.itemsets if it.count >= 200]
    assert load(tmp_path, min_count=200).itemsets == expected != result.itemsets
    result = mine(BASKETS, **job)
    expected = [it for it in result.rules if it.consequent == ("milk",)]
    assert load(result, only_consequent="milk").rules == expected != []


def test_labels_and_codes_both_name_an_item_later(tmp_path, caplog):
    (tmp_path / "labels.csv").write_text("code,name\nmilk,Whole milk\n")
    job = {"labels": tmp_path / "labels.csv", "out": tmp_path / "out", **JOB}
    result = mine(BASKETS, consequent="milk", **job)
    assert {"Whole milk" in it.consequent for it in result.rules} == {True}
    assert load(tmp_path / "out").rules == result.rules
    assert load(tmp_path / "out", consequent="Whole milk").rules == result.rules
    assert not caplog.text
    assert "Whole milk" in load(OLD / "csv", labels=job["labels"]).itemsets[0].items
    assert not load(tmp_path / "out", antecedent="mlik").rules
    assert "`antecedent` names 'mlik'" in caplog.text


def test_what_was_never_counted_is_refused(tmp_path):
    mine(BASKETS, max_length=2, only_consequent="milk", out=tmp_path, **JOB)
    for wider, message in [
        ({"min_count": 59}, "can only be raised"),
        ({"max_length": 3}, "can only be lowered"),
        ({"only_consequent": "bag"}, "never counted"),
        ({"population": 599}, "too small"),
        ({"out": tmp_path}, "would overwrite"),
        ({"epsilon": 1}, "no option 'epsilon'"),
    ]:
        with pytest.raises(InputError, match=message):
            load(tmp_path, **wider)


@pytest.mark.parametrize(
    ("name", "edit", "message"),
    [
        ("run.json", lambda it: it[:100], "damaged"),
        ("run.json", lambda it: "[]", "damaged"),
        ("run.json", lambda it: it.replace('version": 1', 'version": 9'), "later release"),
        ("run.json", lambda it: it.replace('"itemsets.csv', '"../itemsets.csv'), "damaged"),
        ("itemsets.csv", lambda it: it[: it.rindex('"[')], "it has 12 rows"),
        ("itemsets.csv", lambda it: it.replace(",242,", ",,"), "empty"),
        ("itemsets.csv", lambda it: it.replace(",242,", ",700,"), "over the number"),
        ("itemsets.csv", lambda it: it.replace(",242,", ",2,"), "subset"),
        ("itemsets.csv", lambda it: it.replace('""bag""', '""milk""'), "twice"),
        ("itemsets.csv", lambda it: it.replace('""bag""', ""), "empty"),
        ("itemsets.csv", lambda it: it.replace(",", ";"), "cannot be read"),
    ],
)
def test_a_damaged_result_is_refused(tmp_path, name, edit, message):
    shutil.copytree(OLD / "csv", tmp_path, dirs_exist_ok=True)
    (tmp_path / name).write_text(edit((tmp_path / name).read_text()))
    with pytest.raises(InputError, match=message):
        load(tmp_path)


def test_the_command_filters_again(tmp_path):
    line = "--max-q 0.05 --top-rules 2 --sort-by confidence --out out"
    done = command("rules", OLD / "parquet", *line.split(), cwd=tmp_path)
    assert done.status == 0, done.stderr
    assert [row["confidence"] for row in table(tmp_path / "out/rules.csv")] == ["1.0", "1.0"]
    with pytest.raises(veilmine.InputError, match="Give a folder"):
        load(tmp_path)
