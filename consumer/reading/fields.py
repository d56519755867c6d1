"""Fields as text: `field=value` items, filters, and the paths that a record has."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from itertools import islice
from typing import Any
from uuid import UUID

from consumer.reading.paths import JsonPath

MOST_PATHS_SHOWN = 30
DEEPEST_PATH_SHOWN = 6


def as_text(value: object) -> str | None:
    """A scalar as JSON spells it, without quotes. None for anything else."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and value.is_integer():
        # 500.0 and 500 are one JSON number. A much larger one may have been rounded in parsing.
        return str(int(value)) if abs(value) < 2**63 else None
    if isinstance(value, str | int | float | Decimal | UUID):
        return str(value)
    return value.isoformat() if isinstance(value, date | time) else None


class Fields:
    """Makes a `name=value` item of each value at each path."""

    def __init__(self, paths: Mapping[str, str]) -> None:
        self._paths = {f"{name}=": JsonPath(path) for name, path in paths.items()}

    def items(self, records: Sequence[Any]) -> list[Sequence[Any]]:
        """Each record's items. A value that can't be text stays as it is, for `pack` to refuse."""
        plain: list[list[str | None]] = []
        listed: list[list[list[Any]]] = []
        for prefix, path in self._paths.items():
            values = path.values(records)
            types = set(map(type, values))
            if types == {str}:
                plain.append([value and prefix + value for value in values])
            elif types <= {str, int, type(None)}:
                plain.append([f"{prefix}{v}" if v or v == 0 else None for v in values])
            else:
                listed.append([_items(prefix, value) for value in values])
        rows: list[Sequence[Any]] = [*zip(*plain, strict=True)] if plain else [()] * len(records)
        for column in listed:
            rows = unions(rows, column)
        return rows


def unions(these: Sequence[Sequence[Any]], those: Sequence[Sequence[Any]]) -> list[Sequence[Any]]:
    return [[*some, *more] for some, more in zip(these, those, strict=True)]


def _items(prefix: str, value: Any) -> list[Any]:
    items = []
    for member in value if type(value) is list else (value,):
        text = member if type(member) is str else as_text(member)
        items.append(prefix + text if text else member)
    return items


class Filter:
    """`where` and `where_not`. Values are compared as text, so 7 matches "7", as items do."""

    def __init__(
        self, where: Mapping[str, Sequence[object]], where_not: Mapping[str, Sequence[object]]
    ) -> None:
        self._tests = [
            (JsonPath(path), {as_text(choice) for choice in choices}, must_match)
            for table, must_match in ((where, True), (where_not, False))
            for path, choices in table.items()
        ]

    def rejects(self, records: Sequence[Any]) -> set[int]:
        """The places of the records to skip."""
        rejected: set[int] = set()
        for path, choices, must_match in self._tests:
            rejected.update(
                place
                for place, value in enumerate(path.values(records))
                if (value in choices if type(value) is str else _matches(value, choices))
                is not must_match
            )
        return rejected


def _matches(value: Any, choices: set[str | None]) -> bool:
    return not choices.isdisjoint(map(as_text, value if type(value) is list else (value,)))


def describe_paths(records: Sequence[Any]) -> str:
    """The paths at which these records have a value, to help with a wrong one."""
    every = (path for record in records for path in _paths(record, "$", DEEPEST_PATH_SHOWN))
    paths = list(dict.fromkeys(islice(every, 100 * MOST_PATHS_SHOWN)))
    more = ", ..." if len(paths) > MOST_PATHS_SHOWN else ""
    return ", ".join(paths[:MOST_PATHS_SHOWN]) + more if paths else "none"


def _paths(value: Any, path: str, depth: int) -> Iterator[str]:
    if depth and type(value) is dict:
        for name, member in value.items():
            step = f".{name:.60}" if name.isidentifier() else f"[{name[:60]!r}]"
            yield from _paths(member, path + step, depth - 1)
    elif depth and type(value) is list:
        for member in value[:3]:
            yield from _paths(member, f"{path}[*]", depth - 1)
    elif value is not None:
        yield path
