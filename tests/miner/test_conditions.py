from random import Random

import pytest

from miner import BadQuery, Condition, pack
from tests.support.conditions import random_condition

NUMBERS = "0 -0 0.0 5 5.0 05 +5 .5 5. 0.5e1 50E-1 -5 -5.01 499.99 500 1e3 1000 0.001 1e-400 1e400"
LONG = "9007199254740992 9007199254740993 0.1 0.10000000000000000001"
NOT_NUMBERS = "5x e5 5e 5e+ - . 1.2.3 nan inf 1_0 0x10 \u0665"
ITEMS = [
    *(f"n={value}" for value in f"{NUMBERS} {LONG} {NOT_NUMBERS}".split()),
    *(f"http.route={value}" for value in ("/a", "/a/b", "it's", "a=b", "[*]", "\t\n", "é", "")),
    *('my "field"=1', 'my "field"=x', "notes=1", "size=3", "nn=5", "wine", "n", "7"),
]


def holds(text, *baskets):
    return Condition(text).holds(b"\n".join([*pack(baskets).baskets, b""])).tolist()


def test_random_conditions_mean_what_the_definitions_say():
    random = Random(0)
    for _ in range(1500):
        condition = random_condition(random, ITEMS)
        baskets = [random.choices(ITEMS, k=random.randint(0, 4)) for _ in range(60)]
        assert holds(condition, *baskets) == [condition.meets(set(b)) for b in baskets], condition
        assert set(Condition(condition).fields) == condition.fields


@pytest.mark.parametrize(
    ("text", "meets", "misses"),
    [
        ("a = 1 OR b = 1 AND c = 1", ["a=1"], ["b=1"]),
        ("NOT a = 1 AND b = 1", ["b=1"], ["a=1"]),
        ("NOT NOT a = 1", ["a=1"], []),
        ("a <> 1", [], ["a=1", "a=2"]),
        ("a BETWEEN 2 AND 4 AND b = 1", ["a=3", "b=1"], ["a=1", "a=5", "b=1"]),
        ("500 <= status", ["status=500"], ["status=404"]),
        ("status = '500'", ["status=500"], ["status=500.0"]),
        ("a IN (1, 'x', TRUE)", ["a=true"], ["a=2"]),
        ("has(7)", [7], ["a=7"]),
        (r"a LIKE '1\_%' ESCAPE '\'", ["a=1_0"], ["a=100"]),
        ("a > 1", ["a=1e99999999999999999999999"], ["a=1e-99999999999999999999999"]),
        ("order.in = 1 and has = 1 and android = 1", ["order.in=1", "has=1", "android=1"], []),
        (" OR ".join(f"a = {n}" for n in range(200)), ["a=199"], ["a=200"]),
        ("a LIKE '" + "%x" * 200 + "%y'", ["a=" + "x" * 200 + "y"], ["a=" + "x" * 1000]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_the_finer_points_of_the_language(text, meets, misses):
    assert holds(text, meets, misses) == [True, False]


def test_a_records_fields_can_be_kept_apart_from_its_basket():
    condition = Condition("size() = 1 AND has('tea') AND till = '' AND NOT has('till=')")
    baskets = b"tea\x1f2\ttea\x1f3\t\ntea\ttill=\t\ntea\t\n"
    assert condition.holds(b"till=\t\ntill=\t\n\n", baskets).tolist() == [True, False, False]


def test_no_baskets():
    assert holds("a = 1") == []


@pytest.mark.parametrize(
    ("text", "character", "says"),
    [
        ("", 1, "a field's name"),
        ("status >=", 10, "a number or text in single quotes"),
        ("status == 500", 9, "a number"),
        ('service = "checkout"', 11, "single quotes"),
        ("service = checkout", 11, "single quotes"),
        ("service = 'checkout", 11, "never closed"),
        ("a = 1 b = 2", 7, "AND or OR"),
        ("(a = 1", 7, "expected )"),
        ("a = 1)", 6, "closes no"),
        ("a = 1, b = 2", 6, "AND or OR"),
        ("a = 1; DROP TABLE", 6, "AND or OR"),
        ("a IN ()", 7, "a number"),
        ("a BETWEEN 1 AND 'z'", 17, "two numbers"),
        ("size() = 'big'", 1, "numbers"),
        ("a = '\ud800'", 6, "Unicode"),
        ("__import__('os')", 11, "one of ="),
        ("(" * 5000, 33, "32 deep"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_an_error_points_at_its_place(text, character, says):
    with pytest.raises(BadQuery, match=f"^character {character}, ") as caught:
        Condition(text)
    assert says in str(caught.value)


@pytest.mark.parametrize("text", ["a = 1" + " " * 20_000, " OR ".join(["a = 1"] * 257)], ids=len)
def test_a_condition_past_a_limit_is_refused(text):
    with pytest.raises(BadQuery, match="at most"):
        Condition(text)


def test_mangled_text_is_a_condition_or_a_bad_query():
    random, outcomes = Random(1), set()
    for _ in range(1500):
        text = random_condition(random, ITEMS)
        at, other = random.randrange(len(text)), random.randrange(len(text))
        try:
            outcomes.add(len(holds(text[:at] + text[other:], ITEMS)))
        except BadQuery:
            outcomes.add("refused")
    assert outcomes == {1, "refused"}
