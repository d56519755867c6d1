"""Parquet, Excel and JSON arrays; any CSV that Python writes; many files; files beyond memory."""

import csv
import gzip
import io
import json
import random
import sys
from collections import defaultdict
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import openpyxl
import polars as pl
import pytest

from consumer.errors import Failure
from consumer.files import joining, source
from consumer.files.baskets import BasketFiles
from consumer.files.options import ReadOptions
from consumer.files.paths import expanded
from consumer.files.weights import read_weights
from consumer.settings import InputSettings, WeightsSettings
from miner import unpack

COLUMNS = {"basket_column": "order", "item_column": ["sku"]}
BASKETS = [{"nut", "4006381333931"}, {"nut"}]
ROWS = [["order", "sku"], [1, "nut"], [2, " nut"], [1, 4006381333931]]


def parquet(columns):
    pl.DataFrame(columns, strict=False).write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


LINES = parquet({"order": [1, 2, 1], "sku": ["nut", "nut ", "4006381333931"]})
LISTS = [["nut", "4006381333931"], ["nut"]]
FORMS = {
    "rows.parquet": (LINES, COLUMNS),
    "unnamed": (LINES, COLUMNS),
    "a.parquet.gz": (gzip.compress(LINES), COLUMNS),
    "lists.parquet": (parquet({"n": [1, 2, 3], "skus": [*LISTS, None]}), {}),
    "flags.parquet": (parquet({"nut": [True, True], "4006381333931": [True, None]}), {}),
    "structs.parquet": (
        parquet({"cart": [{"lines": [{"sku": sku} for sku in skus]} for skus in LISTS]}),
        {"item_column": ["cart.lines.sku"]},
    ),
    "tags.parquet": (
        parquet({"skus": [*LISTS, ["x"]], "tags": [["a", "b"], ["b"], []]}),
        {"item_column": ["skus"], "input_where": "tags = 'b'"},
    ),
    "rows.xlsx": (workbook(May=[["Sales"], [], *ROWS]), COLUMNS),
    "found.xlsx": (workbook(Stock=[["sku", "left"]], May=ROWS, Blank=[]), COLUMNS),
    "named.xlsx": (workbook(May=ROWS[:2], June=ROWS), COLUMNS | {"sheet": "june"}),
    "ragged.xlsx": (
        workbook(Notes=[["By hand"]], May=[["nut", 4006381333931], [], [None, "nut"]]),
        {},
    ),
    "compact.json": (json.dumps(LISTS), {}),
    "indented.json": (json.dumps(LISTS, indent=2), {}),
    "indented.jsonl": (json.dumps(LISTS, indent=2), {}),
    "objects": (json.dumps([{"items": skus} for skus in LISTS]), {}),
    "two.json": (json.dumps(LISTS[:1]) + "\n" + json.dumps(LISTS[1:]), {}),
    "jq.json": ("".join(json.dumps({"items": skus}, indent=1) for skus in LISTS), {}),
    "rows.json": (json.dumps([{"order": n, "sku": str(s).strip()} for n, s in ROWS[1:]]), COLUMNS),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_format_gives_the_same_baskets(read, name):
    content, options = FORMS[name]
    assert read(name, content, **options) == BASKETS


FAULTS = {
    "bare.parquet": (LINES, {}, "needs both --basket-column and --item-column"),
    "other.parquet": (LINES, COLUMNS | {"basket_column": "id"}, "it has 'order, sku'"),
    "cut.parquet": (LINES[:-20], COLUMNS, "as Parquet"),
    "text.parquet": ("order,sku\n", COLUMNS, "this is not Parquet"),
    "nan.parquet": (
        parquet({"order": [1.0, float("nan")], "sku": ["a", "b"]}),
        COLUMNS,
        "row 2: the row has",
    ),
    "two.xlsx": (workbook(May=ROWS, June=ROWS), COLUMNS, "['May', 'June']: name one with --sheet"),
    "none.xlsx": (workbook(May=ROWS), COLUMNS | {"sheet": "July"}, "no sheet 'July'"),
    "row.xlsx": (
        workbook(May=[[], [], *ROWS, [None, "pin"]]),
        COLUMNS,
        "row 7: the row has an item",
    ),
    "cut.xlsx": (workbook(May=ROWS)[:300], COLUMNS, "as a workbook"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_named(read, name):
    content, options, message = FAULTS[name]
    with pytest.raises(Failure) as raised:
        read(name, content, **options)
    assert message in str(raised.value)


def test_a_missing_extra_is_named(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastexcel", None)
    with pytest.raises(Failure, match=r"pip install 'panemine\[excel\]'"):
        read("a.xlsx", workbook(May=ROWS), **COLUMNS)


def test_typed_times_and_amounts(batches):
    noon = datetime(2024, 5, 1, 12, tzinfo=UTC)
    local = {"day": date(2024, 5, 1), "hour": time(14), "at": datetime(2024, 5, 1, 14)}
    row = {"order": 1, "sku": "a", "price": Decimal("1.250")} | local
    files = [
        ("a.parquet", parquet([row | {"utc": noon}]), [["utc"], ["at"], ["day", "hour"]]),
        ("a.xlsx", workbook(May=[list(row), list(row.values())]), [["at"], ["day", "hour"]]),
    ]
    for name, content, choices in files:
        for columns in choices:
            options = {"time_column": columns, "time_zone": "Europe/Paris"}
            [batch] = batches(name, content, **COLUMNS, **options, amount_column=["price"])
            assert batch.times.tolist() == [noon.timestamp() * 1000]
            assert Decimal(batch.baskets.item(0)[2:].decode()) == Decimal("1.25")


def test_weights_may_be_in_any_table(tmp_path):
    rows = [["item", "weight"], [7, 1.25], ["nut", 3]]
    for content in workbook(May=rows), parquet({"weight": [1.25, 3], "item": ["7", "nut"]}):
        (tmp_path / "prices").write_bytes(content)
        assert read_weights(WeightsSettings(file=tmp_path / "prices")) == {"7": 1.25, "nut": 3}


def awkward_baskets(chance):
    def item():
        return "<" + "".join(chance.choices('ab,;"\\\n\t ][{é', k=chance.randint(0, 4))) + ">"

    return [[item() for _ in range(chance.randint(1, 4))] for _ in range(25)]


@pytest.mark.parametrize("seed", range(12))
def test_whatever_python_writes_comes_back_with_its_line(batches, monkeypatch, seed):
    chance = random.Random(seed)
    baskets, delimiter = awkward_baskets(chance), chance.choice(",;\t")
    monkeypatch.setattr(source, "BLOCK_BYTES", chance.choice([11, 64, 100_000]))
    monkeypatch.setattr("consumer.files.tables.delimited.SAMPLE_ROWS", 6)
    quoting = chance.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])

    def written(groups):
        text, lines = io.StringIO(), []
        for rows in groups:
            lines.append(text.getvalue().count("\n") + 1)
            csv.writer(text, delimiter=delimiter, quoting=quoting).writerows(rows)
        return text.getvalue(), lines

    by_row, row_lines = written([basket] for basket in baskets)
    by_item, item_lines = written(
        [[["order", "sku"]], *([[n, s] for s in b] for n, b in enumerate(baskets))]
    )
    array = "[\n" + ",\n".join(map(json.dumps, baskets)) + "]"
    as_it_is = {"delimiter": delimiter, "layout": "items"}
    for found, lines in [
        (batches("a.csv", by_row, **as_it_is, header=False), row_lines),
        (batches("a.csv", by_item, **as_it_is, **COLUMNS), item_lines[1:]),
        (batches("a.json", array), list(range(2, 27))),
    ]:
        assert [set(unpack(b)) for batch in found for b in batch.baskets.tolist()] == list(
            map(set, baskets)
        )
        assert [line for batch in found for line in batch.offsets] == lines


def test_a_quote_in_a_bare_cell_is_a_character(read):
    rows = 'order,sku\n1,7" single\n1, "a,""b""" \n2,12" mix\n'
    assert read("a.csv", rows, **COLUMNS) == [{'7" single', 'a,"b"'}, {'12" mix'}]


@pytest.mark.parametrize("with_times", [False, True])
def test_more_rows_than_memory_holds_are_joined_on_disk(batches, monkeypatch, with_times):
    chance = random.Random(5)
    rows = [
        (chance.randrange(2), chance.randrange(700), chance.randrange(50), chance.randrange(99))
        for _ in range(4000)
    ]
    items, last = defaultdict(set), defaultdict(int)
    for store, order, sku, at in rows:
        items[store, order].add(str(sku))
        last[store, order] = max(last[store, order], at * with_times)
    monkeypatch.setattr(source, "BLOCK_BYTES", 8000)
    monkeypatch.setattr(joining, "HELD_BYTES", 40_000)
    text = "store,order,sku,at\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)
    times = {"time_column": ["at"], "time_unit": "s"} if with_times else {}
    found = batches("a.csv", text, **COLUMNS, key_column="store", **times)
    assert max(map(len, found)) < len(items) / 2
    assert [set(unpack(b)) for batch in found for b in batch.baskets.tolist()] == [
        items[basket] for basket in sorted(items, key=last.get)
    ]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, content in {
        "days/day-10.csv": "order,sku\n3,pin\n",
        "days/day-2.csv": "Tuesday\nSKU;Order\nbolt;2\nnut;1\n",
        "days/day-1.csv": "order,sku\n1,pin\n",
        "days/late/empty.csv": "",
        "days/README.md": "Exports",
        "days/_SUCCESS": "",
        "days/.old/day-0.csv": "",
    }.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)


def read_all(*names):
    told = []
    paths = expanded(map(Path, names), told.append)
    with BasketFiles(paths, ReadOptions(**COLUMNS), InputSettings()) as files:
        [batch] = files.whole_baskets()
    found = list(zip(batch.offsets, map(unpack, batch.baskets.tolist()), strict=True))
    return found, told + files.omissions.sentences()


@pytest.mark.usefixtures("folder")
def test_a_folder_a_glob_and_a_list_of_files():
    expected = [(2, ["pin", "nut"]), (5, ["bolt"]), (8, ["pin"])]
    assert read_all("days") == (
        expected,
        [
            "Left out 1 file of no known format, such as days/README.md.",
            "days/late/empty.csv is empty.",
            "Joined 1 basket from rows in several files, by id.",
        ],
    )
    assert read_all("**/day-*.csv")[0] == expected
    assert read_all("days/day-1.csv", "days/day-2.csv", "days/day-1*")[0] == expected


@pytest.mark.usefixtures("folder")
def test_faults_among_many_files():
    with pytest.raises(Failure, match=r"no file matches days/\*\.tsv"):
        read_all("days/*.tsv")
    Path("days/day-11.csv").write_text(
        "order,sku\n" + "".join(f"9,{n}\n8,a\n" for n in range(10_001))
    )
    with pytest.raises(Failure, match=r"day-11\.csv, line 2: a basket has 10,001 items"):
        read_all("days")
    Path("days/all.parquet").write_bytes(LINES)
    with pytest.raises(Failure, match=r"\.csv and \.parquet files"):
        read_all("days")


EVENTS = '[{"code": 503, "pod": "a"}, {"code": 200, "pod": "b"}]\n'


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_a_line_that_is_a_batch_of_records(read, name):
    expected = [{"code=503", "pod=a"}, {"code=200", "pod=b"}]
    assert read(name, EVENTS, {"records": "$[*]", "fields": ["code", "pod"]}) == expected
    with pytest.raises(Failure, match=r'set input.records = "\$\[\*\]"'):
        read(name, EVENTS, {"fields": ["$[*].code", "$[*].pod"]})


def test_json_takes_the_options_of_tables(read, batches):
    assert read("a.json", EVENTS, layout="attributes", input_where="code > 500") == [
        {"code=503", "pod=a"}
    ]
    rows = '{"order": 1, "sku": "a", "n": 2}\n{"order": 1, "sku": "b", "n": 0.5}\n'
    [batch] = batches("a.jsonl", rows, **COLUMNS, amount_column=["n"])
    assert batch.baskets.tolist() == [b"a\x1f2\tb\x1f0.5\t"]
    assert read("a.jsonl", rows, layout="attributes", basket_column="order") == [
        {"sku=a", "n=2", "sku=b", "n=0.5"}
    ]


def test_every_field_and_json_in_a_string(read):
    event = '{"ok": true, "req": {"verb": "PUT"}, "k8s.node": "n1"}'
    assert read("a.jsonl", event, {"fields": ["*"]}) == [{"ok=true", "req.verb=PUT", "k8s.node=n1"}]
    change = json.dumps({"after": {"skus": json.dumps(["nut", "pin"])}})
    assert read("a.jsonl", change, {"items": "$.after.skus[*]"}) == [{"nut", "pin"}]


def test_a_line_item_replaces_the_one_with_its_id(read):
    changes = [
        (1, 1, "a", "c"),
        (2, 1, "b", "c"),
        (3, 2, "c", "c"),
        (1, 1, "d", "u"),
        (3, 2, "c", "d"),
    ]
    lines = [json.dumps(dict(zip(["n", "order", "sku", "op"], c, strict=True))) for c in changes]
    settings = {"id": "n", "delete_where": "op = 'd'"}
    assert read("a.jsonl", "\n".join(lines), settings, **COLUMNS) == [{"b", "d"}]


def test_a_partitions_folder_is_a_column(read, tmp_path):
    (tmp_path / "store=7").mkdir()
    assert read("store=7/a.parquet", LINES, **COLUMNS, input_where="store = 7") == BASKETS


@pytest.mark.parametrize("block_bytes", [5, 30])
def test_a_basket_that_spans_blocks_stays_one(read, monkeypatch, block_bytes):
    monkeypatch.setattr(source, "BLOCK_BYTES", block_bytes)
    monkeypatch.setattr("consumer.files.tables.delimited.SAMPLE_ROWS", 2)
    baskets = [set(map(str, range(size))) for size in (1, 12, 1, 1, 3)]
    rows = "".join(f"{n},{sku}\n" for n, basket in enumerate(baskets) for sku in basket)
    assert read("a.csv", "order,sku\n" + rows, **COLUMNS) == baskets
