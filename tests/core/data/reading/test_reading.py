import random
import subprocess
import sys
import tracemalloc
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from support.reading import NAMES, saved, sets

from veilmine.core.data import baskets as baskets_module
from veilmine.core.data.options import Reading
from veilmine.core.data.reading import records
from veilmine.core.data.reading.catalogue import read_catalogue
from veilmine.core.data.reading.reader import read, read_together
from veilmine.core.data.reading.writer import write
from veilmine.core.errors import InputError
from veilmine.core.options import parse

LONG = {"key": "id", "item": "item"}


@pytest.fixture
def reading(tmp_path):
    def of(content, name="data.csv", **given):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return sets(read(tmp_path / name, parse(Reading, given)).baskets)

    return of


@pytest.mark.parametrize("seed", range(20))
def test_baskets_written_by_the_csv_module(reading, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(records, "BATCH", rng.choice([150, 1 << 20]))
    rows = [rng.choices(NAMES, k=rng.randint(1, 6)) for _ in range(40)]
    separator = rng.choice(",;\t|")
    assert reading(saved(rows, rng, separator), separator=separator) == list(map(set, rows))


@pytest.mark.parametrize("seed", range(20))
def test_long_tables_written_by_the_csv_module(reading, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(records, "BATCH", rng.choice([150, 1 << 20]))
    keys = ["1", "11", "01", " 1", "1,1", ""]
    rows = [[*rng.choices(keys, k=2), *rng.choices([*NAMES, "", "?"], k=2)] for _ in range(60)]
    expected = {}
    for shop, till, _, item in rows:
        if shop and till:
            expected.setdefault((shop.strip(), till.strip()), set()).update({item} - {"", "?"})
    content = saved([["shop", "till", "note", "item"], *rows], rng, rng.choice(",;\t|"))
    assert reading(content, key="shop,till", item="item", missing="?") == list(expected.values())


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.csv", "A,B,D\nA,C,D\nA,D,E\nB,E,F\nB,C,D,E,F", ["ABD", "ACD", "ADE", "BEF", "BCDEF"]),
        ("a.csv", "A,B\nC,D\nE,F\n", ["AB", "CD", "EF"]),
        ("a.csv", '\n A , "B" ,A,\r\n\r\n,,\r"",""\nC\n""\n', ["AB", "C", ""]),
        ("a.csv", "sep=;\nA;B\n", ["AB"]),
        ("a.csv", "red tea\n\n" + "A,B\n" * 4 + "red tea", [["red tea"], *["AB"] * 4, ["red tea"]]),
        ("a.csv", "tea\n\n" + "A,B\nB\n" * 2, [["tea"], *["AB", "B"] * 2]),
        ("a.csv", "# Exported today\nA|B\n", ["AB"]),
        ("a.csv", "tea;milk 1,5%\ntea;jam\n", [["tea", "milk 1,5%"], ["tea", "jam"]]),
        ("a.csv", "whole milk\nbread\n", [["whole milk"], ["bread"]]),
        ("a.csv", '12" pizza,tea\n9" pie\n', [['12" pizza', "tea"], ['9" pie']]),
        ("a.csv", "item1,item2\nitem3,item4\n", [["item1", "item2"], ["item3", "item4"]]),
        ("a.csv", "e\u0301,\xa0é\n", ["é"]),
        ("a.csv", "1 2\n3\n", ["12", "3"]),
        ("a.txt", 'A  B\n"C D" E\n', ["AB", ["C D", "E"]]),
        ("a.txt", "#tag A\nB\n", [["#tag", "A"], "B"]),
        ("a.txt", "@ITEM=1=red tea\n@ITEM=2=B\n1 2\n# a, b\n3\n", [["red tea", "B"], "3"]),
        ("a.txt", "@ITEM=1=A\n@ITEM=2=A\n1 2\n", [["A (1)", "A (2)"]]),
        ("a.csv", "Order ID,Product\n1,A\n2,B\n1,C\n", ["AC", "B"]),
        ("a.csv", ",A,B\n0,True,False\n1,0,0\n2,1,1\n", ["A", "", "AB"]),
        ("a.dat", "@CONVERTED_FROM_TEXT\n%note\n1 2\t3 \n \n007 7\n", ["123", ["007", "7"]]),
    ],
)
def test_the_layout_is_inferred(reading, name, content, expected):
    assert reading(content, name) == list(map(set, expected))


def test_a_separator_that_appears_late(reading):
    assert reading("whole milk\n" * 4000 + "a;b\n")[-2:] == [{"whole milk"}, {"a", "b"}]


@pytest.mark.parametrize(
    "content",
    [
        "id,item\n1,a\n2,b\n1,c\n",
        'Sales by id and item\n\n "ID" ; Item ;\n1;a;\n;;\n\n2; b\n1;c;;\n',
        "id,item\n1,a\nid,item\n2,b\n1,c\nTotal,\n",
        '"id","item"\n"1","a"\n\ufeff"id","item"\n"2","b"\n"1","c"\n',
        'id,item,note\n1,a,\n2,b,\n1,c,"see the\nTotal"\n',
        "id  item\n1   a\n 2  b\n1\tc\n",
        ",id,item\n0,1,a\n1,2,b\n2,,z\n3,1,c\n",
    ],
)
def test_long_tables_as_people_save_them(reading, content):
    assert reading(content, **LONG) == [{"a", "c"}, {"b"}]


def test_headers_and_their_absence(reading):
    assert reading("id,item\n", **LONG) == []
    assert reading("1,a\n1,b\n", key="c1", item="c2", no_header=True) == [{"a", "b"}]
    assert reading("Item 1,Item 2\na,b\nc\n", header=True) == [{"a", "b"}, {"c"}]
    assert reading("id,item\n1,a\n", shape="baskets") == [{"id", "item"}, {"1", "a"}]
    assert reading("a,?\n?\n", missing="?") == [{"a"}, set()]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["café", "€5", "½=#", "ÄÖÜ£"])
def test_usual_encodings_need_no_option(reading, encoding, name):
    assert reading(f"{name},tea\n".encode(encoding)) == [{name, "tea"}]


def test_other_scripts(reading):
    assert reading("tea,jam\n" * 9 + "跨存抗讣,tea\n")[-1] == {"跨存抗讣", "tea"}
    assert reading("чай,tea\n".encode("cp1251"), encoding="cp1251") == [{"чай", "tea"}]


@pytest.mark.parametrize(
    ("content", "given", "message"),
    [
        ("", {}, "is empty"),
        ("\ufeff \n\n", {}, "is empty"),
        (",,\n,\n", {}, "no baskets"),
        (random.Random(0).randbytes(3000), {}, "not text.*--encoding"),
        (b"caf\xe9", {"encoding": "utf-8"}, "not text in utf-8"),
        ('[["a", "b"]]', {}, "JSON"),
        ("a,b;c\n", {}, "commas or by semicolons.*--separator semicolon"),
        ('a,b\n"x\ny",c\n"c,d\ne\n', {}, "line 4: a quoted value"),
        ("id,item\n", {}, "a header.*'id', 'item'"),
        ("Bon;Artikel\n1;Tee\n1;Brot\n", {}, "--key 'Bon' --item 'Artikel'"),
        ("Report\n\nwhen,who,what\n2024-01-01,ann,tea\n", {}, "'when', 'who', 'what'"),
        ("who,what\n" + "ann,tea\nbob,jam\n" * 5, {}, "'who', 'what'"),
        ("Item 1,Item 2,Item 3\na,b\nc\n", {}, "--header"),
        ("1,a\n1,b\n2,a\n3,c\n", {}, "--key 'c1' --item 'c2' --no-header"),
        ("Sales report,,\n,,\n" + "a,b,c\nb,,\n" * 2, {}, "a title.*--shape baskets"),
        ("\nSales, May\nBy till\n" + "1 2\n3\n" * 2, {}, "a title"),
        ("a,b\n-,-\n" + "0,1\n1,1\n" * 2, {}, "line 2: .* units"),
        ("# Sales\n", {"no_header": True, "shape": "table"}, "no column left"),
        ("0,1,0\n1,1,0\n", {}, "--shape matrix --no-header"),
        ("a\nb," + "c" * 10_001, {}, "line 2: the item that starts 'ccc.*10,000"),
        ("a\n" + "b," * 9_000_000, {}, "line 2: a line may have at most"),
        ("id,item\n1.2E+16,a\n", LONG, "'id' holds '1.2E.16'.*as text"),
        ("id,item\n1,a\n", {"key": "id"}, "--key 'id' --item 'item'"),
        ("id;product\n1;a\n", LONG, "no column 'item'; its columns are 'id', 'product'"),
        ("id,item,item\n1,a,b\n", LONG, "2 columns are called 'item'"),
        ("id,item\n1,a\n", {"key": "id", "item": "ID"}, "same column"),
        ('\nid,item\n1,"a\nb"\n\n2,a,b\n', LONG, "line 6: expected 2 values, found 3"),
        ("id,item\n1,a\n2\n", LONG, "line 3: expected 2 values, found 1"),
        ("id,item\n,a\n,b\n", LONG, "blank key in every row"),
        ("a\n", {"encoding": "rot13"}, "--encoding"),
        ("a\n", {"separator": "ab"}, "--separator"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_bad_files(reading, content, given, message):
    with pytest.raises(InputError, match=f"(?s){message}"):
        reading(content, **given)


def test_bad_paths(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read(tmp_path / "absent.csv", Reading())
    with pytest.raises(InputError, match="holds no files"):
        read(tmp_path, Reading())


def test_collections():
    source = [[" a", "a", 1, "1"], (), {None, float("nan"), pd.NA, " "}, np.array([2.0, 1.0])]
    baskets = read(iter(source), Reading()).baskets
    assert sets(baskets) == [{"a", "1"}, set(), set(), {"1", "2"}]
    assert read(baskets, Reading()).baskets is baskets
    assert sets(read([], Reading()).baskets) == []
    assert sets(read([[]], Reading()).baskets) == [set()]


@pytest.mark.parametrize(
    "source",
    [["milk"], [1], [{"a": 1}], [[1, True]], [[["a"]]], [[0.5]], [["\ud800"]], {1: "ab"}, None],
    ids=ascii,
)
def test_bad_collections(source):
    with pytest.raises(InputError):
        read(source, Reading())


def test_catalogue(tmp_path):
    path = tmp_path / "catalogue.txt"
    path.write_text(' tea \r\n\r\n"a, b"\nc, d\ne\u0301\ntea\n12" pizza', "utf-16", newline="")
    assert read_catalogue(path) == ("tea", "a, b", "c, d", "é", '12" pizza')


def test_a_carriage_return_in_an_item_adds_no_basket(tmp_path):
    write(read([["a\rb", "c"]], Reading()).baskets, tmp_path / "a.csv")
    assert sets(read(tmp_path / "a.csv", Reading()).baskets) == [{"a\nb", "c"}]


def test_a_catalogue_from_a_spreadsheet(tmp_path):
    (path := tmp_path / "catalogue.csv").write_text('sep=,\ntea,,\n,,\n"a, b",,\n')
    assert read_catalogue(path) == ("tea", "a, b")


@pytest.mark.parametrize("seed", range(20))
def test_line_breaks_in_quotes_wherever_a_batch_is_cut(reading, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(records, "BATCH", rng.randint(15, 40))
    notes = ["", "x", "\n", "\n9,z,\n9,z,\n", '"\n"', "\nid,item,note\n", '",\n,"']
    rows = [[rng.randrange(30), rng.choice(NAMES), rng.choice(notes)] for _ in range(60)]
    expected = {}
    for key, item, _ in rows:
        expected.setdefault(key, set()).add(item)
    content = saved([["id", "item", "note"], *rows], rng, ",")
    assert reading(content, **LONG) == list(expected.values())


@pytest.mark.parametrize(
    "line", ['{"a": ' + "[" * 600 + "]" * 600 + "}", r'{"\ud800": 1}'], ids=["deep", "surrogate"]
)
def test_json_that_parses_but_holds_no_text(reading, line):
    with suppress(InputError):  # how deep Python can go depends on its version
        assert reading(line, "a.jsonl", shape="table") == [set()]


def test_json_lines_that_each_have_their_own_names_fill_no_grid(reading):
    content = "".join(f'{{"id": {at}, "item": "a", "note {at}": 1}}\n' for at in range(1500))
    reading('{"id": 1, "item": "a"}', "a.jsonl", **LONG)  # for its imports
    tracemalloc.start()
    try:
        assert reading(content, "a.jsonl", **LONG) == [{"a"}] * 1500
        assert tracemalloc.get_traced_memory()[1] < 100 * len(content)
    finally:
        tracemalloc.stop()


def test_many_files_share_one_index_of_names(monkeypatch):
    indexed, positions = [], baskets_module._positions
    monkeypatch.setattr(baskets_module, "_positions", lambda it: indexed.append(1) or positions(it))
    together = read_together([[["a", str(at)]] for at in range(5)], Reading())
    assert sets(together.baskets) == [{"a", str(at)} for at in range(5)] and len(indexed) == 1


@pytest.mark.parametrize(("name", "separator"), [("chess.dat", None), ("groceries.csv", ",")])
def test_public_basket_files(public, name, separator):
    lines = public(name).read_text().splitlines()
    expected = [set(map(str.strip, line.split(separator))) for line in lines]
    assert sets(read(public(name), Reading()).baskets) == expected


@pytest.mark.parametrize(
    ("name", "given", "sizes"),
    [
        ("retail.dat", {}, (88_162, 16_470)),
        (
            "BreadBasket_DMS.csv",
            {"key": "Transaction", "item": "Item", "missing": "NONE"},
            (9531, 94),
        ),
        (
            "Groceries_dataset.csv",
            {"key": "Member_number,Date", "item": "itemDescription"},
            (14_963, 167),
        ),
    ],
)
def test_public_sizes(public, name, given, sizes):
    baskets = read(public(name), parse(Reading, given)).baskets
    assert (len(baskets), len(baskets.names)) == sizes


def test_only_reading_and_writing_load_polars():
    code = (
        "import sys, veilmine.core.data.reading.catalogue; assert 'numpy' not in sys.modules;"
        "from veilmine.core.data import partition, synthetic; assert 'polars' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("separator", [" ", ","])
def test_numbers_stay_text_whichever_way_a_batch_is_read(tmp_path, monkeypatch, separator):
    monkeypatch.setattr(records, "BATCH", 40)
    rng = random.Random(0)
    short = ["0", "00", "7", "07", "17", "0000000", "9999999", "1234567", "123456"]
    names = [*short * 10, "12345678", "x7", ""]
    rows = [rng.choices(names, k=rng.randrange(6)) for _ in range(2000)]
    (path := tmp_path / "numbers.dat").write_text("\n".join(map(separator.join, rows)))
    baskets = read(path, Reading(shape="baskets", separator=separator)).baskets
    found = np.split(np.array(baskets.names)[baskets.items], baskets.offsets[1:-1])
    assert list(map(list, found)) == [sorted(set(row) - {""}) for row in rows if any(row)]
