"""Random conditions, each as its text and as a plain function of a basket (a set of items)."""

import operator
import re
from decimal import Decimal

_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_OPERATORS = {"=": operator.eq, "<": operator.lt, "<=": operator.le}
_OPERATORS |= {">": operator.gt, ">=": operator.ge}


class Written(str):
    """A condition's text, with its meaning and the fields and items that it names."""

    def __new__(cls, text, meets, *parts, fields=(), items=()):
        self = super().__new__(cls, text)
        self.meets = meets
        self.fields = {*fields}.union(*(part.fields for part in parts))
        self.items = {*items}.union(*(part.items for part in parts))
        return self


def random_condition(random, items, depth=2):
    """A condition on these items, and on the fields and values of those that have them."""
    if depth and random.random() < 0.5:
        parts = [random_condition(random, items, depth - 1) for _ in range(random.randint(2, 3))]
        word, join = random.choice((("AND", all), ("or", any)))
        text = f" {word} ".join(f"({part})" for part in parts)
        condition = Written(text, lambda basket: join(p.meets(basket) for p in parts), *parts)
    else:
        condition = _random_test(random, items)
    return _negated(condition, f"NOT ({condition})") if random.random() < 0.2 else condition


def _negated(condition, text):
    return Written(text, lambda basket: not condition.meets(basket), condition)


def _random_test(random, items):
    item = random.choice(items)
    sign, compare = random.choice(list(_OPERATORS.items()))
    if random.random() < 0.1:
        size = random.randint(0, 5)
        return Written(f"size() {sign} {size}", lambda basket: compare(len(basket), size))
    if "=" not in item[1:] or random.random() < 0.1:
        return Written(f"has({_quoted(item)})", lambda basket: item in basket, items=[item])
    field = item.partition("=")[0]
    name = field if re.fullmatch(r"[a-z.]+", field) else _quoted(field, '"')
    pool = _values(field, items)
    numbers = [value for value in pool if _NUMBER.fullmatch(value)]
    as_numbers = bool(numbers) and random.random() < 0.7
    first, second = random.choices(numbers if as_numbers else pool, k=2)
    spelt, read = (str, Decimal) if as_numbers else (_quoted, str)

    def test(text, accepts, is_numeric=as_numbers):
        def meets(basket):
            values = _values(field, basket)
            if is_numeric:
                values = map(Decimal, filter(_NUMBER.fullmatch, values))
            return any(map(accepts, values))

        return Written(f"{name} {text}", meets, fields=[field])

    like = "".join(random.choice((letter, letter, "_", "%")) for letter in first)
    regex = "".join({"%": ".*", "_": "."}.get(letter) or re.escape(letter) for letter in like)
    negatable = [
        test(f"IN ({spelt(first)}, {spelt(second)})", lambda v: v in (read(first), read(second))),
        test(
            f"BETWEEN {spelt(first)} AND {spelt(second)}",
            lambda value: read(first) <= value <= read(second),
        ),
        test(f"LIKE {_quoted(like)}", lambda value: re.fullmatch(regex, value, re.DOTALL), False),
    ]
    present = test("IS NOT NULL", lambda value: True, False)
    equal = test(f"= {spelt(first)}", lambda value: value == read(first))
    return random.choice(
        [
            *[test(f"{sign} {spelt(first)}", lambda value: compare(value, read(first)))] * 5,
            *negatable,
            *(_negated(each, f"{name} NOT{each[len(name) :]}") for each in negatable),
            present,
            _negated(present, f"{name} is null"),
            _negated(equal, f"{name} != {spelt(first)}"),
        ]
    )


def _values(field, items):
    return [item[len(field) + 1 :] for item in items if item.startswith(f"{field}=")]


def _quoted(text, quote="'"):
    return quote + text.replace(quote, 2 * quote) + quote
