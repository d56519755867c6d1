"""Public data sets, read from a folder outside the project."""

import csv
import os
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import orjson

Basket = list[str]

PROJECT = Path(__file__).resolve().parent.parent
FOLDER = Path(os.environ.get("BASKET_DATA", PROJECT.parent / "shared" / "data"))


def read_baskets(path: Path) -> list[Basket]:
    """A file's baskets without repeats. Equal items are one object, which suits the peers."""
    return [list(dict.fromkeys(map(sys.intern, record))) for record in _records(path)]


def read_weights(path: Path) -> dict[str, float]:
    rows = csv.DictReader(path.read_text().splitlines())
    return {row["item"]: float(row["weight"]) for row in rows}


def _records(path: Path) -> Iterable[Basket]:
    lines = path.read_text().splitlines()
    if path.suffix == ".jsonl":
        return (orjson.loads(line)["items"] for line in lines)
    if path.suffix == ".dat":
        return map(str.split, lines)
    if path.name == "BreadBasket_DMS.csv":
        sales = defaultdict(list)
        for row in csv.DictReader(lines):
            if row["Item"] != "NONE":
                sales[row["Transaction"]].append(row["Item"])
        return sales.values()
    return csv.reader(lines)
