import gzip

import pytest

from consumer.errors import Failure
from consumer.files import source

BASKETS = [{"007", "7", "café"}, {"7"}, {"7", "café"}]
DAT = "007 7 café\n7\ncafé 7\n"
CSV = DAT.replace(" ", ",")
JSONL = '["007", 7, "café"]\n{"items": ["7"]}\n["café", 7]\n'
LINES = "order,sku\n1,007\n1,7\n1,café\n01,7\n3,café\n3,7\n"
COLUMNS = {"basket_column": "order", "item_column": ["sku"]}


@pytest.mark.parametrize(
    "saved",
    [
        lambda clean: clean,
        lambda clean: "\ufeff" + clean,
        lambda clean: clean.replace("\n", "\r\n"),
        lambda clean: clean.replace("\n", "\r"),
        lambda clean: "\n" + clean.replace("\n", " \n\n"),
        lambda clean: clean.rstrip(),
        lambda clean: gzip.compress(clean.encode()),
    ],
    ids=["clean", "bom", "crlf", "cr", "blanks", "unended", "gzip"],
)
@pytest.mark.parametrize(
    ("name", "clean", "options"),
    [("a.dat", DAT, {}), ("a.csv", CSV, {}), ("a.jsonl", JSONL, {}), ("a.csv", LINES, COLUMNS)],
    ids=["dat", "csv", "jsonl", "lines"],
)
@pytest.mark.parametrize("block_bytes", [3, source.BLOCK_BYTES])
def test_every_format_however_it_is_saved(
    read, monkeypatch, name, clean, options, saved, block_bytes
):
    monkeypatch.setattr(source, "BLOCK_BYTES", block_bytes)
    assert read(name, saved(clean), **options) == BASKETS


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        (
            "a.txt",
            "# shop, May\n@CONVERTED_FROM_TEXT\n@ITEM=1=café\n007 7 1\n% note\n7\n1\t7\n",
            {},
        ),
        ("export", JSONL, {}),
        ("A.CSV.GZ", gzip.compress(CSV.encode(), mtime=0), {}),
        ("a.txt", CSV, {"format": "csv"}),
        ("a.csv", CSV.encode("cp1252"), {"encoding": "cp1252"}),
        ("a.csv", CSV.replace(",", "\t").encode("utf-16"), {"encoding": "utf-16"}),
        ("a.csv", CSV.replace(",", ";"), {}),
        ("a.csv", "sep=|\n" + CSV.replace(",", "|"), {}),
        ("a.csv", "007,7,café\n7,,\n,,\ncafé,,7\n", {}),
        ("a.csv", '"007" , "7",  café \n"7"\n"café","7" \n', {}),
        ("a.csv", "first,second,third\n" + CSV, {"header": True}),
        ("a.csv", "Sales; May, 2024\n\n" + LINES.replace("order,sku", " Order ,SKU"), COLUMNS),
        ("a.csv", LINES.replace(",", ";1,5;").replace("order;1,5", "order;price"), COLUMNS),
        ("a.txt", LINES.replace(",", "\t"), COLUMNS),
        ("a.csv", "order,sku\n1,007\n01,7\n3,café\n1,7\n3,7\n1,café\n", COLUMNS),
        ("a.csv", LINES.replace("3,7\n", "\ufefforder,sku\n3,7\nTotal,\n"), COLUMNS),
        ("a.csv", LINES.replace("sku\n1,007", 'sku,note\n1,007,"two\nlines"'), COLUMNS),
        (
            "a.jsonl",
            "".join(
                '{{"order": "{}", "sku": "{}"}}\n'.format(*r.split(",")) for r in LINES.split()[1:]
            ),
            COLUMNS,
        ),
    ],
)
def test_other_forms_give_the_same_baskets(read, name, content, options):
    assert read(name, content, **options) == BASKETS


def test_several_item_columns_and_rows_on_several_lines(read):
    rows = 'order,sku,note\n1,a,"two\nlines"\n1,,b\n'
    both = {"basket_column": "order", "item_column": ["sku", "note"]}
    assert read("a.csv", rows, **both) == [{"a", "b", "two\nlines"}]
    with pytest.raises(Failure, match="line 5: the row has an item"):
        read("a.csv", rows + ",c\n", **both)


def test_json_lines_use_the_input_settings(read):
    lines = '{"kind": "sale", "lines": [{"sku": 7}]}\n{"kind": "refund", "lines": [{"sku": 8}]}\n'
    assert read("a.jsonl", lines, {"items": "$.lines[*].sku", "where": {"kind": "sale"}}) == [{"7"}]


def test_a_basket_has_its_last_rows_time_and_comes_in_that_order(batches):
    rows = "order,sku,day,hour\n1,a,02.01.1970,3\n2,b,02.01.1970,1\n1,c,01.01.1970,0\n"
    [batch] = batches(
        "a.csv", rows, **COLUMNS, time_column=["day", "hour"], time_format="%d.%m.%Y %H"
    )
    assert batch.basket_ids.tolist() == [b"2", b"1"]
    assert batch.times.tolist() == [25 * 3_600_000, 27 * 3_600_000]


def test_a_basket_is_too_large_by_its_distinct_items(read):
    def rows(items):
        return "order,sku\n" + "".join(f"{n // 9000 % 2},{item}\n" for n, item in enumerate(items))

    assert read("a.csv", rows(["a"] * 36_000), **COLUMNS) == [{"a"}, {"a"}]
    with pytest.raises(Failure, match=r"line 2: .*10,000"):
        read("a.csv", rows(range(20_000)), **COLUMNS)


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        (
            "a.csv",
            ("a\n" * 40_000 + CSV).encode("cp1252"),
            {},
            "line 40001: not utf-8 text: state the file's encoding with --encoding",
        ),
        ("a.dat", DAT.encode("utf-16"), {}, "line 1: not utf-8 text"),
        ("a.dat", "a b\n".encode("utf-16-le"), {}, "line 1: a NUL character"),
        ("a.dat", DAT, {"encoding": "utf-16"}, "line 1: not utf-16 text"),
        ("a.dat", gzip.compress(DAT.encode(), mtime=0)[:-9], {}, "ended before the end-of-stream"),
        ("a.txt", "a\n" + CSV, {}, "line 2: it has a comma or a semicolon. Pass --format csv"),
        ("a.txt", "1 2 -1 3 -1 -2\n", {}, "line 1: this is one of SPMF's sequence or utility"),
        ("a.txt", "1 2:10:3 7\n", {}, "line 1: this is one of SPMF's sequence or utility"),
        (
            "a.csv",
            "a;b\nham, sliced;b\n",
            {},
            "line 2: the file has both semicolons and commas: "
            "say which separate items with --delimiter",
        ),
        ("a.csv", '"a,b"\n"a,c"\n', {}, "line 1: every row is a single cell"),
        (
            "a.csv",
            LINES,
            {},
            "line 1: 'order, sku' looks like a header. "
            "For an item a row, name the columns with --basket-column",
        ),
        ("a.csv", 'a,b\n"a,b\na\n', {}, "line 2: a quote is not closed"),
        ("a.csv", LINES + '4,"tea\n5,jam\n', COLUMNS, "line 8: a quote is not closed"),
        (
            "a.csv",
            LINES + "4,ham, sliced\n",
            COLUMNS,
            "line 8: 3 cells under a header of 2: put quotes",
        ),
        (
            "a.csv",
            LINES + ",tea\n",
            COLUMNS,
            "line 8: the row has an item, but nothing under 'order'",
        ),
        (
            "a.csv",
            "id,sku\n1,a\n",
            COLUMNS,
            "no header with the columns 'sku', 'order': line 1 is 'id,sku'",
        ),
        ("a.csv", "order,sku,SKU\n", COLUMNS, "line 1: two columns are called 'sku'"),
        ("a.csv", LINES, {"item_column": ["sku"]}, "needs both --basket-column and --item-column"),
        (
            "a.csv",
            "order,sku,at\n1,a,01/02/2024\n",
            COLUMNS | {"time_column": ["at"]},
            "line 2: the time '01/02/2024' is not ISO 8601: state its form with --time-format",
        ),
        (
            "a.csv",
            "order,sku,at\n1,a,1700000000\n",
            COLUMNS | {"time_column": ["at"]},
            "line 2: the time 1700000000 is a number: say with --time-unit",
        ),
        ("a.csv", "a\n\n" + "b" * 1025, {}, "line 3: "),
        ("a.jsonl", JSONL + "\n[1,\n", {}, "line 5: not JSON"),
        (
            "a.jsonl",
            '{"skus": [1]}',
            {},
            'line 1: not a list, and has none under "items": give their path with --item-column',
        ),
        ("a.jsonl", '{"skus": [1]}', {"item_column": ["sku"]}, "the fields found are: $.skus[*]"),
        ("a.json", "[\n  [1, 2],\n  [3", {}, "line 2: the JSON that follows is not closed"),
        ("a.json", "[\n  [1, 2],\n  7\n]", {}, "line 3: expected a list or an object, not '7"),
        ("a.json", "[\n  [1, 2],\n  [1.5]\n]", {}, "line 3: "),
        (
            "a.csv",
            "Exported,today\n" + LINES.replace("\n", ",x\n", 1),
            {},
            "line 2: 'order, sku, x'",
        ),
        ("a.csv", "order,sku\n1,\n2,\n", COLUMNS, "has nothing under 'sku'"),
        ("a.jsonl", JSONL, {"item_column": ["$..a"]}, "is not supported"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_doubt_names_the_line_the_cause_and_the_way_out(read, name, content, options, message):
    with pytest.raises(Failure) as raised:
        read(name, content, **options)
    assert message in str(raised.value)


def test_the_named_options_do_settle_the_doubts(read):
    assert read("a.csv", "a;b\nham, sliced\n", delimiter=";") == [{"a", "b"}, {"ham, sliced"}]
    assert read("a.csv", "x,y\na,b\na\n", header=False) == [{"x", "y"}, {"a", "b"}, {"a"}]
    assert read("a.txt", "1,5 2\n", format="dat") == [{"1,5", "2"}]
    assert read("a.jsonl", "[1,\n" + JSONL, skip_unreadable=True) == BASKETS


def test_an_endless_line_is_refused(read, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 32_768)
    monkeypatch.setattr(source, "LONGEST_LINE", 50_000)
    with pytest.raises(Failure, match="line 2: longer than 50,000 characters"):
        read("a.dat", "a\n" + "b " * 100_000)
