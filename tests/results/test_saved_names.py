"""Saved results that name what is no longer at hand: a plug-in, a code, or a line break."""

import json
from pathlib import Path

import pytest
from support.commands import table

from veilmine import load, mine

OLD = Path(__file__).parent / "release-0.1.0"
BASKETS = [list(it) for it in ("abc", "abc", "abd", "bcd", "acd", "abcd", "bd", "c", "ab")]


def sides(rules):
    return [(list(it.antecedent), list(it.consequent)) for it in rules]


def edit(folder, change):
    record = json.loads((folder / "run.json").read_bytes())
    change(record)
    (folder / "run.json").write_text(json.dumps(record))


def test_a_protocol_need_not_be_installed():
    saved = load(OLD / "plug-in", min_confidence=0.3)
    assert len(saved.rules) == len(table(OLD / "plug-in/rules.csv"))
    assert saved.job.protocol == "ring"
    assert "ring" in saved.to_html()


def test_nor_need_a_mechanism(tmp_path):
    result = mine(BASKETS * 200, min_count=300, epsilon=5, catalogue=list("abcd"), out=tmp_path)
    edit(tmp_path, lambda it: it["job"].update(mechanism="gone"))
    saved = load(tmp_path, min_confidence=0.5)
    assert (saved.job.mechanism, saved.itemsets) == ("gone", result.itemsets)
    assert "as the plug-in claims" in saved.to_html()


def test_an_old_filter_by_a_shared_label_keeps_its_rules(tmp_path, caplog):
    rows = table(OLD / "labels/rules.csv")
    expected = [(json.loads(it["antecedent"]), json.loads(it["consequent"])) for it in rows]
    assert sides(load(OLD / "labels", out=tmp_path).rules) == expected != []
    assert sides(load(tmp_path).rules) == expected
    assert not caplog.records


@pytest.mark.parametrize("more", [{}, {"min_confidence": 0.6}, {"prune_redundant": True}])
@pytest.mark.parametrize(
    "codes",
    [
        {"antecedent": ["a"]},
        {"consequent": ["c", "unknown"]},
        {"antecedent": ["d", "Apple"], "consequent": ["b"]},
    ],
)
def test_so_does_one_by_code(tmp_path, codes, more):
    (labels := tmp_path / "labels.csv").write_text("code,label\na,Apple\nb,Bun\nc,Cod\nd,Dill\n")
    result = mine(BASKETS, min_count=2, labels=labels, out=tmp_path / "out", **codes, **more)
    edit(tmp_path / "out", lambda it: it.pop("codes"))
    assert sides(load(tmp_path / "out").rules) == sides(result.rules) != []


def test_names_that_spmf_runs_together_stay_apart():
    saved = load(OLD / "line-breaks")
    assert max(saved.itemsets, key=lambda it: it.length).items == ("a b (1)", "a b (2)", "c")
    assert len(saved.rules) == 12


def test_a_name_with_a_line_break_keeps_its_owner(tmp_path):
    mine([["a\nb", "c"]] * 5, min_count=2, out=tmp_path, format="spmf")
    edit(tmp_path, lambda it: it.update(owners={"a\nb": "north", "c": "south"}))
    assert load(tmp_path).owners == {"a b": "north", "c": "south"}
