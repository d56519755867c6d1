import io
import random
from collections import Counter
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from miner import PaneTree, Query, WindowTree, pack, unpack
from miner.frames.inputs import table_lines

BASKETS = [["tea", "oil"], ["tea", "jam", "oil"], ["jam"]]
LINES = {"order": [1, 2, 1, 2, 3, 2], "sku": ["tea", "tea", "oil", "jam", "jam", "oil"]}
FLAGS = {"tea": [True, True, False], "jam": [False, True, True], "oil": [True, True, False]}
COUNTS = {"tea": [2, 1, 0], "jam": [-1.0, 0.5, 3.0], "oil": [1, 1, None]}
COLUMNS = {"basket_column": "order", "item_column": "sku"}
each_library = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame], ids=["pd", "pl"])


def bag(baskets):
    return Counter(map(frozenset, baskets))


def read(table, **options):
    return bag(map(unpack, table_lines(table, **options).splitlines()))


@each_library
@pytest.mark.parametrize(
    ("columns", "options"),
    [
        (LINES, COLUMNS),
        (LINES | {"order": ["a", "b", "a", "b", "c", "b"]}, COLUMNS),
        ({name: [*cells, None] for name, cells in LINES.items()}, COLUMNS),
        (FLAGS, {}),
        ({name: list(map(int, cells)) for name, cells in FLAGS.items()}, {}),
        (FLAGS | {"order": ["a", "b", "c"]}, {"basket_column": "order"}),
        (FLAGS | {"Unnamed: 0": [0, 1, 2]}, {"layout": "one-hot"}),
        (FLAGS | {"rye": [1, 1, 1]}, {"layout": "one-hot", "item_column": list(FLAGS)}),
        (COUNTS, {"layout": "one-hot"}),
        (
            {n: ["Yes" if c else "no" for c in cells] for n, cells in FLAGS.items()},
            {"layout": "one-hot"},
        ),
        ({"order": [1, 2, 3, 4, 5], "skus": [*BASKETS, [], None]}, {}),
        ({"skus": BASKETS, "tags": [["x"]] * 3}, {"item_column": "skus"}),
        ({"skus": [" | ".join(basket) for basket in BASKETS]}, {"item_separator": "|"}),
        ({"skus": list(map(str, BASKETS))}, {"item_separator": ","}),
        (
            {"a": ["tea", "tea", "jam"], "b": ["oil", "jam", None], "c": ["", "oil", None]},
            {"layout": "items"},
        ),
    ],
)
def test_each_layout_gives_the_same_baskets(frame, columns, options):
    assert read(frame(columns), **options) == bag(BASKETS)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (pd.Series(BASKETS), {}),
        (pd.Series([*map(set, BASKETS), np.nan], index=[7, 7, 7, 7]), {}),
        (pd.Series(list(map(np.array, BASKETS))), {}),
        (pl.Series(BASKETS), {}),
        (pl.LazyFrame(LINES), COLUMNS),
        (pl.DataFrame(LINES).cast({"sku": pl.Categorical}), COLUMNS),
        (pd.DataFrame(LINES).astype("category"), COLUMNS),
        (pd.DataFrame(LINES).convert_dtypes(), COLUMNS),
        (pd.DataFrame(LINES).set_index("order"), COLUMNS),
        (pd.DataFrame(FLAGS).astype("boolean"), {}),
        (pd.DataFrame(FLAGS).astype(object), {}),
        (pd.DataFrame(FLAGS).astype(pd.SparseDtype(bool, False)), {}),
        (pd.crosstab(pd.Series(LINES["order"]), pd.Series(LINES["sku"])), {}),
    ],
)
def test_each_librarys_own_types(table, options):
    assert read(table, **options) == bag(BASKETS)


@pytest.mark.parametrize(
    "matrix", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array, np.array]
)
def test_a_matrixs_items_are_its_column_numbers(matrix):
    assert read(matrix(np.array([[1, 0, 2], [0, 0, 0], [-1, 1, 0]]))) == bag([["0", "2"], ["1"]])


@each_library
def test_attributes_keep_their_columns_apart(frame):
    table = frame({"paid": [True, False], "back": [False, False], "size": [12.0, None]})
    assert read(table, layout="attributes") == bag(
        [["paid=true", "back=false", "size=12"], ["paid=false", "back=false"]]
    )


def test_numbers_that_missing_values_made_floats_are_integers():
    padded = pd.read_csv(io.StringIO("11,12,13\n12,11,\n13,,\n"), header=None)
    assert read(padded, layout="items") == bag([["11", "12", "13"], ["11", "12"], ["13"]])
    mixed = pd.DataFrame({"order": 1, "sku": [7, "7", 7.0, "007", np.nan]})
    assert read(mixed, **COLUMNS) == bag([["7", "007"]])


@each_library
def test_any_text_is_packed_as_a_list_would_be(frame):
    chance = random.Random(3)
    letters = 'ab"\\\t\n\x1f\x00\x7f é\u2028😀'
    baskets = [
        ["".join(chance.choices(letters, k=chance.randint(1, 3))) for _ in range(1 + n % 4)]
        for n in range(300)
    ]
    rows = {"order": [n for n, b in enumerate(baskets) for _ in b], "sku": sum(baskets, [])}  # noqa: RUF017
    assert table_lines(frame(rows), **COLUMNS).split(b"\n")[:-1] == pack(baskets).baskets


@each_library
def test_amounts_are_multiplied_exactly(frame):
    lines = {"order": [1, 2, 1], "sku": ["a", "b", "a"], "n": [3, -1, 1], "price": [0.1, 1e-7, 0.2]}
    lists = {"sku": [["a", "a"], ["b"]], "n": [[3, 1], [-1]], "price": [[0.1, 0.2], [1e-7]]}
    expected = PaneTree.build(pack([{"a": Decimal("0.5")}, {"b": Decimal("-1e-7")}]).baskets)
    for table, options in ((lines, COLUMNS), (lists, {"item_column": "sku"})):
        found = table_lines(frame(table), **options, amount_column=["n", "price"])
        assert PaneTree.from_lines(found).lines() == expected.lines()


@each_library
@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        (LINES, {}, "needs both basket_column and item_column"),
        (LINES, {"item_column": "sku"}, "needs both basket_column and item_column"),
        (COUNTS, {}, "layout='one-hot'"),
        (LINES, COLUMNS | {"basket_column": "id"}, "no column 'id'"),
        (LINES, {"layout": "onehot"}, "layout is one of"),
        (LINES, {"layout": "one-hot"}, "row 0: 'tea' under 'sku' is neither true, false nor"),
        (FLAGS | {"id": [7, 8, 9]}, {"layout": "one-hot"}, "'id' has another number in every row"),
        ({"order": [1, None], "sku": ["a", "b"]}, COLUMNS, "row 1: .* nothing under 'order'"),
        ({"order": [1, 2], "sku": ["a,b", "b,a"]}, COLUMNS, "item_separator=','"),
        ({"order": [1], "sku": [True]}, COLUMNS, "holds true and false"),
        ({"order": [1, 2], "sku": ["a", "b" * 1025]}, COLUMNS, "row 1: an item is 1,025 bytes"),
        ({"order": [1] * 10_001, "sku": range(10_001)}, COLUMNS, "the limit is 10,000"),
        (
            LINES | {"n": [1, None] * 3},
            COLUMNS | {"amount_column": "n"},
            "row 1: the amount .* missing",
        ),
        (LINES | {"n": ["1", "x"] * 3}, COLUMNS | {"amount_column": "n"}, "a number, not 'x'"),
        ({"skus": BASKETS, "n": [1, 2, 3]}, {"amount_column": "n"}, "lists of the same lengths"),
        (FLAGS | {"n": [1, 2, 3]}, {"amount_column": "n"}, "an amount for each item"),
    ],
)
def test_a_frame_that_would_be_misread_is_refused(frame, columns, options, message):
    with pytest.raises(ValueError, match=message):
        table_lines(frame(columns), **options)


@each_library
def test_an_empty_frame_has_no_baskets(frame):
    assert table_lines(frame({"order": [], "sku": []}), **COLUMNS) == b""
    assert table_lines(frame({"order": [1], "sku": [None]}), **COLUMNS) == b""


@pytest.mark.parametrize("dtype", [bool, np.int64, np.float32])
def test_slide_takes_an_array_of_flags_as_one_hot(dtype):
    tree = WindowTree(1)
    tree.slide(np.array([[1, 0, 1], [0, 0, 1]], dtype))
    assert [row.items for row in tree.mine(Query(kind="closed", top_k=5))] == [("2",), ("0", "2")]
