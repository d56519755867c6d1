"""Each way in which a table holds baskets, and what happens without the option that says so."""

from decimal import Decimal

import pytest

from consumer.errors import Failure

COLUMNS = {"basket_column": "order", "item_column": ["sku"]}
ONE_HOT, ATTRIBUTES = {"layout": "one-hot"}, {"layout": "attributes"}
SPLIT = {"item_column": ["skus"], "item_separator": ","}

BASKETS = [{"nut", "pin"}, {"nut", "bolt", "pin"}, {"bolt"}]
DIGITS = "nut,bolt,pin\n1,0,1\n1,1,1\n0,1,0\n"
INDEXED = ",nut,bolt,pin\n0,True,False,True\n1,True,True,True\n2,False,True,False\n"
COUNTS = "nut,bolt,pin\n2,0,5\n3,2,7\n0,4,0\n"
LISTS = 'order,skus\n1,"nut,pin"\n2,"nut, bolt, pin"\n3,bolt\n'
SURVEY = "shade,size,new,sold\nblue,L,yes,no\nblue,M,no,yes\ngrey,L,yes,no\n"
RETURNS = "order,sku,qty\n1,nut,2\n1,pin,1\nR1,nut,-2\n2,bolt,0\n"


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (DIGITS, ONE_HOT),
        (INDEXED, ONE_HOT),
        (COUNTS, ONE_HOT),
        (INDEXED.replace(",nut", "Unnamed: 0,nut"), ONE_HOT),
        ("Stock,,\n\n" + DIGITS.replace("0", "").replace("1", "x"), ONE_HOT),
        (DIGITS.replace(",", ";").replace("1", "0,5").replace("\n0;", "\n-1;"), ONE_HOT),
        (DIGITS + "0,0,0\n" + "nut,bolt,pin\n", ONE_HOT),
        (INDEXED.replace(",nut", "order,nut"), ONE_HOT | {"basket_column": "order"}),
        (INDEXED.replace(",nut", "n,nut"), ONE_HOT | {"item_column": ["pin", "nut", "bolt"]}),
        (LISTS, SPLIT),
        (LISTS, {"item_separator": ","}),
        (LISTS, {"basket_column": "order", "item_separator": ","}),
        (LISTS + "1,nut\n", SPLIT | {"basket_column": "order"}),
        ("skus\nnut|pin\nnut | bolt | pin|\nbolt\n", SPLIT | {"item_separator": "|"}),
        ('skus\n"[\'nut\', \'pin\']"\n"{nut,bolt,pin}"\n"[""b\\u006flt"", null]"\n[]\n', SPLIT),
        (
            "1,nut\n2,nut\n1,pin\n2,bolt\n2,pin\n3,bolt\n",
            {"basket_column": "1", "item_column": ["2"], "header": False},
        ),
        ("order¦sku\n1¦nut\n1¦pin\n2¦nut\n2¦bolt\n2¦pin\n3¦bolt\n", COLUMNS | {"delimiter": "¦"}),
        ("order|sku\n1|nut\n1|pin\n2.0|nut\n2|bolt\n2|pin\n3|bolt\n", COLUMNS),
    ],
)
def test_each_layout_gives_the_same_baskets(read, content, options):
    assert read("a.csv", content, **options) == BASKETS


def test_attributes_keep_equal_cells_of_two_columns_apart(read):
    assert read("a.csv", SURVEY + ",S,,\n", **ATTRIBUTES) == [
        {"shade=blue", "size=L", "new=yes", "sold=no"},
        {"shade=blue", "size=M", "new=no", "sold=yes"},
        {"shade=grey", "size=L", "new=yes", "sold=no"},
        {"size=S"},
    ]
    assert read("a.csv", "a,a\na,b\n", **ATTRIBUTES, header=False) == [
        {"1=a", "2=a"},
        {"1=a", "2=b"},
    ]


def test_a_bracketed_list_may_hold_its_separator(read):
    assert read("a.csv", 'skus\n"[\'ham, sliced\', ""it\'s""]"\n', **SPLIT) == [
        {"ham, sliced", "it's"}
    ]


def test_brackets_inside_a_cell_are_text(read):
    assert read("a.csv", "skus\n[new] tea [XL]\n", **SPLIT) == [{"[new] tea [XL]"}]


def test_whole_numbers_that_pandas_gave_a_point(read):
    padded = "21,22.0,23.0\n22,21.0,\n23,,\n"
    assert read("a.csv", padded) == [{"21", "22", "23"}, {"21", "22"}, {"23"}]
    assert read("a.csv", padded, whole_numbers=False)[1] == {"22", "21.0"}
    assert read("a.csv", padded + "A7,21\n", whole_numbers=True)[1] == {"21", "22"}
    assert read("a.csv", "1.0,1.5\n1.0\n") == [{"1.0", "1.5"}, {"1.0"}]
    assert read("a.csv", "size,v\n7.0,1.0\n,1.5\n", **ATTRIBUTES)[0] == {"size=7", "v=1.0"}


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        *[
            (content, {"header": header}, way_out)
            for header in (None, True, False)
            for content, way_out in [
                (DIGITS, "--layout one-hot"),
                (INDEXED, "--layout one-hot"),
                (SURVEY, "--layout attributes"),
                (LISTS, "--item-column skus --item-separator ','"),
            ]
        ],
        (COUNTS, {"header": True}, "--layout one-hot if the cells are counts"),
        (
            "to,from\nRome,Oslo\nOslo,Bern\n",
            {"header": True},
            "'Oslo' is under both 'to' and 'from'",
        ),
        (
            LISTS,
            {"basket_column": "order", "item_column": ["skus"]},
            "line 2: 'nut,pin' looks like a list",
        ),
        (LISTS, {"item_column": ["skus"]}, "--item-separator"),
        (LISTS, ONE_HOT, "line 2: 'nut,pin' under 'skus' is neither true, false nor a number"),
        (INDEXED.replace(",nut", "n,nut"), ONE_HOT, "'n' has another number in every row"),
        (DIGITS.replace("pin", "nut"), ONE_HOT, "line 1: two columns are called 'nut'"),
        (DIGITS.replace("pin", ""), ONE_HOT, "line 1: column 3 has no header"),
        (
            DIGITS.partition("\n")[2],
            ONE_HOT,
            "line 1: this looks like a row of data: pass --no-header",
        ),
        ("a,b\n,cm\n" + "x,1\n" * 6, ATTRIBUTES, "line 2: this looks like a row of units"),
        ("a,b\nx,1\ny,2\nTotal,3\n", ATTRIBUTES, "line 4: this looks like a row of totals"),
        ("A7,22.0\nA7,22\n", {}, "line 1: the file has both 22.0 and 22: pass --whole-numbers"),
        ("order,sku\n1,a\n1,4.00638E+12\n", COLUMNS, "line 3: 4.00638E+12 is how a spreadsheet"),
        ("order,sku\n1,a\n1.5E+15,b\n", COLUMNS, "line 3: 1.5E+15 is how a spreadsheet"),
        ("Sales\n\n" + "a,b\na\n" * 3, {}, "line 1: 'Sales' looks like a title"),
        ("# Source: till\na,b\na\n", {}, "line 1: '# Source: till' looks like a remark"),
        ("```\na,b\na\n```\n", {}, "line 1: ``` is the edge"),
        (DIGITS, ONE_HOT | {"amount_column": ["pin"]}, "an amount for each item"),
        (RETURNS, COLUMNS | {"input_where": "size > 0"}, "no header with the columns"),
        (RETURNS, COLUMNS | {"input_where": "qty >"}, "--input-where: "),
        (RETURNS, COLUMNS | {"input_where": "has('nut')"}, "go in --where"),
        (
            RETURNS.replace("-2", "(2)"),
            COLUMNS | {"input_where": "qty > 0"},
            "line 4: '(2)' under 'qty'",
        ),
        (
            RETURNS.replace("-2", ""),
            COLUMNS | {"amount_column": ["qty"]},
            "line 4: the amount under 'qty' is missing",
        ),
        (RETURNS.replace("-2", "1e30"), COLUMNS | {"amount_column": ["qty"]}, "line 4: the amount"),
        (
            "order;sku;qty\n1;a;1,250\n",
            COLUMNS | {"amount_column": ["qty"]},
            "1.25 or 1250: state the decimal mark with --decimal",
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_table_that_needs_an_option_stops_and_names_it(read, content, options, message):
    with pytest.raises(Failure) as raised:
        read("a.csv", content, **options)
    assert message in str(raised.value)


def test_layout_items_takes_the_cells_as_they_are(read):
    assert read("a.csv", DIGITS, layout="items", header=True) == [{"0", "1"}, {"1"}, {"0", "1"}]
    whole = {"basket_column": "order", "item_column": ["skus"], "layout": "items"}
    assert read("a.csv", LISTS, **whole)[0] == {"nut,pin"}


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("qty > 0", [{"nut", "pin"}]),
        ("QTY >= 0 AND sku != 'pin'", [{"nut"}, {"bolt"}]),
        ("NOT \"order\" LIKE 'R%' AND qty IN (0, 1.0)", [{"pin"}, {"bolt"}]),
        ("qty > 9", []),
    ],
)
def test_a_condition_chooses_rows(read, condition, expected):
    assert read("a.csv", RETURNS, **COLUMNS, input_where=condition) == expected


def test_a_condition_reads_numbers_and_flags_as_a_spreadsheet_writes_them(read, told):
    rows = "order;sku;price;paid\n1;a;2,50;TRUE\n2;b;1.000,5;True\n3;c;1,5;true\n4;d;9;\n5;e;n/a;\n"
    assert read("a.csv", rows, **COLUMNS, input_where="price > 2 AND paid = true") == [{"a"}, {"b"}]
    assert told == [
        "'n/a' under 'price' is no number, so it is neither above nor below one.",
        "Skipped 3 lines: 3 filtered.",
    ]
    assert read("a.csv", rows, **COLUMNS, input_where="paid IS NULL") == [{"d"}, {"e"}]


def test_amounts_are_written_as_plain_numbers(batches):
    rows = "order;sku;qty;price\n1;a;+3;0,10\n2;b;-01;1.000,5\n1;a;1;,2\n"
    [batch] = batches("a.csv", rows, **COLUMNS, amount_column=["qty", "price"])
    assert [
        [list(map(Decimal, item.split("\x1f")[1:])) for item in basket.decode().split("\t")[:-1]]
        for basket in batch.baskets.tolist()
    ] == [[[3, Decimal("0.1")], [1, Decimal("0.2")]], [[-1, Decimal("1000.5")]]]


def test_unreadable_rows_can_be_skipped(read, told):
    rows = (
        "order,sku,qty,at\n1,a,1,1\n,b,1,1\n1,c,x,1\n2,d,1,soon\n3,"
        + "e" * 2000
        + ",1,1\n4,f,1,1\n"
    )
    options = {"amount_column": ["qty"], "time_column": ["at"], "time_unit": "s"}
    assert read("a.csv", rows, **COLUMNS, **options, skip_unreadable=True) == [{"a"}, {"f"}]
    assert told == ["Skipped 4 lines: 4 unreadable."]


def test_returns_and_lookalikes_get_a_note(read, told):
    read("a.csv", RETURNS + "3,Nut,1\n", **COLUMNS)
    assert told[0].endswith(
        '4 has a negative qty, and counts as a sale. --input-where "qty > 0" leaves returns out.'
    )
    assert told[1].endswith("has both 'nut' and 'Nut', which are two items.")


@pytest.mark.parametrize(
    "settings",
    [
        {"where": "qty > 0"},
        {"where": {"$.order": 1}},
        {"where_not": {"qty": [0, -2]}},
        {"fields": {"n": "$.qty"}, "where": "n > 0"},
    ],
)
def test_the_filter_of_the_settings_applies_to_a_tables_columns(read, settings):
    assert read("a.csv", RETURNS, settings, **COLUMNS) == [{"nut", "pin"}]
    assert read("a.csv", RETURNS, settings, **COLUMNS, input_where="qty = 0") == [{"bolt"}]


def test_a_filter_that_cannot_apply_is_named(read, told):
    for content, options in ((RETURNS, COLUMNS), ("a,b\na\n", {})):
        read("a.csv", content, {"where": {"event": "sale"}}, **options)
        assert told[0].startswith("The filter of [input] was not applied")
    with pytest.raises(Failure, match="no column is called 'event'"):
        read("a.csv", RETURNS, {"where": "event = 'sale' AND qty > 0"}, **COLUMNS)
