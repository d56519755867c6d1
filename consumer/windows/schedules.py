"""A shard's schedules, from the settings and from requests, and what each last found."""

from collections.abc import Mapping, Sequence
from typing import Any

from consumer.changelog.rows import Key, LastTop, LiveSchedule, delete, put, rows_of
from consumer.changelog.store import Store
from consumer.settings import Schedule


class Schedules:
    def __init__(self, fixed: Sequence[Schedule], store: Store) -> None:
        self._store = store
        self._fixed = {schedule.id: schedule for schedule in fixed}
        self._live: dict[str, Schedule] = {}
        for id, fields in list(rows_of(store.rows, LiveSchedule)):
            if id in self._fixed:
                store.stage([delete(LiveSchedule, id)])
            else:
                self._live[id] = Schedule.model_validate(fields)
        self._all = self._fixed | self._live
        self._tops: dict[str, dict[Key, LastTop]] = {}
        for row in list(rows_of(store.rows, LastTop)):
            self._tops.setdefault(row.schedule, {})[row.key] = row
        for id in self._tops.keys() - self._all.keys():
            self._forget_tops(id)

    @property
    def by_id(self) -> Mapping[str, Schedule]:
        """It is replaced, never changed, so any thread may go through it."""
        return self._all

    @property
    def added(self) -> list[dict[str, Any]]:
        return [_as_json(schedule) for schedule in self._live.values()]

    def add(self, schedule: Schedule, most: int) -> str | None:
        """Returns why it can't, if so."""
        if schedule.id not in self._live and len(self._live) >= most:
            return f"{most} schedules have been added already (limits.live_schedules): remove one"
        self._live[schedule.id] = schedule
        self._all = self._fixed | self._live
        self._store.stage([put(LiveSchedule(schedule.id, _as_json(schedule)))])
        return None

    def remove(self, id: str) -> str | None:
        """Returns why it can't, if so."""
        if self._live.pop(id, None) is None:
            return f"no schedule with the id {id!r} has been added"
        self._all = self._fixed | self._live
        self._store.stage([delete(LiveSchedule, id)])
        self._forget_tops(id)
        return None

    def diff_top(
        self, key: Key, schedule: Schedule, patterns: Sequence[bytes]
    ) -> tuple[dict[str, list[bytes]], LastTop]:
        """`entered` and `left` since this query's last result, and the row for this one."""
        query = schedule.query.model_dump(mode="json", exclude_defaults=True)
        last = self._tops.get(schedule.id, {}).get(key)
        before = bytes(last.text).split(b"\n")[:-1] if last and last.query == query else []
        is_now, was_before = set(patterns), set(before)
        moved = {
            "entered": [pattern for pattern in patterns if pattern not in was_before],
            "left": [pattern for pattern in before if pattern not in is_now],
        }
        return moved, LastTop(key, schedule.id, query, b"\n".join([*patterns, b""]))

    def remember_top(self, row: LastTop) -> None:
        """The next diff is against this. `store_top` follows when its result is committed."""
        self._tops.setdefault(row.schedule, {})[row.key] = row

    def store_top(self, row: LastTop) -> None:
        if row.schedule in self._all:
            self._store.stage([put(row)])
        else:
            self._forget_tops(row.schedule)

    def forget(self, key: Key) -> None:
        for id, tops in self._tops.items():
            tops.pop(key, None)
            self._store.stage([delete(LastTop, key, id)])

    def _forget_tops(self, id: str) -> None:
        self._store.stage([delete(LastTop, key, id) for key in self._tops.pop(id, ())])


def _as_json(schedule: Schedule) -> dict[str, Any]:
    return schedule.model_dump(mode="json", exclude_unset=True, exclude_none=True)
