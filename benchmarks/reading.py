"""How fast each file format is mined and fed, and each kind of frame is slid into a window.

python -m benchmarks.reading [mine] [feed] [frames] [--baskets 1000000] [--against CHECKOUT]
"""

import argparse
import gzip
import os
import subprocess
import tempfile
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import polars as pl
from scipy.sparse import csr_array

from benchmarks.streams import shop
from benchmarks.timing import markdown_table, timed
from miner import WindowTree, load_kernels
from tests.support.brokers import Broker, any_broker
from tests.support.processes import PANEMINE

BY_ROW = ("--basket-column", "order", "--item-column", "sku")
IN_A_CELL = ("--item-column", "items", "--item-separator", "|")
ONE_HOT_COLUMNS, ATTRIBUTE_COLUMNS = 30, 9
EXCEL_SHARE = 50  # a sheet has a million rows at most, and is slow to write
ITEMS = pl.col("items")


class Format(NamedTuple):
    name: str
    file: str
    write: Callable[[pl.DataFrame, Path], object]
    options: Sequence[str] = ()
    is_fed: bool = False


def rows(orders: pl.DataFrame) -> pl.DataFrame:
    lines = orders.explode("items", empty_as_null=False).rename({"items": "sku"})
    return lines.with_columns(quantity=1)


def flags(orders: pl.DataFrame) -> pl.DataFrame:
    """The commonest items, and a column that keeps the other baskets from being empty."""
    common = rows(orders)["sku"].value_counts(sort=True)["sku"].head(ONE_HOT_COLUMNS - 1)
    return orders.select(*(ITEMS.list.contains(sku).alias(sku) for sku in common), other=True)


def attributes(orders: pl.DataFrame) -> pl.DataFrame:
    cells = (ITEMS.list.get(n % ITEMS.list.len()).alias(f"c{n}") for n in range(ATTRIBUTE_COLUMNS))
    return orders.select(cells)


def lines(separator: str, orders: pl.DataFrame, path: Path) -> None:
    data = "\n".join(orders["items"].list.join(separator)).encode()
    path.write_bytes(gzip.compress(data, compresslevel=1) if path.suffix == ".gz" else data)


def rows_csv(orders: pl.DataFrame, path: Path) -> None:
    rows(orders).write_csv(path, line_terminator="\r\n")


FORMATS = (
    Format(".dat", "a.dat", partial(lines, " "), is_fed=True),
    Format(".dat.gz", "a.dat.gz", partial(lines, " ")),
    Format("JSON Lines", "a.jsonl", lambda o, path: o.write_ndjson(path), is_fed=True),
    Format("a JSON array", "a.json", lambda o, path: o.write_json(path)),
    Format("CSV, a basket a row", "a.csv", partial(lines, ",")),
    Format("CSV, an item a row", "rows.csv", rows_csv, BY_ROW, is_fed=True),
    Format("the same, filtered", "rows.csv", rows_csv, (*BY_ROW, "--input-where", "quantity > 0")),
    Format(
        "the same, quoted and shuffled",
        "shuffled.csv",
        lambda o, path: (
            rows(o).sample(fraction=1, shuffle=True, seed=1).write_csv(path, quote_style="always")
        ),
        BY_ROW,
    ),
    Format(
        "CSV, a list in a cell",
        "lists.csv",
        lambda o, path: o.with_columns(ITEMS.list.join("|")).write_csv(path),
        IN_A_CELL,
    ),
    Format(
        f"CSV, one-hot, {ONE_HOT_COLUMNS} columns",
        "flags.csv",
        lambda o, path: flags(o).cast(pl.Int8).write_csv(path),
        ("--layout", "one-hot"),
    ),
    Format(
        f"CSV, {ATTRIBUTE_COLUMNS} attributes",
        "attributes.csv",
        lambda o, path: attributes(o).write_csv(path),
        ("--layout", "attributes"),
    ),
    Format("Parquet, an item a row", "rows.parquet", lambda o, p: rows(o).write_parquet(p), BY_ROW),
    Format("Parquet, lists", "lists.parquet", lambda o, path: o.write_parquet(path)),
    Format(
        "Excel, an item a row",
        "rows.xlsx",
        lambda o, path: pd.DataFrame(rows(o).to_dict(as_series=False)).to_excel(path, index=False),
        BY_ROW,
    ),
)


def files(
    orders: pl.DataFrame, folder: Path, mine: bool, broker: Broker | None, against: Path | None
) -> Iterator[list[str]]:
    """Each figure is a whole process, from its start to its exit."""
    for name, file, write, options, is_fed in FORMATS:
        some = orders.head(max(len(orders) // EXCEL_SHARE, 1)) if "xlsx" in file else orders
        if not (path := folder / file).exists():
            write(some, path)
        query = ["mine", path, *options, "--kind", "closed", "--top-k", "10", "--json"]
        mined = f'"baskets":{len(some)},'
        yield [
            name,
            f"{len(some):,}",
            _seconds(query, mined) if mine else "-",
            _feed(broker, path, options, len(some)) if broker and is_fed else "-",
            *([_seconds(query, mined, against) if is_fed else "-"] if against else []),
        ]


def _feed(broker: Broker, path: Path, options: Sequence[str], size: int) -> str:
    topic, config = f"reading-{uuid.uuid4().hex}", path.with_name("feed.toml")
    broker.create_topic(topic)
    config.write_text(
        f'name = "reading"\ntopics.input = "{topic}"\n'
        f'kafka.bootstrap.servers = "{broker.bootstrap}"'
    )
    return _seconds(["feed", path, *options, "--config", config], f"Sent {size:,} messages")


def _seconds(words: list[Any], expected: str, checkout: Path | None = None) -> str:
    environment = os.environ | ({"PYTHONPATH": str(checkout)} if checkout else {})
    seconds, output = timed(subprocess.check_output, [PANEMINE, *words], env=environment)
    if expected.encode() not in output:
        raise AssertionError(f"{words} printed {output[:200]!r}, without {expected!r}")
    return f"{seconds:.2f}"


def frames(orders: pl.DataFrame) -> Iterator[list[str]]:
    by_row = {"basket_column": "order", "item_column": "sku"}
    long = rows(orders)
    one_hot = pd.DataFrame({column.name: column.to_numpy() for column in flags(orders)})
    numbers = long["sku"].rank("dense").to_numpy()
    tables: dict[str, tuple[Any, dict[str, Any]]] = {
        "a list of lists": (orders["items"].to_list(), {}),
        "Polars, a column of lists": (orders["items"], {}),
        "Polars, an item a row": (long, by_row),
        "pandas, an item a row": (pd.DataFrame(long.to_dict(as_series=False)), by_row),
        f"pandas, one-hot, {ONE_HOT_COLUMNS} columns": (one_hot, {}),
        "SciPy, sparse": (csr_array((numbers > 0, (long["order"].to_numpy(), numbers))), {}),
    }
    for name, (table, options) in tables.items():
        tree = WindowTree(panes=1)
        seconds, _ = timed(tree.slide, table, **options)
        if tree.snapshot().baskets != len(orders):
            raise AssertionError(f"{name} gave {tree.snapshot().baskets:,} baskets")
        yield [name, f"{seconds:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["mine", "feed", "frames"])
    parser.add_argument("--baskets", type=int, default=1_000_000)
    parser.add_argument("--against", type=Path, help="another checkout, whose `mine` is timed too")
    options = parser.parse_args()
    load_kernels()
    orders = pl.DataFrame({"items": shop(options.baskets, seed=1)}).with_row_index("order")
    with ExitStack() as stack:
        if {"mine", "feed"} & set(options.parts):
            broker = stack.enter_context(any_broker()) if "feed" in options.parts else None
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            header = ["file", "baskets", "`mine`, s", "`feed`, s"]
            header += ["the other `mine`, s"] if options.against else []
            found = files(orders, folder, "mine" in options.parts, broker, options.against)
            print(markdown_table(header, found), end="\n\n", flush=True)
    if "frames" in options.parts:
        print(markdown_table([f"`slide` of {len(orders):,} baskets", "s"], frames(orders)))


if __name__ == "__main__":
    main()
