import csv
import json
import random
import subprocess
from collections import Counter, defaultdict
from datetime import datetime
from itertools import combinations

import pandas as pd
import polars as pl
import pytest

from consumer.commands import mine as mine_command
from consumer.commands import terminal
from consumer.messages import ResultMessage
from tests.support import oracle
from tests.support.commands import panemine
from tests.support.datasets import dataset
from tests.support.processes import PANEMINE

PAIRS = ("--kind", "frequent", "--min-count", 3, "--max-length", 2, "--json")
BEST = ("--kind", "closed", "--top-k", 5)


@pytest.fixture
def baskets():
    chance = random.Random(1)
    return [chance.sample("abcdef", chance.randint(1, 4)) for _ in range(47)]


@pytest.fixture
def data(tmp_path, baskets):
    path = tmp_path / "baskets.dat"
    path.write_text("".join(" ".join(basket) + "\n" for basket in baskets))
    return path


def counted_pairs(baskets):
    counts = Counter(
        pattern
        for basket in baskets
        for length in (1, 2)
        for pattern in combinations(sorted({item.strip() for item in basket} - {""}), length)
    )
    return {pattern: count for pattern, count in counts.items() if count >= 3}


@pytest.mark.parametrize(
    "query",
    [
        {"kind": "weighted", "top_k": 9, "min_length": 2},
        {"kind": "closed", "min_support": 0.1, "exclude": ["a", "b"]},
        {"kind": "maximal", "min_count": 4, "include": ["c"]},
        {"kind": "rules", "min_count": 3, "min_lift": 1.1},
    ],
    ids=lambda query: query["kind"],
)
def test_every_window_of_a_file_agrees_with_the_oracle(data, baskets, tmp_path, query):
    options = [
        f"--{name.replace('_', '-')}={value}"
        for name, values in query.items()
        for value in (values if isinstance(values, list) else [values])
    ]
    if query["kind"] == "weighted":
        (tmp_path / "prices.csv").write_text("a,2.5\nb,0.1\n")
        options += ["--weights", tmp_path / "prices.csv", "--default-weight", 1]
    outcome = panemine("mine", data, *options, "--panes", 3, "--pane-baskets", 10, "--json")
    panes = [baskets[start : start + 10] for start in range(0, 40, 10)]
    for last, result in zip(range(4), outcome.results(), strict=True):
        assert ResultMessage(**result).query == query
        expected = oracle.answer(panes[max(last - 2, 0) : last + 1], query, {"a": 2.5, "b": 0.1}, 1)
        oracle.assert_same(result["patterns"], expected)
    assert outcome.err == "Left out a last, unfilled pane of 7 baskets.\n"


def test_a_result_in_parts_prints_as_one(data, baskets, monkeypatch):
    table = panemine("mine", data, *PAIRS[:-1]).out.splitlines()
    monkeypatch.setattr(mine_command, "PART_BYTES", 700)
    assert len(table) == 2 + len(counted_pairs(baskets))
    assert panemine("mine", data, *PAIRS[:-1]).out.splitlines()[1:] == table[1:]


def test_standard_input(data, baskets):
    command = [PANEMINE, "mine", "-", *map(str, PAIRS)]
    done = subprocess.run(command, input=data.read_bytes(), capture_output=True, check=True)
    found = {tuple(p["items"]): p["count"] for p in json.loads(done.stdout)["patterns"]}
    assert found == counted_pairs(baskets)


def test_long_work_shows_progress(data, monkeypatch):
    monkeypatch.setattr(terminal, "QUIET_SECONDS", -1)
    assert f"reading {data}: line 47, 100%" in panemine("mine", data, *PAIRS).err


def test_an_empty_file_gives_an_empty_answer(tmp_path):
    (tmp_path / "empty.csv").touch()
    assert panemine("mine", tmp_path / "empty.csv", *PAIRS).counts() == {}


def test_time_panes_and_gaps(tmp_path):
    path = tmp_path / "clicks.csv"
    after_the_gap = "".join(f"{user},z,200\n" for user in range(20))  # a few wouldn't move time
    path.write_text(f"user,page,at\nu,a,0\nu,b,4\nv,a,5\nu,c,70\nu,a,72\n{after_the_gap}w,late,1\n")
    columns = ("--basket-column", "user", "--item-column", "page", "--time-column", "at")
    windows = ("--time-unit", "s", "--panes", 1, "--pane-seconds", 60, "--basket-gap-seconds", 10)
    outcome = panemine("mine", path, *columns, *windows, *BEST, "--json")
    found = {r["window"]["start"]: [p["items"] for p in r["patterns"]] for r in outcome.results()}
    assert found == {
        "1970-01-01T00:00:00Z": [["a"], ["a", "b"]],
        "1970-01-01T00:01:00Z": [["a", "c"]],
        "1970-01-01T00:02:00Z": [],
        "1970-01-01T00:03:00Z": [["z"]],
    }
    assert "Left out 1 late record: sort the file by time" in outcome.err


def test_item_names_stay_text(tmp_path):
    path = tmp_path / "names.jsonl"
    path.write_text(json.dumps(["[bold]x[/]", "\x1b[2Jwiped", "two\nlines", "a, b", "\u202eevil"]))
    *_, row = panemine("mine", path, *BEST).out.splitlines()
    assert row.endswith(r'\x1b[2Jwiped, [bold]x[/], "a, b", two\nlines, \u202eevil')


def test_skipped_lines_are_counted(tmp_path):
    path = tmp_path / "orders.jsonl"
    path.write_text('["a"]\n[]\noops\n')
    assert "line 3: not JSON" in panemine("mine", path, *BEST).refusal(1)
    outcome = panemine("mine", path, *BEST, "--skip-unreadable")
    assert outcome.err == "Skipped 2 lines: 1 empty, 1 unreadable.\n"


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--kind closed", 2, "needs --min-count, --min-support or --top-k"),
        ("--kind closed --topk 3", 2, "Unknown option: --topk. Did you mean --top-k?"),
        ("--kind closed --top-k 3 --jsn", 2, "Did you mean --json?"),
        ("--kind closed --min-support 10", 2, "use --min-count"),
        ("--kind weighted --top-k 3", 2, "needs --weights or --default-weight"),
        ("--kind weighted --top-k 3 --weights nowhere.csv", 2, "can't read nowhere.csv"),
        ("--kind weighted --top-k 3 --default-weight=-1", 2, "the default weight must be"),
        ("--kind closed --top-k 3 --default-weight 1", 2, "only to --kind weighted"),
        ("--kind closed --top-k 3 --panes 2", 2, "--pane-baskets or --pane-seconds"),
        ("--kind closed --top-k 3 --panes 2 --pane-seconds 5", 2, "pass --time-column"),
        ("--kind frequent --min-count 1 --max-patterns 3", 1, "--max-patterns"),
    ],
)
def test_a_mistake_gets_one_line(data, options, status, message):
    assert message in panemine("mine", data, *options.split()).refusal(status)


def test_groceries_as_published():
    path = dataset("raw/groceries.csv")
    baskets = [line.split(",") for line in path.read_text().splitlines()]
    assert panemine("mine", path, *PAIRS).counts() == counted_pairs(baskets)


@pytest.mark.parametrize(
    ("name", "basket", "item"),
    [
        ("BreadBasket_DMS.csv", "Transaction", "Item"),
        ("online-retail-2010-12-01.csv", "InvoiceNo", "StockCode"),
        ("online-retail-2010-12-02.csv", "InvoiceNo", "Description"),
    ],
)
def test_line_items_as_published(name, basket, item):
    path, baskets = dataset(f"raw/{name}"), defaultdict(list)
    for row in csv.DictReader(path.read_text().splitlines()):
        baskets[row[basket]].append(row[item])
    columns = ("--basket-column", basket.lower(), "--item-column", item.upper())
    assert panemine("mine", path, *columns, *PAIRS).counts() == counted_pairs(baskets.values())
    assert "looks like a header" in panemine("mine", path, *PAIRS).refusal(1)


def test_a_bakerys_days_as_published():
    path, days = dataset("raw/BreadBasket_DMS.csv"), defaultdict(lambda: defaultdict(list))
    for row in csv.DictReader(path.read_text().splitlines()):
        day = f"{datetime.strptime(row['Date'], '%d-%m-%Y'):%Y-%m-%d}"
        days[day][row["Transaction"]].append(row["Item"])
    outcome = panemine(
        *("mine", path, "--basket-column", "Transaction", "--item-column", "Item", *PAIRS),
        *("--time-column", "Date", "--time-column", "Time", "--time-format", "%d-%m-%Y %H:%M:%S"),
        *("--panes", 1, "--pane-seconds", 86_400),
    )
    found = {
        result["window"]["start"][:10]: {tuple(p["items"]): p["count"] for p in result["patterns"]}
        for result in outcome.results()
        if result["window"]["baskets"]
    }
    assert found == {day: counted_pairs(baskets.values()) for day, baskets in days.items()}


def test_the_raw_online_retail_rows_without_returns_equal_pandas(tmp_path):
    path = dataset("raw/online-retail-to-june.csv.gz")
    rows = pd.read_csv(path, dtype={"InvoiceNo": str, "StockCode": str}).query("Quantity > 0")
    rows["pence"] = rows["Quantity"] * (rows["UnitPrice"] * 1000).round().astype(int) / 10
    lines = rows.groupby(["InvoiceNo", "StockCode"], as_index=False)["pence"].sum()
    common = lines[lines.groupby("StockCode")["pence"].transform("size") >= 100]
    pairs = common.merge(common, on="InvoiceNo").query("StockCode_x < StockCode_y")
    revenue = (pairs["pence_x"] + pairs["pence_y"]) / 100
    expected = revenue.groupby([pairs["StockCode_x"], pairs["StockCode_y"]]).agg(["size", "sum"])
    expected = expected[expected["size"] >= 100]
    outcome = panemine(
        *("mine", path, "--basket-column", "InvoiceNo", "--item-column", "StockCode"),
        *("--input-where", "Quantity > 0", "--kind", "utility", "--min-count", 100),
        *("--amount-column", "Quantity", "--amount-column", "UnitPrice"),
        *("--min-length", 2, "--max-length", 2, "--output", tmp_path / "pairs.parquet"),
    )
    assert (outcome.status, outcome.out) == (0, "")
    found = {tuple(p["items"]): p for p in pl.read_parquet(tmp_path / "pairs.parquet").to_dicts()}
    assert len(found) == len(expected) > 100
    for pair, count, earned in expected.itertuples():
        assert (found[pair]["count"], found[pair]["utility"]) == (
            count,
            pytest.approx(earned, rel=1e-12),
        )
        assert found[pair]["support"] == count / lines["InvoiceNo"].nunique()


def test_a_catalog_names_and_groups_the_items(tmp_path):
    (tmp_path / "a.dat").write_text("1 2\n1\n")
    (tmp_path / "stock.csv").write_text("sku;title;aisle\n1;Tea;Drinks\n2;Cola;Drinks\n")
    command = ("mine", tmp_path / "a.dat", *BEST, "--json")
    catalog = ("--catalog", tmp_path / "stock.csv", "--catalog-item-column", "sku")
    [result] = panemine(*command, *catalog, "--catalog-name-column", "title").results()
    assert [pattern["names"] for pattern in result["patterns"]] == [["Tea"], ["Tea", "Cola"]]
    assert panemine(*command, *catalog, "--by", "aisle").counts() == {("Drinks",): 2}
    assert "--by needs --catalog" in panemine(*command, "--by", "aisle").refusal(2)


def test_every_window_goes_to_the_output(data, tmp_path):
    windows = (*PAIRS, "--panes", 2, "--pane-baskets", 20, "--output", tmp_path / "pairs.csv")
    printed = panemine("mine", data, *windows).results()
    assert [
        (int(row["last_pane"]), row["items"], int(row["count"]))
        for row in csv.DictReader((tmp_path / "pairs.csv").read_text().splitlines())
    ] == [
        (result["window"]["last_pane"], ", ".join(pattern["items"]), pattern["count"])
        for result in printed
        for pattern in result["patterns"]
    ]
    assert "would overwrite" in panemine("mine", tmp_path / "pairs.csv", *windows).refusal(2)


def test_panes_start_where_they_are_told_to(tmp_path):
    (tmp_path / "a.csv").write_text("at,skus\n2024-05-05 23:30,a\n2024-05-06 00:30,b\n")
    outcome = panemine(
        *("mine", tmp_path / "a.csv", "--time-column", "at", "--item-separator", "|", *BEST),
        *("--panes", 1, "--pane-seconds", 7 * 86_400, "--pane-origin", "2024-01-01", "--json"),
        *("--time-zone", "Europe/Paris"),
    )
    starts = [result["window"]["start"] for result in outcome.results()]
    assert starts == ["2024-04-28T22:00:00Z", "2024-05-05T22:00:00Z"]


@pytest.mark.parametrize(
    "query",
    [
        "--kind rules --min-count 3",
        "--kind closed --top-k 3 --examples 2",
        "--kind contrast --target a --min-count 2",
        "--kind causes --target a",
        "--kind partners --per-item 1",
        "--kind complete --basket a",
    ],
)
def test_every_kind_can_be_written_as_a_table(tmp_path, query):
    (tmp_path / "a.dat").write_text("a b\n" * 30 + "b c\n" * 15 + "c d\n" * 90 + "a d\n" * 2)
    (tmp_path / "stock.csv").write_text("item,name\nb,=Bread\n")
    command = ("mine", tmp_path / "a.dat", *query.split(), "--catalog", tmp_path / "stock.csv")
    [result] = panemine(*command, "--json", "--output", tmp_path / "a.parquet").results()
    assert pl.read_parquet(tmp_path / "a.parquet").to_dicts() == result["patterns"] != []
    told = panemine(*command, "--output", tmp_path / "a.csv").err
    assert told.startswith(f"Wrote {result['total']} row")
    header, *rows = csv.reader((tmp_path / "a.csv").read_text().splitlines())
    assert (header, len(rows)) == (list(result["patterns"][0]), result["total"])
    assert not any(cell.startswith("=") for row in rows for cell in row)


def test_an_order_in_a_file_counts_as_it_last_was(tmp_path):
    (tmp_path / "a.toml").write_text('[input]\nid = "n"\ndelete_where = "gone = true"\n')
    orders = [{"n": 1, "items": ["a"]}, {"n": 2, "items": ["b"]}, {"n": 1, "items": ["c"]}]
    (tmp_path / "a.json").write_text(json.dumps([*orders, {"n": 2, "gone": True}]))
    outcome = panemine("mine", tmp_path / "a.json", "-c", tmp_path / "a.toml", *BEST, "--json")
    assert outcome.counts() == {("c",): 1}


def test_ids_hide_neither_a_wrong_path_nor_what_a_filter_left_out(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"n": 1, "skus": ["a"]}\n{"n": 2, "skus": ["b"]}\n')
    (tmp_path / "a.toml").write_text('[input]\nid = "n"\n')
    command = ("mine", tmp_path / "a.jsonl", "-c", tmp_path / "a.toml", *BEST)
    wrong_path = panemine(*command, "--item-column", "$.lines[*].sku")
    assert "the fields found are: $.n, $.skus" in wrong_path.refusal(1)
    filtered = panemine(*command, "--item-column", "skus", "--input-where", "n = 1")
    assert "Skipped 1 line: 1 filtered" in filtered.err


def test_the_output_never_goes_over_the_settings_catalog(data, tmp_path):
    (tmp_path / "names.csv").write_text("item,name\na,Tea\n")
    (tmp_path / "a.toml").write_text('[catalog]\nfile = "names.csv"\n')
    options = ("-c", tmp_path / "a.toml", "--output", tmp_path / "names.csv")
    assert "would overwrite" in panemine("mine", data, *BEST, *options).refusal(2)
