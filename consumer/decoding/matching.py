"""The kernel that walks a trie of paths over each record's tokens."""

from typing import NamedTuple

import numpy as np

from consumer.decoding.buffers import NO_ROOM
from consumer.decoding.strings import SPACE
from consumer.decoding.tokens import LIST, OBJECT, OPEN_LIST, OPEN_OBJECT, TEXT
from miner.jit.compiling import Array, inlined, kernel
from miner.jit.instructions import eight_bytes, wrapping_add, wrapping_multiply

# What a path takes of a value that it reaches.
SINGLE = 0  # the value, into the record's own cell: the rest give hits
WHOLE = 1  # the value
SPREAD = 2  # a list's members, or else the value
UNPACK = 3  # the same, and also the members of a list inside a string
MEMBERS = 4  # a list's members, or else nothing

WANTED = -2  # the link of a TEXT that a path would step into, until it is opened


def _int32s(*names: str) -> np.dtype[np.void]:
    return np.dtype([(name, np.int32) for name in names])


# `line` is the member that the path's last wildcard took, and the label is a span of text.
HIT = _int32s("token", "line", "label", "label_end")
VISIT = _int32s("token", "line", "node")
NODE = _int32s("wildcard", "has_names", "opens", "index", "index_end", "goal", "goal_end")
INDEX = _int32s("index", "child")
GOAL = _int32s("take", "row", "label", "label_end")
NAME = np.dtype(
    [(name, np.int64) for name in ("head", "tail", "length", "start", "node", "child", "visit")]
)
_MIX = 0x2545F4914F6CDD1D


class Trie(NamedTuple):
    """Node 0 is the root, so a child of 0 is none."""

    nodes: Array
    names: Array
    """A hash table of the steps by name, at most a quarter full."""
    indexes: Array
    goals: Array
    text: Array
    """The names and the labels."""
    through_lists: bool
    """Whether a step by name also goes into each member of a list, as a dotted name does."""
    keeps_repeats: bool = False


@kernel
def match(
    text: Array,
    tape: Array,
    roots: Array,
    trie: Trie,
    visits: Array,
    hits: Array,
    bounds: Array,
    singles: Array,
    wanted: Array,
) -> int:
    """Record n gets `hits[bounds[n] : bounds[n + 1]]` and `singles[:, n]`. Gives the hits' number.

    Strings that must be opened first are linked to `WANTED`, and counted in `wanted[0]`.
    """
    size = 0
    for record in range(len(roots)):
        done, queued = 0, _queue(visits, 0, roots[record], roots[record], 0)
        while done < queued:
            token, line, number = visits[done].token, visits[done].line, visits[done].node
            node, inner = trie.nodes[number], token
            if node.opens and tape[token].kind == TEXT:
                inner = _inside(text, tape, token, wanted)
            if tape[inner].kind >= LIST:
                members = tape[inner].next - inner
                if max(queued, size) + members * (4 + node.goal_end - node.goal) >= len(hits):
                    return NO_ROOM
                if node.opens:
                    queued = _step(text, tape, trie, inner, line, number, visits, queued)
            if size + node.goal_end - node.goal >= len(hits):
                return NO_ROOM
            for place in range(node.goal, node.goal_end):
                goal = trie.goals[place]
                listed = inner if goal.take == UNPACK else token
                if goal.take == SINGLE:
                    singles[goal.row, record] = token
                elif goal.take != WHOLE and tape[listed].kind == LIST:
                    member = listed + 1
                    while member < tape[listed].next:
                        size = add_hit(hits, size, member, line, goal.label, goal.label_end)
                        member = tape[member].next
                elif goal.take != MEMBERS:
                    size = add_hit(hits, size, token, line, goal.label, goal.label_end)
            done += 1
        bounds[record + 1] = size
    return size


@inlined
def add_hit(hits: Array, size: int, token: int, line: int, label: int, label_end: int) -> int:
    hit = hits[size]
    hit.token, hit.line, hit.label, hit.label_end = token, line, label, label_end
    return size + 1


@inlined
def _queue(visits: Array, queued: int, token: int, line: int, node: int) -> int:
    visit = visits[queued]
    visit.token, visit.line, visit.node = token, line, node
    return queued + 1


@inlined
def _inside(text: Array, tape: Array, token: int, wanted: Array) -> int:
    """The JSON in a string, or the string itself."""
    string = tape[token]
    first = text[string.start]
    if not string.link and (first == OPEN_LIST or first == OPEN_OBJECT or first == SPACE):  # noqa: SIM109
        string.link = WANTED
        wanted[0] += 1
    return int(string.link) if string.link > 0 else token


@inlined
def _step(
    text: Array, tape: Array, trie: Trie, token: int, line: int, at: int, visits: Array, queued: int
) -> int:
    """Queue the members of a container that the steps from node `at` lead to."""
    node, is_object, first = trie.nodes[at], tape[token].kind == OBJECT, queued
    by_index = not is_object and node.index < node.index_end
    length = _length(tape, token) if by_index else 0
    member, position = token + 1, 0
    while member < tape[token].next:
        if node.wildcard:
            queued = _queue(visits, queued, member, member, node.wildcard)
        if node.has_names and is_object:
            name = trie.names[find_name(trie, at, text, tape[member].key, tape[member].key_end)]
            if name.child:
                is_seen = first <= name.visit < queued and visits[name.visit].node == name.child
                if is_seen and not trie.keeps_repeats:
                    visits[name.visit].token = member  # of a repeated key, the last counts
                else:
                    name.visit, queued = queued, _queue(visits, queued, member, line, name.child)
        elif node.has_names and trie.through_lists and at:
            queued = _queue(visits, queued, member, line, at)
        if by_index:
            for place in range(node.index, node.index_end):
                step = trie.indexes[place]
                if step.index + (length if step.index < 0 else 0) == position:
                    queued = _queue(visits, queued, member, line, step.child)
        member, position = tape[member].next, position + 1
    return queued


@inlined
def _length(tape: Array, token: int) -> int:
    member, length = token + 1, 0
    while member < tape[token].next:
        member, length = tape[member].next, length + 1
    return length


@inlined
def _ends_of(text: Array, start: int, end: int) -> tuple[int, int]:
    """The first and last eight bytes, which with its length tell a name of up to 16 from others."""
    if end - start >= 8:
        return eight_bytes(text, start), eight_bytes(text, end - 8)
    return eight_bytes(text, start) & (1 << 8 * (end - start)) - 1, 0


@inlined
def find_name(trie: Trie, node: int, text: Array, start: int, end: int) -> int:
    """The place in `trie.names` of the step from `node` by this name, or else an empty place."""
    head, tail = _ends_of(text, start, end)
    mixed = wrapping_add(wrapping_multiply(head, _MIX), tail) ^ node
    place: int = wrapping_multiply(mixed, _MIX) >> 44
    while True:
        place &= len(trie.names) - 1
        name = trie.names[place]
        if not name.child:
            return place
        if name.head == head and name.tail == tail and name.length == end - start:
            at = 8
            while at < name.length - 8 and text[start + at] == trie.text[name.start + at]:
                at += 1
            if at >= name.length - 8 and name.node == node:
                return place
        place += 1


@kernel
def add_name(trie: Trie, node: int, start: int, end: int, child: int) -> None:
    name = trie.names[find_name(trie, node, trie.text, start, end)]
    name.head, name.tail = _ends_of(trie.text, start, end)
    name.length, name.start, name.node, name.child = end - start, start, node, child
