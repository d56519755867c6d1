import threading
from collections import Counter
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from miner import PaneTree, WindowTree, pack, trees_from_lines, unpack
from tests.miner.helpers import assert_right

BASKETS = [["a", "b", "c"], ["a", "b"], ["a", "b"], ["d"], ['\u00e9"', "a"], ["b", "c", "d", "e"]]


def build(baskets):
    return PaneTree.build(pack(baskets).baskets)


def contents(tree):
    return [unpack(basket) for basket in tree.lines().splitlines()]


def tally(baskets):
    return Counter(map(frozenset, baskets))


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.lists(st.text("ab\t\\\u00e9", min_size=1, max_size=2), min_size=1)))
def test_a_tree_keeps_its_baskets_also_through_bytes(baskets):
    tree = build(baskets)
    for each in (tree, PaneTree.from_bytes(tree.to_bytes()), PaneTree.from_lines(tree.lines())):
        assert len(each) == len(baskets)
        assert tally(contents(each)) == tally(baskets)


@pytest.mark.parametrize("size", [255, 256, 257, 65_535, 65_536, 65_537])
def test_bytes_hold_at_the_edges_of_integer_widths(size):
    baskets = [[str(number)] for number in range(size - 1)] + [["same"]] * size
    assert tally(contents(PaneTree.from_bytes(build(baskets).to_bytes()))) == tally(baskets)


@pytest.mark.parametrize("width", [8, 9, 16])
def test_serial_numbers_do_not_collide(width):
    """If their hashes did, this would take minutes."""
    baskets = [[f"{number:0{width}}"] for number in range(400_000)]
    tree = WindowTree(panes=1)
    slider = threading.Thread(target=tree.slide, args=(baskets,), daemon=True)
    slider.start()
    slider.join(20)
    assert tree.snapshot().items == 400_000


@pytest.mark.parametrize("lines", [b"a", b"a\t", b"a\n", b"\n", b"\t\n", b"a\t\t\n", b"a\t\n\n"])
def test_lines_that_are_not_packed_baskets_are_refused(lines):
    with pytest.raises(ValueError, match="packed basket"):
        PaneTree.from_lines(lines)
    with pytest.raises(ValueError, match="packed basket"):
        trees_from_lines([b"a\t\n", lines, b"a\t\n"])


@pytest.mark.parametrize("seed", range(4))
def test_trees_built_together_are_those_built_alone(seed):
    def lines(baskets):
        return b"\n".join([*pack(baskets).baskets, b""])

    pick = Random(seed)
    panes = [
        lines([pick.choices(range(items), k=pick.randint(1, 6)) for _ in range(baskets)])
        for items, baskets in ((pick.choice([2, 30, 9000]), pick.randrange(40)) for _ in range(300))
    ]
    panes += [b"a\t\n" * 4096, b"a\t\n" * 4097, lines([list(range(2600))]), lines([{"a": 2.5}])]
    pick.shuffle(panes)
    for together, alone in zip(
        trees_from_lines(panes), map(PaneTree.from_lines, panes), strict=True
    ):
        assert together.to_bytes() == alone.to_bytes()
        assert together.counts.tolist() == alone.counts.tolist()
        assert together.stretches.tolist() == alone.stretches.tolist()
        assert (together.longest, together.nbytes) == (alone.longest, alone.nbytes)


def test_cut_or_padded_bytes_are_refused():
    data = build(BASKETS).to_bytes()
    for damaged in [*(data[:length] for length in range(len(data))), data + b"\0", data * 2]:
        with pytest.raises(ValueError, match=r"(?i)pane|tree"):
            PaneTree.from_bytes(damaged)


def damaged_copies(data):
    random = Random(0)
    for place in range(len(data)):
        for value in {0, 1, 9, 0x5C, 0x80, 0xFF, data[place] ^ 1, (data[place] + 1) % 256}:
            yield data[:place] + bytes([value]) + data[place + 1 :]
        yield data[:place] + random.randbytes(len(data) - place)


def test_damaged_bytes_are_refused_or_are_a_sound_tree():
    """Checksums are the changelog's job. Here, no bytes may crash a kernel or mislead it."""
    refused = 0
    for damaged in damaged_copies(build(BASKETS).to_bytes()):
        try:
            tree = PaneTree.from_bytes(damaged)
        except ValueError:
            refused += 1
            continue
        if len(tree) < 1000:
            snapshot = WindowTree(panes=1).hold([[tree]])
            assert_right(snapshot, [contents(tree)], {"kind": "frequent", "min_count": 1})
    assert refused > 100
