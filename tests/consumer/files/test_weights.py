import gzip

import pytest

from consumer.errors import BadSettings
from consumer.files.weights import read_weight, read_weights
from consumer.settings import WeightsSettings

PRICES = {"007": 1.5, "7": 1250.0, "ham, sliced": 0.25}
CLEAN = 'item,weight\n007,1.5\n7,1250\n"ham, sliced",0.25\n'
NAMED = {"item_column": "sku", "weight_column": "Unit price"}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "prices.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_weights(WeightsSettings(file=path, **options))

    return read


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CLEAN, {}),
        (gzip.compress(CLEAN.encode(), mtime=0), {}),
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        (CLEAN.removeprefix("item,weight\n"), {}),
        (CLEAN.replace("item,weight", "sku,price"), {}),
        (CLEAN + "7,1250.0\n", {}),
        ("007;1,5\n7;1250\nham, sliced;0,25\n", {}),
        ("Item;Weight\n007;1,5\n7;1.250\nham, sliced;0,25\n", {}),
        ('007,"1,5"\n7,"1.250,00"\n"ham, sliced","0,25"', {}),
        ('007,1.5\n7,"1,250"\n"ham, sliced",.25', {}),
        ("007\t1.5\n7\t1.25e3\nham, sliced\t0.25\n", {}),
        ('\n 007 , 1.5 ,\n,,\n"7" ,1250,\n "ham, sliced",0.25\n\n', {}),
        ('Prices, May\n\nWEIGHT,note,ITEM\n1.5,,007\n1250,x,7\n0.25,,"ham, sliced"\n', {}),
        ("May\nSKU;Name;unit  price\n007;a;1,5\n7;b;1 250\nham, sliced;c;0,25\n", NAMED),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_weights(read, content, options):
    assert read(content, **options) == PRICES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,1\nb,-2\n", "line 2: the weight of 'b' is negative"),
        ("a,-2\n", "line 1: the weight of 'a' is negative"),
        ("item,weight\na,1\n\nb,\n", "line 4: the weight of 'b' is missing"),
        ("a\nb,1\n", "line 1: the weight of 'a' is missing"),
        ("a,1\nb,2\na,3\n", "line 3: 'a' weighs 3 here, but 1 on line 1"),
        ("a,1\n,2\n", "line 2: the weight has no item"),
        ("a,1\nb,n/a\n", "line 2: the weight of 'b' is 'n/a', which is not a plain number"),
        ("a,#DIV/0!\nb,1\n", "line 1: the weight of 'a' is '#DIV/0!'"),
        ("a,N/A\nb,1\n", "line 1: the weight of 'a' is 'N/A'"),
        ("a,nan\nb,1\n", "line 1: the weight of 'a' is 'nan'"),
        ("a,$2\nb,$1\n", "line 1: the weight of 'a' is '$2'"),
        ("a,1\nb,1e999\n", "line 2: the weight of 'b' must be 0, or from"),
        (
            "a;2\nb;1,250\n",
            "line 2: 1,250 could be 1.25 or 1250: state the decimal mark with weights.decimal",
        ),
        ("item,weight\na,1,5\n", "line 2: 3 cells under a header of 2"),
        (
            "sku,name,price\na,b,1\n",
            "line 1: more than two cells: name the columns with weights.item_column",
        ),
        (
            b"a,1\ncaf\xe9,2\n",
            "line 2: not utf-8 text: state the file's encoding with weights.encoding",
        ),
        ("item,weight\n", "holds no weights"),
    ],
)
def test_a_bad_weight_is_an_error_with_its_line(read, content, message):
    with pytest.raises(BadSettings) as raised:
        read(content)
    assert message in str(raised.value)


@pytest.mark.parametrize(("decimal", "expected"), [(",", 1.25), (".", 1250)])
def test_the_decimal_mark_settles_a_doubt(read, decimal, expected):
    assert read("b;1,250\n", decimal=decimal) == {"b": expected}


def test_a_point_in_a_file_with_commas_is_a_decimal_point(read):
    assert read("b,1.250\n") == {"b": 1.25}


def test_a_topics_weight_is_a_number_or_holds_one():
    assert [read_weight(b"2.5"), read_weight(b'{"weight": 0}')] == [2.5, 0]


@pytest.mark.parametrize("value", [b"-1", b"true", b'"2"', b"{}", b"", b"1e200"])
def test_any_other_value_is_refused(value):
    with pytest.raises(ValueError, match=r"\w"):
        read_weight(value)
