from datetime import UTC, date, datetime

import pytest

from consumer.decoding.times import TimeReader

NOON = 1_714_564_800_000  # 2024-05-01T12:00:00Z


@pytest.mark.parametrize(
    ("value", "options", "expected"),
    [
        ("2024-05-01T12:00:00Z", {}, NOON),
        ("2024-05-01 12:00:00", {}, NOON),
        ("2024-05-01T14:00:00.123456789+02:00", {}, NOON + 123),
        ("2024-05-01T13:00", {"zone": "Europe/London"}, NOON),
        ("2024-05-01T12:00Z", {"zone": "Asia/Tokyo"}, NOON),
        ("01-05-2024 12:00", {"format": "%d-%m-%Y %H:%M"}, NOON),
        (2024050112, {"format": "%Y%m%d%H"}, NOON),
        (NOON // 1000, {"unit": "s"}, NOON),
        (1.001, {"unit": "s"}, 1001),
        (str(NOON), {"unit": "ms"}, NOON),
        (NOON * 1000 + 999, {"unit": "us"}, NOON),
        (f"{NOON}999999", {"unit": "ns"}, NOON),
        (float(NOON * 10**6), {"unit": "ns"}, NOON),
        (datetime(2024, 5, 1, 12, tzinfo=UTC), {}, NOON),
        (date(2024, 5, 1), {}, NOON - 12 * 3_600_000),
    ],
)
def test_reads_a_time_and_what_it_writes(value, options, expected):
    reader = TimeReader(**options)
    assert reader.read(value) == expected
    assert reader.read(reader.write(expected)) == expected


@pytest.mark.parametrize(
    ("value", "options", "message"),
    [
        (NOON, {}, "say with input.time_unit"),
        ("20240501", {}, "say with input.time_unit"),
        ("01/02/2024", {}, "not ISO 8601: state its form with input.time_format"),
        (NOON, {"unit": "s"}, "outside the years 1970 to 9999: check input.time_unit"),
        (-1, {"unit": "s"}, "outside the years"),
        (1e300, {"unit": "s"}, "outside the years"),
        ("0001-01-01T00:00+14:00", {}, "outside the years"),
        (None, {}, "missing"),
        (" ", {}, "missing"),
        (True, {"unit": "s"}, "not text or a number"),
    ],
)
def test_a_bad_time_says_why(value, options, message):
    with pytest.raises(ValueError, match=message):
        TimeReader(**options).read(value)
