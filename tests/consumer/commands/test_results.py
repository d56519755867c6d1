"""Each kind of result as a table."""

import pytest

from consumer.wording import pattern_text
from tests.support.commands import panemine

SHOP = "order,item,price\n" + "".join(
    f"{order},{item},{price}\n"
    for order, basket in enumerate(["tj", "tj", "tj", "w"])
    for item, price in zip(basket, (2, -0.5), strict=False)
)
REQUESTS = "pay,status=503\n" * 31 + "pay\n" * 69 + "cart,status=503\n" * 9 + "cart\n" * 991


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shop.csv").write_text(SHOP)
    (tmp_path / "names.csv").write_text('item,name\nt,Tea\nj,"Jam, red"\n')
    columns = ("--basket-column", "order", "--item-column", "item", "--amount-column", "price")

    def table(options):
        outcome = panemine("mine", "shop.csv", *columns, "--catalog", "names.csv", *options.split())
        assert outcome.status == 0, outcome
        return outcome.out.splitlines()

    return table


@pytest.mark.parametrize(
    ("options", "found", "header", "row"),
    [
        ("partners --top-k 1", "1 partner", "item => partner", '"Jam, red" [j] => Tea [t]'),
        ("complete --basket j --top-k 1", "1 suggestion", "item", "Tea [t]"),
        ("rules --min-count 3 --consequents t", "1 rule", "rule", '"Jam, red" [j] => Tea [t]'),
        ("utility --min-count 3 --min-length 2", "1 utility pattern", "items", "Tea [t]"),
    ],
)
def test_a_kind_has_its_own_words_and_the_catalogs_names(table, options, found, header, row):
    lines = table(f"--kind {options}")
    assert lines[0].startswith(f"{found} in 4 baskets")
    assert lines[1].endswith(f"  {header}")
    assert lines[2].endswith(row)


def test_the_heading_says_what_was_mined(table):
    *_, heading, _, row, example = table(
        "--kind closed --top-k 1 --panes 4 --pane-baskets 1 --last-panes 1 --examples 1"
    )
    assert heading.startswith("1 closed pattern in 1 of 4 baskets (panes 3-3, ")
    assert (row.split(), example.split()) == (["1", "100.00%", "w"], ["example:", "w"])


def test_a_note_follows_the_rows(table):
    assert table("--kind closed --top-k 1 --include tt")[-1].startswith("note: ")


def test_a_cause_reads_as_a_sentence(tmp_path):
    (tmp_path / "requests.csv").write_text(REQUESTS)
    outcome = panemine(
        "mine", tmp_path / "requests.csv", "--kind", "causes", "--target-where", "status >= 500"
    )
    heading, _, row = outcome.out.splitlines()
    assert heading.startswith("1 cause in 1,100 baskets (40 against 1,060, ")
    assert row.endswith("pay: 31% of these fail, against 0.9% expected")


def test_a_change_that_leaves_nothing_as_it_was_reads_as_a_sentence(tmp_path):
    (tmp_path / "rollout.dat").write_text("v=1\n" * 300 + "v=2\n" * 100 + "v=3\n" * 200)
    window = ("--panes", 2, "--pane-baskets", 300)
    outcome = panemine(
        "mine", tmp_path / "rollout.dat", *window, "--kind", "causes", "--recent-panes", 1
    )
    assert outcome.out.rstrip().endswith("v=1: falling, 0 recent baskets against 300 earlier")


@pytest.mark.parametrize("member", ["tea", ["tea"], {"items": ["tea"]}])
def test_what_entered_or_left_reads_as_its_items(member):
    assert pattern_text(member) == "tea"
