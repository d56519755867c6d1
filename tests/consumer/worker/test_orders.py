"""A shop's orders through real Kafka, redelivered, edited and cancelled, against pandas."""

import json
import re
import shlex
from pathlib import Path
from random import Random

import pandas as pd
import pytest

from tests.consumer.commands.test_manual import play
from tests.support.commands import panemine, running_worker
from tests.support.datasets import dataset
from tests.support.processes import wait_for
from tests.support.tools import ROOT

INPUT = {
    "id": "$.order_id",
    "delete_where": "status = 'cancelled'",
    "time": "$.placed_at",
    "items": "$.lines[*].sku",
    "amount": ["$.lines[*].price", "$.lines[*].quantity"],
}
TOP = 50
WEEK = 7 * 86_400


def online_retail():
    path = dataset("raw/online-retail-to-june.csv.gz")
    return pd.read_csv(
        path, dtype={"InvoiceNo": str, "StockCode": str}, parse_dates=["InvoiceDate"]
    )


def generated_shop():
    """Rows like those: with returns, repeated lines and a few large invoices."""
    random, rows = Random(0), []
    for invoice in range(2000):
        date = pd.Timestamp("2010-12-01") + pd.Timedelta(hours=2 * invoice)
        sign = -1 if random.random() < 0.1 else 1
        for _ in range(random.choice([1, 3, 8, 8, 40])):
            code = int(300 * random.random() ** 2)
            price = random.choice([85, 165, 1295]) / 100
            rows.append((str(invoice), f"P{code}", sign * random.randint(1, 24), date, price))
    return pd.DataFrame(
        rows, columns=["InvoiceNo", "StockCode", "Quantity", "InvoiceDate", "UnitPrice"]
    )


def orders_of(rows):
    orders = {}
    for row in rows.itertuples():
        order = {
            "order_id": row.InvoiceNo,
            "status": "paid",
            "placed_at": row.InvoiceDate,
            "lines": [],
        }
        line = {"sku": row.StockCode, "price": row.UnitPrice, "quantity": row.Quantity}
        orders.setdefault(row.InvoiceNo, order)["lines"].append(line)
    return [order | {"placed_at": order["placed_at"].isoformat()} for order in orders.values()]


def as_streamed(orders):
    """3% come again, and 1% each are edited and cancelled: some at once, some weeks later."""
    random, timed = Random(1), []
    for place, order in enumerate(orders):
        timed.append((place, order))
        edited = [line | {"quantity": 2} for line in order["lines"][1:]] + orders[0]["lines"][:2]
        for chance, change in (
            (0.03, {}),
            (0.01, {"lines": edited}),
            (0.01, {"status": "cancelled"}),
        ):
            if random.random() < chance:
                timed.append((place + random.choice([0, 5, 1500]), order | change))
    return [order for _, order in sorted(timed, key=lambda each: each[0])]


def pairs_by_pandas(orders):
    """Each pair's count and revenue. Sums are in thousandths, to be exact."""
    lines = pd.DataFrame(
        (order["order_id"], line["sku"], round(line["price"] * 1000) * line["quantity"])
        for order in orders
        for line in order["lines"]
    ).set_axis(["order", "sku", "amount"], axis=1)
    lines = lines.groupby(["order", "sku"], as_index=False).sum()
    lines["sku"], skus = pd.factorize(lines["sku"], sort=True)
    lines["order"] = pd.factorize(lines["order"])[0]
    pairs = lines.merge(lines, on="order").query("sku_x < sku_y")
    pairs = pairs.assign(count=1, utility=pairs["amount_x"] + pairs["amount_y"])
    pairs = pairs.groupby(["sku_x", "sku_y"], as_index=False)[["count", "utility"]].sum()
    return pairs.assign(utility=pairs["utility"] / 1000), skus


@pytest.mark.parametrize(
    "rows", [generated_shop, pytest.param(online_retail, marks=pytest.mark.slow)]
)
def test_top_pairs_and_revenue_are_those_of_the_final_orders(deploy, rows):
    stream = as_streamed(orders_of(rows().sort_values("InvoiceDate", kind="stable")))
    final = {order["order_id"]: order for order in stream}
    standing = [order for order in final.values() if order["status"] != "cancelled"]
    assert len(standing) < len(final) < len(stream)
    pairs, skus = pairs_by_pandas(standing)

    deployment = deploy(input=INPUT, window={"panes": 52, "pane_seconds": WEEK})
    # Later orders seal the last week.
    last = pd.Timestamp(max(order["placed_at"] for order in stream)) + pd.Timedelta(days=8)
    closing = [
        stream[0] | {"order_id": f"next{n}", "placed_at": last.isoformat()} for n in range(200)
    ]
    half = len(stream) // 2
    for part in (stream[:half], stream[half:] + closing):  # ids must outlive a restart
        deployment.send(part, keys=[order["order_id"] for order in part])
        with deployment.running():
            wait_for(lambda: deployment.ask({"kind": "closed", "top_k": 1})["window"]["baskets"])
            if part[-1] is closing[-1]:
                deployment.answer_at(len(standing), "--kind", "closed", "--top-k", 1)
                shape = {"min_count": 5, "min_length": 2, "max_length": 2, "top_k": TOP}
                answers = [deployment.ask({"kind": k, **shape}) for k in ("frequent", "utility")]

    assert deployment.dead_letters() == []
    for answer, scores in zip(answers, (["count"], ["utility", "count"]), strict=True):
        best = pairs[pairs["count"] >= 5].sort_values(scores, ascending=False, kind="stable")[:TOP]
        assert [[*row["items"], *map(row.get, scores)] for row in answer["patterns"]] == [
            [skus[x], skus[y], *values]
            for x, y, *values in best[["sku_x", "sku_y", *scores]].itertuples(index=False)
        ]


def test_the_retail_guide(deploy, kafka, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PANEMINE_METRICS__PORT", "0")
    deployment = deploy(partitions=0)
    name = deployment.name
    kafka.create_topic(f"{name}.orders", retention_ms=-1)
    names = {
        '"shop': f'"{name}',
        "shop.orders": f"{name}.orders",
        "localhost:9092": kafka.bootstrap,
    }
    play("guide-retail.md", names)

    page = (ROOT / "docs/guide-retail.md").read_text()
    (*_, config), *requests = map(shlex.split, re.findall("^panemine (.*)", page, re.MULTILINE))

    def pots_partners():
        table = {m.key(): json.loads(m.value()) for m in deployment.messages(f"{name}.partners")}
        return [row["partner_name"] for row in table.get(b"POT", {}).get("partners", [])]

    with running_worker(Path(config)):
        wait_for(lambda: pots_partners() == ["Assam", "Cup"], what="the teapot's partners")
        cart, *changes = (panemine(*words, "--json").results()[0] for words in requests)
    assert [row["name"] for row in cart["patterns"]] == ["Assam", "Cup"]
    assert [(each["mined"]["target_baskets"], each["total"]) for each in changes] == [(1, 0)] * 2
