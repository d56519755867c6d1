"""What the windows of a whole stream should be, worked out in one go from the definitions."""

from collections import defaultdict
from itertools import groupby
from operator import itemgetter


def count_windows(baskets, panes, size):
    """{last pane: the window's panes}"""
    cut = [baskets[start : start + size] for start in range(0, len(baskets) - size + 1, size)]
    return {last: cut[max(0, last + 1 - panes) : last + 1] for last in range(len(cut))}


def time_windows(timed_baskets, panes, size, sealed_through, every=1):
    """{last pane: the window's panes} of what `every_panes` publishes, if no basket straggles."""
    by_pane = defaultdict(list)
    for time, basket in timed_baskets:
        by_pane[time // size].append(basket)
    # Those that hold a basket, and the next one that is due after any such.
    reached = {pane + ahead for pane in by_pane for ahead in range(panes + every)}
    first = min(by_pane, default=0)
    return {
        last: [by_pane.get(pane, []) for pane in range(max(first, last + 1 - panes), last + 1)]
        for last in sorted(reached)
        if (last + 1) % every == 0 and last <= sealed_through
    }


def gathered(line_items, gap):
    """(closing time, basket) for (time, basket id, items), in the order of closing."""
    closed = []
    for id, lines in groupby(sorted(line_items, key=itemgetter(1, 0)), key=itemgetter(1)):
        sessions = []
        for time, _, items in lines:
            if not sessions or time >= sessions[-1][0]:
                sessions.append([None, id, []])
            sessions[-1][0] = time + gap
            sessions[-1][2] += items
        closed += sessions
    return [(time, items) for time, _, items in sorted(closed)]


def replaced_in_count_panes(records, panes, size):
    """For (id, basket or None): each window as sealed; and the last one, with the open pane."""
    held, windows = [{}], []

    def baskets(some):
        return [[*filter(None, pane.values())] for pane in some]

    for id, basket in records:
        known = next((pane for pane in held[-panes - 1 :] if id in pane), None)
        if known is not None:
            known[id] = basket
        elif basket:
            held[-1][id] = basket
        if len(held[-1]) == size:
            windows.append(baskets(held[-panes:]))
            held.append({})
    return windows, baskets(held[-panes - 1 :])
