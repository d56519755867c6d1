"""The kernels against plain Python, on seeded JSON that is spelt oddly and then damaged."""

import json
import random
from decimal import Decimal

import orjson
import pytest

from consumer.batches.batch import NO_TIME
from consumer.decoding.times import TimeReader
from miner import MAX_ITEM_BYTES, pack, unpack
from tests.support.decoding import damaged, decode, outcomes

KEYS = ["a", "b", "a.b", "", "é", 'q"', "a_long_name_for_a_field"]
CHARACTERS = 'ab "\\/\n\t\x00\x1f\x7fé€😀'
NUMBERS = [
    *("0", "-0", "7", "-12", "123456789012345678901234", "0.0", "-0.0", "1.50", "500.0", "0.0001"),
    *("0.00001", "-0.05", "1e3", "1E-7", "2.5e+1", "0.1000000000000000055", "123456789012345.6"),
    *("0.30000000000000004", "1e22", "1e16"),
]


def spelt(chance, depth=0):
    space = chance.choice(["", "", " ", "\r\n\t"])
    match chance.randrange(7 if depth < 3 else 4) if depth else 6:
        case 0:
            return chance.choice(["null", "true", "false"])
        case 1:
            return chance.choice(NUMBERS)
        case 2 | 3:
            return string(chance, "".join(chance.choices(CHARACTERS, k=length(chance))))
        case 4:
            return (
                f"[{space}{','.join(spelt(chance, depth + 1) for _ in range(chance.randrange(4)))}]"
            )
    keys = chance.sample(KEYS, chance.randrange(5))
    members = [f"{string(chance, key)}{space}:{space}{spelt(chance, depth + 1)}" for key in keys]
    return f"{space}{{{f'{space},'.join(members)}}}{space}"


def length(chance):
    return chance.choice([0, 1, 2, 3, 15, 16, 17, 40, chance.randrange(600, 700)])


def string(chance, text):
    written = json.dumps(text, ensure_ascii=chance.random() < 0.5)
    return written.replace("/", r"\/").replace("e9", "E9") if chance.random() < 0.5 else written


def messages(seed):
    chance = random.Random(seed)
    whole = [spelt(chance).encode() for _ in range(1500)]
    return whole + [damaged(chance, value) for value in whole]


def parsed(value):
    """None for what is not JSON, or what the model leaves aside: repeated keys and infinities."""
    try:
        orjson.loads(value)
    except orjson.JSONDecodeError as error:
        return ... if "infinity" in str(error) else None
    repeats = []
    record = json.loads(
        value,
        object_pairs_hook=lambda pairs: (
            repeats.append(len(dict(pairs)) < len(pairs)) or dict(pairs)
        ),
    )
    return ... if any(repeats) or not isinstance(record, dict) else record


def leaves(value, name):
    if isinstance(value, dict):
        for key, member in value.items():
            yield from leaves(member, key if name is None else f"{name}.{key}")
    elif isinstance(value, list):
        for member in value:
            yield from leaves(member, name)
    elif value is not None and value != "":
        yield name, value


def field_item(name, value):
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**63:
        value = int(value)
    item = f"{name}={json.dumps(value) if isinstance(value, bool) else value}".encode()
    if len(item) <= MAX_ITEM_BYTES:
        return item.decode()
    return item[: MAX_ITEM_BYTES - 3].decode(errors="ignore") + "…"


def test_every_field_is_what_python_reads():
    values = messages(1)
    found = outcomes(decode(*values, fields=["*"], ignore=["b.a", "*field"]))
    assert 300 < sum("not JSON" in each for each in found) < 1500
    for value, outcome in zip(values, found, strict=True):
        if (record := parsed(value)) is None:
            assert "not JSON" in outcome, value
        elif record is not ...:
            expected = {
                field_item(name, leaf)
                for name, leaf in leaves(record, None)
                if not f"{name}.".startswith("b.a.") and "field." not in f"{name}."
            }
            assert outcome == (sorted(expected) or "empty"), value


def test_items_are_what_pack_makes_of_them():
    values = messages(2)
    for value, outcome in zip(values, outcomes(decode(*values, items="$[*]")), strict=True):
        if (record := parsed(value)) not in (None, ...):
            (basket,), refused = pack([list(record.values())])
            if refused:
                assert isinstance(outcome, str), value
                assert "item" in outcome, value
            else:
                assert outcome == (sorted(unpack(basket)) or "empty"), value


def test_a_record_keeps_its_own_json_for_a_dead_letter():
    values = [b"[%b]" % value for value in messages(3)[:1500]]
    kept = decode(*values, records="$[*]", items="a").values.tolist()
    assert list(map(orjson.loads, kept)) == [orjson.loads(value)[0] for value in values]


@pytest.mark.parametrize("unit", [None, "s", "ms", "us", "ns"])
@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_times_are_what_the_time_reader_reads(unit, zone):
    chance, reader = random.Random(4), TimeReader(unit, None, zone)
    times = []
    for _ in range(400):
        year, month, day = (chance.randint(*each) for each in ((1968, 2404), (0, 13), (0, 32)))
        clock = ":".join(f"{chance.randint(0, most):02}" for most in (24, 60, 60))
        fraction = chance.choice(["", ".5", ".123", ".123456789", ","])
        offset = chance.choice(["", "Z", "z", "+02:00", "-0930", "+24:00", "+01", " "])
        text = f"{year}-{month:02}-{day:02}{chance.choice('T _')}{clock}{fraction}{offset}"
        number = Decimal(chance.randrange(10 ** chance.randint(1, 15))).scaleb(
            chance.randint(-4, 8)
        )
        times += [f'"{text}"', f'"{number:f}"', f"{number:f}", f"-{number:f}"]
    values = [b'{"items": ["a"], "at": %b}' % time.encode() for time in times]
    values += [value[:23] + damaged(chance, value[23:-1]) + b"}" for value in values]
    batch = decode(*values, time="at", time_unit=unit, time_zone=zone)
    assert batch.sound.sum() > 100
    for value, time, is_sound in zip(values, batch.times.tolist(), batch.sound, strict=True):
        if (record := parsed(value)) not in (None, ...):
            try:
                expected = reader.read(record["at"])
            except ValueError:
                expected = NO_TIME
            assert (time, is_sound) == (expected, expected != NO_TIME), value
