import pytest

from consumer.errors import BadSettings
from consumer.files.catalog import read_catalog
from consumer.settings.catalog import CatalogSettings
from miner import BadQuery, Catalog, Query, WindowTree


def read(tmp_path, text, **settings):
    (tmp_path / "products.csv").write_bytes(text.encode())
    return read_catalog(CatalogSettings(file=tmp_path / "products.csv", **settings))


@pytest.mark.parametrize(
    "text",
    [
        'item,name,aisle\n007,"Pot, red",kitchen\n8,Thé,\n',
        "\ufeffProducts\r\n\r\nItem;Name;aisle;\r\n 007 ;Pot, red;kitchen;\r\n;;;\r\n8;Thé;;\r\n",
        "aisle\tname\titem\nkitchen\tPot, red\t007\n\tThé\t8\n\tPot, red\t007",
    ],
)
def test_a_catalog_is_read_as_it_was_saved(tmp_path, text):
    catalog = read(tmp_path, text)
    assert catalog["name"] == {"007": "Pot, red", "8": "Thé"}
    assert catalog["aisle"] == {"007": "kitchen"}


def test_columns_can_have_other_headers(tmp_path):
    catalog = read(tmp_path, "Title,SKU\nPot,7\n", item_column="sku", name_column="title")
    assert catalog["name"] == {"7": "Pot"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sku,title\n7,Pot\n", r"'sku', 'title'.*catalog\.item_column"),
        ("item,name\n7,Pot\n7,Lid\n", "line 3.*'Lid', but above 'Pot'"),
        ("item,name\n,Pot\n", "line 2.*no item"),
        ("item,name,name\n7,Pot,Lid\n", "two columns"),
        ("item,name\n", "no names"),
        ("", "empty"),
    ],
)
def test_a_fault_is_named(tmp_path, text, cause):
    with pytest.raises(BadSettings, match=cause):
        read(tmp_path, text)


def test_results_carry_names_and_by_adds_up_amounts():
    catalog = Catalog({"name": {7: "Pot", 8: None}, "aisle": {7: "kitchen", 8: "kitchen"}})
    window = WindowTree(panes=1)
    window.slide([{7: 10, 8: 2.5}, {8: 2.5}])

    def first(**fields):
        return window.mine(Query(**fields), catalog=catalog)[0]

    assert first(kind="utility", min_count=1).names == ("Pot", "8")
    assert first(kind="partners").partner_name == "Pot"
    assert first(kind="complete", basket=[8]).name == "Pot"
    row = first(kind="utility", min_count=1, by="aisle")
    assert (row.items, row.count, row.utility) == (("kitchen",), 2, 15)


def test_a_value_that_is_not_text_is_refused():
    with pytest.raises(BadQuery, match="the name of '7'"):
        Catalog({"name": {"7": float("nan")}})
