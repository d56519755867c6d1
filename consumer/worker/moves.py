"""What moved: the patterns that entered and left a schedule's top k since its last result."""

from collections.abc import Sequence

import orjson

from consumer.settings import Schedule
from consumer.windows.records import Key
from consumer.windows.rows import Edit, Rows, delete, lines_of, rows_of, to_fields, to_lines
from miner import Result


class Moves:
    """Remembers each top-k schedule's last patterns, for each key."""

    def __init__(self, schedules: Sequence[Schedule], rows: Rows) -> None:
        self._queries = {
            schedule.id: to_fields(schedule.query.model_dump(mode="json", exclude_defaults=True))
            for schedule in schedules
            if schedule.query.top_k
        }
        self._last: dict[tuple[Key, str], list[bytes]] = {}
        self.outdated: list[Edit] = []
        """Deletes what was kept for a schedule that has gone, or now asks something else."""
        for (key, id), query, row in rows_of(rows, "leaders"):
            if id in self._queries and query == orjson.loads(self._queries[id]):
                self._last[key, id] = lines_of(row)
            else:
                self.outdated.append(delete(("leaders", key, id)))

    def compare(self, key: Key, id: str, result: Result) -> tuple[dict[str, list[bytes]], Edit]:
        """The result's `entered` and `left`, and the edit to `remember` once it is sure to go."""
        now, before = result.identities(), self._last.get((key, id), [])
        is_now, was_before = set(now), set(before)
        moved = {
            "entered": [pattern for pattern in now if pattern not in was_before],
            "left": [pattern for pattern in before if pattern not in is_now],
        }
        return moved, Edit(("leaders", key, id), self._queries[id], to_lines(now))

    def remember(self, edit: Edit) -> None:
        self._last[edit.name[1:]] = lines_of(edit)

    def forget(self, key: Key) -> list[Edit]:
        for id in self._queries:
            self._last.pop((key, id), None)
        return [delete(("leaders", key, id)) for id in self._queries]
