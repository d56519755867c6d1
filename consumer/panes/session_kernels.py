"""Sessions in flat arrays. A session is the line items of one id that are less than a gap apart.

An id can have several open at once, since lines come out of order, and a line between two joins
them. A session is closed once the watermark reaches its `due`, even before `close` collects it.
"""

import sys
from typing import NamedTuple

import numpy as np

from consumer.batches.outcomes import Outcome
from miner import MAX_BASKET_ITEMS
from miner.jit.compiling import Array, inlined, kernel

NONE = -1
SESSIONS, OPEN, LINES, NEXT_DUE = range(4)

LINE = np.dtype([(name, "i8") for name in ("time", "watermark", "name", "next", "is_open")])
SESSION = np.dtype(
    [(name, "i8") for name in ("name", "first", "last", "due", "items", "head", "tail", "older")]
)

_GONE = sys.maxsize  # the `due` of a session that was collected, or joined to another
_TAB = ord("\t")
_TOO_MANY_ITEMS, _TOO_MANY_OPEN = int(Outcome.TOO_MANY_ITEMS), int(Outcome.TOO_MANY_OPEN_BASKETS)


class State(NamedTuple):
    lines: Array
    sessions: Array
    newest: Array
    """For each name, its newest session. That one's `older` is the next, and so on."""
    counts: Array
    """Sessions ever made, those open, their lines, and a bound on the earliest `due`."""


@kernel
def add(
    state: State, first: int, text: Array, ends: Array, gap: int, most_open: int, outcomes: Array
) -> None:
    """Put the lines from `first` on into sessions. `ends` has where each line's text ends."""
    for number in range(first, first + len(outcomes)):
        line, items = state.lines[number], 0
        for at in range(ends[number - 1] if number else 0, ends[number]):
            items += text[at] == _TAB
        joined = _items_near(state, number, gap)
        if joined and joined + items > MAX_BASKET_ITEMS:
            outcomes[number - first] = _TOO_MANY_ITEMS
        elif not joined and state.counts[OPEN] >= most_open:
            outcomes[number - first] = _TOO_MANY_OPEN
        else:
            session = state.sessions[_session_for(state, number, gap)]
            session.first, session.last = (
                min(session.first, line.time),
                max(session.last, line.time),
            )
            session.due = max(session.last + gap, line.watermark + 1)
            session.items += items
            line.next, line.is_open = session.head, 1
            session.head = number
            state.counts[LINES] += 1
            state.counts[NEXT_DUE] = min(state.counts[NEXT_DUE], session.due)


@inlined
def _is_near(state: State, session: int, line: int, gap: int) -> bool:
    near, time = state.sessions[session], state.lines[line].time
    return bool(near.first - gap < time < near.last + gap)


@inlined
def _items_near(state: State, line: int, gap: int) -> int:
    """The items in the sessions that this line would join. Closed ones leave its name's list."""
    name, items, newer = state.lines[line].name, 0, NONE
    session = state.newest[name]
    while session != NONE:
        due, older = state.sessions[session].due, state.sessions[session].older
        if state.lines[line].watermark < due < _GONE:
            items += state.sessions[session].items * _is_near(state, session, line, gap)
            newer = session
        elif newer == NONE:
            state.newest[name] = older
        else:
            state.sessions[newer].older = older
        session = older
    return items


@inlined
def _session_for(state: State, line: int, gap: int) -> int:
    """The one session that all those near this line become, or a new one."""
    name, time, found = state.lines[line].name, state.lines[line].time, NONE
    session = state.newest[name]
    while session != NONE:
        if _is_near(state, session, line, gap):
            if found == NONE:
                found = session
            else:
                _join(state, found, session)
        session = state.sessions[session].older
    if found == NONE:
        found = state.counts[SESSIONS]
        new = state.sessions[found]
        new.name, new.first, new.last, new.items = name, time, time, 0
        new.head, new.tail, new.older = NONE, line, state.newest[name]
        state.newest[name] = found
        state.counts[SESSIONS] += 1
        state.counts[OPEN] += 1
    return found


@inlined
def _join(state: State, kept: int, other: int) -> None:
    into, gone = state.sessions[kept], state.sessions[other]
    into.first, into.last = min(into.first, gone.first), max(into.last, gone.last)
    into.items += gone.items
    state.lines[into.tail].next = gone.head
    into.tail, gone.due = gone.tail, _GONE
    state.counts[OPEN] -= 1


@kernel
def close(
    state: State, closed: Array, starts: Array, ends: Array, lines: Array, sizes: Array
) -> int:
    """List these sessions' lines, and the size of each one's text. Returns how many lines."""
    listed = 0
    for place in range(len(closed)):
        session, size = state.sessions[closed[place]], 0
        line, session.due = session.head, _GONE
        while line != NONE:
            lines[listed], state.lines[line].is_open = line, 0
            listed, size = listed + 1, size + ends[line] - starts[line]
            line = state.lines[line].next
        sizes[place] = size
    state.counts[OPEN] -= len(closed)
    state.counts[LINES] -= listed
    return listed
