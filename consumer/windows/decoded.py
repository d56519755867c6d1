"""From what the decoder found to the core's records."""

from typing import Any

from consumer.reading.decoder import Decoded
from consumer.windows.records import Flaw, Records


def to_records(decoded: Decoded, **columns: list[Any] | None) -> Records:
    """`columns` come from the messages. A time or basket id in the value wins over them."""
    found = {"times": decoded.times, "basket_ids": decoded.basket_ids}
    columns |= {name: column for name, column in found.items() if column is not None}
    records = Records.of(decoded.baskets, **columns)
    for place, reason in decoded.skipped.items():
        records.flaws[place] = Flaw(reason)
    for place, detail in decoded.unreadable.items():
        records.flaws[place] = Flaw("unreadable", detail)
    return records
