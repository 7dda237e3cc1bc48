import pytest

import veilmine


@pytest.mark.parametrize("catalogue", ["cp1251", "utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("given", ["cp1251", "windows-1251"])
def test_a_catalogue_may_be_in_unicode_or_in_the_encoding_of_the_data(tmp_path, catalogue, given):
    data, names = tmp_path / "baskets.csv", tmp_path / "names.txt"
    data.write_text("ёж,tea\ntea,ёж,щи\n" * 5, "cp1251")
    names.write_text("ёж\ntea\n", catalogue)
    result = veilmine.mine(data, catalogue=names, encoding=given, shape="baskets", min_count=5)
    assert {it.items for it in result.itemsets} == {("tea",), ("ёж",), ("tea", "ёж")}
