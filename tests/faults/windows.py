"""The windows that the fault tests run, and the audit of each kind."""

from tests.faults.audit import audit, baskets_of
from tests.faults.traffic import QUERY
from tests.support.window_model import time_windows

SCHEDULE = [{"id": "top", "every_panes": 1, "query": QUERY}]
PANES, PANE_BASKETS, PANE_MS, GAP_MS = 3, 50, 2000, 700
COUNT_PANES = {"panes": PANES, "pane_baskets": PANE_BASKETS}
# No partition goes idle, so the windows depend on the data alone.
TIME_PANES = {"panes": PANES, "pane_seconds": 2, "grace_seconds": 0.5, "idle_seconds": 10**6}


def audit_by_offsets(deployment, records):
    baskets = baskets_of(records)

    def window_of(result):
        window = result["window"]
        named = [
            basket.body["items"]
            for basket in baskets
            if basket.offset in range(*window["offsets"].get(str(basket.partition), (0, 0)))
        ]
        assert len(named) == min(window["last_pane"] + 1, PANES) * PANE_BASKETS
        # And every basket before the window's end is in one pane, no more and no less.
        ends = {int(partition): end for partition, (_, end) in window["offsets"].items()}
        counted = sum(basket.offset < ends.get(basket.partition, 0) for basket in baskets)
        assert counted == (window["last_pane"] + 1) * PANE_BASKETS
        return [named]

    audit(deployment, records, {None: range(len(baskets) // PANE_BASKETS)}, window_of)


def audit_by_time(deployment, records, timed_baskets, last_time):
    sealed_through = (last_time - 500) // PANE_MS - 1
    windows = time_windows(timed_baskets, PANES, PANE_MS, sealed_through)

    def window_of(result):
        return windows.get(result["window"]["last_pane"], [])

    audit(deployment, records, {None: windows}, window_of)
