"""A real shop's invoices through real Kafka. These skip without the public data."""

import csv
import json
from collections import defaultdict
from datetime import UTC, datetime

import pytest

from tests.support.commands import panemine
from tests.support.datasets import dataset
from tests.support.deployment import query_options, wait_for_baskets
from tests.support.processes import wait_for

SCHEDULES = {
    "closed": {"kind": "closed", "top_k": 200, "min_length": 2},
    "weighted": {"kind": "weighted", "min_weighted_support": 0.6, "max_length": 3},
}


def joined(deployment, id, count):
    """That many results, each with the patterns of all its parts."""

    def whole():
        results = []
        for part in deployment.results(id):
            if part["part"] == 1:
                results.append(part | {"patterns": []})
            results[-1]["patterns"] += part["patterns"]
        return len(results) == count and len(results[-1]["patterns"]) == part["total"] and results

    return wait_for(whole, 180)


def test_requests_give_the_known_answers_and_schedules_equal_mine(deploy):
    invoices, prices = dataset("online-retail.jsonl"), dataset("online-retail-prices.csv")
    deployment = deploy(
        window={"panes": 4, "pane_baskets": 4990},
        weights={"file": str(prices.resolve())},
        schedule=[{"id": id, "every_panes": 1, "query": query} for id, query in SCHEDULES.items()],
    )
    assert panemine("feed", "--config", deployment.config, invoices).status == 0
    wait_for_baskets(deployment.start(), 19_960)

    cases = [
        c for c in json.loads(dataset("expected.json").read_text()) if c["data"] == invoices.name
    ]
    assert {"weighted", "closed"} <= {case["query"]["kind"] for case in cases}
    for case in cases:
        (result,) = joined(deployment, deployment.request(case["query"]), 1)
        found = [[pattern["items"], pattern["count"]] for pattern in result["patterns"]]
        assert (len(found), found[0], found[-1]) == (case["patterns"], case["first"], case["last"])
        assert sum(count for _, count in found) == case["sum_of_counts"]

    for id, query in SCHEDULES.items():
        window = ["--panes", 4, "--pane-baskets", 4990]
        weights = ["--weights", prices] if id == "weighted" else []
        mined = panemine(
            "mine", invoices, "--json", *window, *weights, *query_options(query)
        ).results()
        for ours, theirs in zip(joined(deployment, id, 4), mined, strict=True):
            assert ours["patterns"] == theirs["patterns"] != []
            assert ours["window"]["offsets"] == theirs["window"]["offsets"]


@pytest.mark.parametrize("by_key", [False, True])
def test_raw_lines_give_the_patterns_of_their_invoices(deploy, tmp_path, by_key):
    lines = []
    for day in ("01", "02"):
        with dataset(f"raw/online-retail-2010-12-{day}.csv").open(newline="") as file:
            lines += csv.DictReader(file)
    invoices = defaultdict(list)
    for line in lines:
        invoices[line["InvoiceNo"]].append(line["StockCode"])
    (tmp_path / "invoices.jsonl").write_text("\n".join(map(json.dumps, invoices.values())))

    basket_id = "key" if by_key else "$.InvoiceNo"
    deployment = deploy(
        3,
        input={"items": "$.StockCode", "basket_id": basket_id, "basket_gap_seconds": 600},
        window={"panes": 1, "pane_baskets": len(invoices), "grace_seconds": 3600},
    )
    for line in lines:
        time = datetime.fromisoformat(line["InvoiceDate"]).replace(tzinfo=UTC).timestamp()
        deployment.producer.produce(
            deployment.input, json.dumps(line), line["InvoiceNo"], timestamp=round(time * 1000)
        )
    for partition in range(3):  # the next morning's first sale closes the last invoices
        morning = {"InvoiceNo": "next", "StockCode": "next"}
        deployment.send([morning], key="next", partition=partition, timestamp=1_291_370_000_000)
    wait_for_baskets(deployment.start(), len(invoices))

    query = {"kind": "closed", "min_count": 3}
    (result,) = joined(deployment, deployment.request(query), 1)
    (mined,) = panemine(
        "mine", tmp_path / "invoices.jsonl", "--json", *query_options(query)
    ).results()
    assert result["patterns"] == mined["patterns"]
    assert (result["window"]["baskets"], result["total"] > 1000) == (len(invoices), True)
