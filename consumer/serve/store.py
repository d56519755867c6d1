"""Which schedules there are, and their results, as the output topic tells them."""

import threading
import uuid
from collections import OrderedDict
from collections.abc import Iterable
from itertools import count, islice
from typing import Any

from consumer.client import PublishedResult
from consumer.client.result import Fields
from consumer.serve.series import Series, Summary, partners_of
from consumer.settings import Schedule

HISTORY_RESULTS = 120
MOST_BYTES = 256 * 1024 * 1024
MOST_KEYS_LISTED = 200


class ResultStore:
    """Safe for any thread. Past `MOST_BYTES` it forgets the keys that have been quiet longest."""

    def __init__(self, schedules: Iterable[Schedule]) -> None:
        self._in_settings = {
            each.id: each.model_dump(mode="json", exclude_unset=True) for each in schedules
        }
        self._added: dict[str, Fields | None] | None = None
        """Those added live, with the definitions that we saw. None until a reply lists them."""
        self._removed: set[str] = set()
        self._series: OrderedDict[tuple[str, str | None], Series] = OrderedDict()
        self._keys: dict[str, dict[str | None, None]] = {}
        self._nbytes = 0
        self._later, self._earlier = count(1), count(-1, -1)
        self._changing = threading.Lock()
        self.generation = uuid.uuid4().hex
        """Changes whenever a history gains anything but a newest result."""

    def find(self, id: str, key: str | None) -> Series | None:
        return self._series.get((id, key))

    def missing(self) -> set[str]:
        """The schedules that are known to run, and have no result here."""
        with self._changing:
            return self._known().keys() - self._keys.keys()

    def schedules(self) -> list[Fields]:
        """Each in the shape of `[[schedule]]`, as far as it is known, and with its `keys`."""
        with self._changing:
            known = self._known()
            listed = []
            for id in [*known, *sorted(self._keys.keys() - known.keys())]:
                keys = list(islice(self._keys.get(id, ()), MOST_KEYS_LISTED))
                shown = {"query": self._series[id, keys[0]].newest.head["query"]} if keys else {}
                if schedule := (known.get(id) or {}) | shown:
                    is_removable = id not in self._in_settings
                    listed.append(schedule | {"id": id, "keys": keys, "is_removable": is_removable})
            return listed

    def add(self, result: PublishedResult) -> None:
        """Take the newest result of the output topic. One thread calls this."""
        if (ids := result.head.get("schedules")) is not None:
            self._set_added(ids, result.head.get("schedule"))
        if result.head["trigger"] != "schedule" or result.id in self._removed:
            return
        before = self.find(str(result.id), result.key)
        if before and before.newest.head["query"] != result.head["query"]:
            before, self.generation = None, uuid.uuid4().hex
        partners = partners_of(result) or (before.partners if before else None)
        history = (*(before.history if before else ()), Summary.of(result, next(self._later)))
        with self._changing:
            self._put(Series(result, partners, history[-HISTORY_RESULTS:]))

    def add_earlier(self, result: PublishedResult) -> None:
        """Take a result that is older than all those taken so far."""
        id = str(result.id)
        with self._changing:
            if (ids := result.head.get("schedules")) is not None:
                self._added = dict.fromkeys(ids) if self._added is None else self._added
                if (echo := result.head.get("schedule")) and echo["id"] in self._added:
                    self._added[echo["id"]] = self._added[echo["id"]] or echo
            has_gone = self._added is not None and id not in self._known() | self._keys
            if result.head["trigger"] != "schedule" or has_gone or self._nbytes >= MOST_BYTES:
                return
            series = self.find(id, result.key) or Series(result, partners_of(result), ())
            is_same_query = series.newest.head["query"] == result.head["query"]
            if is_same_query and len(series.history) < HISTORY_RESULTS:
                summary = Summary.of(result, next(self._earlier))
                partners = series.partners or partners_of(result)
                self._put(Series(series.newest, partners, (summary, *series.history)))
                self.generation = uuid.uuid4().hex

    def _known(self) -> dict[str, Any]:
        return self._in_settings | (self._added or {})

    def _set_added(self, ids: list[str], newest: Fields | None) -> None:
        with self._changing:
            before = self._added or {}
            self._added = {id: before.get(id) for id in ids}
            if newest:
                self._added[newest["id"]] = newest
            # A result that was being mined when its schedule was removed may still come.
            self._removed = before.keys() - self._added.keys()
            for id in self._keys.keys() - self._known().keys():
                for key in list(self._keys[id]):
                    self._drop(id, key)

    def _put(self, series: Series) -> None:
        name = str(series.newest.id), series.newest.key
        before = self._series.get(name)
        self._nbytes += series.nbytes - (before.nbytes if before else 0)
        self._series[name] = series
        self._series.move_to_end(name)
        self._keys.setdefault(name[0], {})[name[1]] = None
        while self._nbytes > MOST_BYTES:
            keyed = (other for other in self._series if other[1] is not None and other != name)
            if (quietest := next(keyed, None)) is None:
                break
            self._drop(*quietest)

    def _drop(self, id: str, key: str | None) -> None:
        self._nbytes -= self._series.pop((id, key)).nbytes
        del self._keys[id][key]
        if not self._keys[id]:
            del self._keys[id]
