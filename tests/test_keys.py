import csv
import datetime as dt
import pickle
import random
import subprocess
import sys
import tomllib
from pathlib import Path

import polars as pl
import pytest
from test_reading import sets

from veilmine.core.data.dataset import KEY_RULES
from veilmine.core.data.options import Reading
from veilmine.core.data.reader import read, read_labels
from veilmine.core.errors import InputError
from veilmine.core.options import parse

BUCKETS = {
    None: lambda at: at,
    "hour": lambda at: (at.date(), at.hour),
    "day": lambda at: at.date(),
    "week": lambda at: at.isocalendar()[:2],
    "month": lambda at: (at.year, at.month),
    "quarter": lambda at: (at.year, (at.month - 1) // 3),
    "year": lambda at: at.year,
}


def by_key(source, **given):
    dataset = read(source, parse(Reading, given), keyed=True)
    assert len(set(dataset.keys)) == len(dataset.keys)
    return dict(zip(dataset.keys, sets(dataset.baskets), strict=True))


def keys_of(*keys, **given):
    return list(by_key({key: [] for key in keys}, **given))


@pytest.mark.parametrize("bucket", BUCKETS)
@pytest.mark.parametrize("written", ["%Y-%m-%dT%H:%M:%S", "%d/%m/%Y %H:%M", "%H.%M %b %d, %y"])
def test_a_file_and_a_mapping_agree_with_the_calendar(tmp_path, bucket, written):
    rng, start = random.Random(f"{bucket}{written}"), dt.datetime(2020, 12, 20)
    rows = [
        (
            rng.choice(["a1", "b", "7"]),
            start + dt.timedelta(minutes=rng.randrange(30_000)),
            str(row),
        )
        for row in range(80)
    ]
    expected, mapping = {}, {}
    for card, at, item in rows:
        expected.setdefault((card, BUCKETS[bucket](at)), set()).add(item)
        mapping.setdefault((card, at), []).append(item)
    with (tmp_path / "a.csv").open("w", newline="") as file:
        spelt = [(at.strftime(written), f" 00{card.upper()}", item) for card, at, item in rows]
        csv.writer(file).writerows([("when", "card", "item"), *spelt])
    rules = {"key_format": "zeros,case", "date_bucket": bucket}
    given = {"key": "card,when", "item": "item", "date_format": None if "T" in written else written}
    found = by_key(tmp_path / "a.csv", **given, **rules)
    assert list(found.values()) == list(expected.values())
    assert found == by_key(mapping, **rules)


def test_parts_are_never_confused():
    keys = [("1", "23"), ("12", "3"), ("1,2", "3"), ("1", "2,3"), ("1\x1f2", "3"), ("1", "2\x1f3")]
    assert len(keys_of(*keys)) == len(keys)


def test_formats_apply_only_when_asked():
    keys = ["7", 7, " 7 ", "007", "0", "000", "ß", "SS", "é", "e\u0301"]
    assert len(keys_of(*keys)) == 7
    assert len(keys_of(*keys, key_format="zeros")) == 5
    assert len(keys_of(*keys, key_format="case")) == 6


def test_keys_that_share_a_hash_stay_apart(monkeypatch):
    real = pl.Series.hash
    monkeypatch.setattr(pl.Series, "hash", lambda keys, seed: real(keys, seed) * min(seed, 1))
    assert by_key({"a": [1], "b": [2], " a": [3]}) == {b"a": {"1", "3"}, b"b": {"2"}}


def test_blank_keys_are_dropped_and_counted(tmp_path):
    (tmp_path / "a.csv").write_text("id,day,item\n1,2024-01-01,a\n,2024-01-01,b\n,,\n\n2,?,c\n")
    given = {"key": "id,day", "item": "item", "missing": "?"}
    dataset = read(tmp_path / "a.csv", parse(Reading, given), keyed=True)
    assert (sets(dataset.baskets), dataset.dropped) == ([{"a"}], {"blank key": 2})
    dataset = read({(1, 2): ["a"], None: ["b"], (1, " "): ["c"]}, Reading())
    assert (sets(dataset.baskets), dataset.dropped) == ([{"a"}], {"blank key": 2})
    assert dataset.keys is None


def test_rules_come_from_the_settings_alone():
    given = {"key": "a,b", "key_format": "zeros,case", "date_bucket": "week"}
    full, empty = (
        read(source, parse(Reading, given), keyed=True).key_rules
        for source in ({(1, "2024-01-01"): []}, {})
    )
    assert full == empty == dict(zip(KEY_RULES, ["2", "case,trim,zeros", "week"], strict=True))


@pytest.mark.parametrize(
    ("key", "given"),
    [
        (dt.datetime(2024, 1, 13), {}),
        ("2024-01-13T01:00:00+01:00", {}),
        ("2024-01-13T00:00:00.000Z", {}),
        ("2024/1/13", {}),
        ("13.01.2024", {}),
        ("1/13/2024 0:00", {}),
        ("2024-01-13", {"date_format": "%d/%m/%Y"}),
        (20240113, {"date_format": "%Y%m%d"}),
    ],
)
def test_spellings_of_one_date(key, given):
    assert keys_of((5, key), **given) == keys_of((5, dt.date(2024, 1, 13)))


def test_the_date_column_can_be_named():
    keys = [
        ("1990-01-01", "2024-01-01"),
        ("1990-01-02", "2024-01-01"),
        ("1990-01-01", "2024-01-02"),
    ]
    assert len(keys_of(*keys, date_bucket="year", date_column="c2")) == 2


@pytest.mark.parametrize(
    ("keys", "given", "message"),
    [
        (["01/02/2024"], {}, "day first or month first.*--date-format '%d/%m/%Y'"),
        (["13/02/2024", "02/13/2024"], {}, "day first or month first"),
        (["01/02/24"], {"date_bucket": "day"}, "'01/02/24'.*--date-format"),
        (["01/02/24"], {"date_format": "%d/%m/%Y"}, "'01/02/24'"),
        (["2024-01-01", "2024-02-30"], {}, "'2024-02-30'.*--missing"),
        (["2024-01-01", "2024-01-02", "01/02/2024"], {}, "'01/02/2024'"),
        (["2024-01-01"], {"date_format": "%H"}, "--date-format"),
        ([(1, 2)], {"date_bucket": "day"}, "No dates.*--date-format"),
        ([("2024-01-01", "2024-01-02")], {"date_bucket": "day"}, "--date-column"),
        ([(1, 2)], {"date_column": "day"}, "not one of the key's columns"),
        ([(1, 2), 1], {}, "must have 2 parts"),
        ([0.5], {}, "type float"),
        (["a\0b"], {}, "NUL"),
        ([1], {"key_format": "lower"}, "--key-format must be any of"),
    ],
)
def test_bad_keys(keys, given, message):
    with pytest.raises(InputError, match=message):
        keys_of(*keys, **given)


def test_a_join_needs_keys(tmp_path):
    (path := tmp_path / "a.csv").write_text("a,b\nc,d\n")
    for source, given in [(path, {}), (path, {"shape": "table"}), ([["a"]], {})]:
        with pytest.raises(InputError, match="no key to join on"):
            by_key(source, **given)


def test_a_dataset_is_unprintable_and_unpickles_without_polars():
    dataset = read({"secret": ["tea"]}, Reading(), keyed=True)
    assert repr(dataset) == "Dataset(...)"
    code = "import pickle, sys; pickle.load(sys.stdin.buffer); assert 'polars' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], input=pickle.dumps(dataset), check=True)


def test_the_two_shops_join_as_their_readme_says():
    folder = Path(__file__).parents[1] / "examples" / "two-shops"
    job, shops = tomllib.loads((folder / "job.toml").read_text()), []
    for party in job["party"]:
        labels = read_labels(folder / party["labels"])
        baskets = by_key(folder / party["data"], **job | party)
        shops.append({key: set(map(labels.get, items)) for key, items in baskets.items()})
    joined = [shops[0][key] | shops[1][key] for key in shops[0].keys() & shops[1].keys()]
    counts = [
        sum(items <= row for row in joined)
        for items in (set(), {"nappies"}, {"nappies", "baby socks"})
    ]
    assert counts == [98, 38, 33]
