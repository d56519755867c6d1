"""Prints the tables. Arguments choose among them: complete, partners, utility."""

import csv
import gzip
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from random import Random

from benchmarks.datasets import FOLDER, read_baskets
from benchmarks.retail import earning, recommending
from benchmarks.timing import markdown_table

SHOPS = ("online-retail.jsonl", "retail.dat", "raw/groceries.csv", "raw/BreadBasket_DMS.csv")


def orders_with_amounts() -> Iterator[tuple[str, list[earning.Order]]]:
    invoices: dict[str, Counter[str]] = defaultdict(Counter)
    with gzip.open(FOLDER / "raw/online-retail-to-june.csv.gz", "rt") as file:
        for row in csv.DictReader(file):
            if (pence := round(float(row["UnitPrice"]) * 100) * int(row["Quantity"])) > 0:
                invoices[row["InvoiceNo"]][row["StockCode"]] += pence
    yield "Online Retail to June, revenue", list(invoices.values())
    goods = [{i: a for i, a in order.items() if i != "DOT"} for order in invoices.values()]
    yield "the same without postage", list(filter(None, goods))
    for name in ("retail.dat", "mushroom.dat"):
        random = Random(0)
        prices: dict[str, int] = defaultdict(lambda: 1 + int(random.lognormvariate(2, 1)))  # noqa: B023
        orders = [
            {item: prices[item] * random.randint(1, 5) for item in basket}
            for basket in read_baskets(FOLDER / name)
        ]
        yield f"{name}, random amounts", list(orders)


def main(chosen: list[str]) -> None:
    if not FOLDER.is_dir():
        sys.exit(f"No data sets in {FOLDER}: set BASKET_DATA")
    shops = {name.removeprefix("raw/"): read_baskets(FOLDER / name) for name in SHOPS}
    if "complete" in chosen:
        rows = [recommending.complete_row(*shop) for shop in shops.items()]
        print(markdown_table(recommending.COMPLETE_HEADER, rows), end="\n\n", flush=True)
    if "partners" in chosen:
        rows = [recommending.partners_row(*shop) for shop in shops.items()]
        print(markdown_table(recommending.PARTNERS_HEADER, rows), end="\n\n", flush=True)
    if "utility" in chosen:
        rows = [earning.utility_row(*each) for each in orders_with_amounts()]
        print(markdown_table(earning.HEADER, rows))


if __name__ == "__main__":
    main(sys.argv[1:] or ["complete", "partners", "utility"])
