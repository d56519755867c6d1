from collections import Counter, defaultdict
from decimal import Decimal
from fractions import Fraction
from math import prod
from random import Random

import numpy as np
import pytest

from miner import PaneTree, pack, unpack
from miner.panes.factors import check_amounts
from miner.panes.subtracting import subtract

FACTORS = [
    *("0", "-0", "1", "3", "-2", "12", "2.55", "-0.85", "0.001", "19.990", "1e3", "2.5E-2"),
    *("0.30000000000000004", "999999999", "-999999999.999999999", "0.000000000000000001"),
]


def random_baskets(random, count, items="abcde", plain=0.1):
    def line():
        factors = random.choices(FACTORS, k=0 if random.random() < plain else random.randint(1, 2))
        return "\x1f".join([random.choice(items), *factors]) + "\t"

    return ["".join(line() for _ in range(random.randint(1, 4))).encode() for _ in range(count)]


def tally(baskets):
    """How many there are of each basket, and the sum of each of its items' amounts."""
    counts, sums = Counter(), defaultdict(Fraction)
    for basket in baskets:
        kind = frozenset(unpack(basket))
        counts[kind] += 1
        for line in basket.decode().split("\t")[:-1]:
            name, *factors = line.split("\x1f")
            sums[kind, name] += round(prod(map(Fraction, factors)), 18) if factors else 0
    return counts, {key: total for key, total in sums.items() if total}


def held(*trees):
    stored = [PaneTree.from_bytes(tree.to_bytes()) for tree in trees]
    return tally([basket for tree in stored for basket in tree.baskets()])


@pytest.mark.parametrize("seed", range(30))
def test_trees_keep_exact_sums_when_built_merged_and_stored(seed):
    random = Random(seed)
    parts = [
        random_baskets(random, random.choice([0, 1, 9, 300]), plain=random.choice([0, 0.2, 1]))
        for _ in range(random.randint(0, 4))
    ]
    trees = [PaneTree.build(part) for part in parts]
    assert [held(tree) for tree in trees] == [tally(part) for part in parts]
    assert held(PaneTree.merged(trees)) == tally([basket for part in parts for basket in part])


@pytest.mark.parametrize("seed", range(60))
def test_subtracting_leaves_the_other_baskets_and_their_amounts(seed):
    random = Random(seed)
    plain, items = random.choice([0, 0.5, 1]), random.choice(["ab", "abcde", "abcdefghijklmnop"])
    parts = [random_baskets(random, random.choice([1, 5, 40]), items, plain) for _ in range(3)]
    trees, left = [PaneTree.build(part) for part in parts], [b for part in parts for b in part]
    random.shuffle(left)
    while left:
        size = random.choice([0, 1, 3, 30])
        gone, left = left[:size], left[size:]
        trees = subtract(trees, PaneTree.build(gone))
        assert held(*trees) == tally(left)
        assert all(map(len, trees))


def test_subtracting_across_stretches_and_node_widths():
    baskets = [b"all\t%d\t" % number for number in range(65_537)]
    (tree,) = subtract([PaneTree.build(baskets)], PaneTree.build(baskets[5:7]))
    assert tree.nodes.itemsize == 2
    assert PaneTree.from_bytes(tree.to_bytes()).baskets() == baskets[:5] + baskets[7:]


def test_untouched_trees_are_the_same_objects():
    trees = [PaneTree.build(part) for part in ([b"a\tb\t"], [b"a\t", b"c\t"], [b"a\tb\tc\t"])]
    first, second, third = subtract(trees, PaneTree.build([b"a\t"]))
    assert (first, second.baskets(), third) == (trees[0], [b"c\t"], trees[2])


@pytest.mark.parametrize(
    ("removed", "fault"),
    [
        ([b"a\t"], "is not in"),
        ([b"z\t"], "is not in"),
        ([b"a\x1f2\tb\t"] * 2, "is not in"),
        ([b"a\x1f3\tb\t"], "other amounts"),
    ],
)
def test_subtracting_what_is_not_there_is_refused(removed, fault):
    with pytest.raises(ValueError, match=fault):
        subtract([PaneTree.build([b"a\x1f2\tb\t", b"c\t"])], PaneTree.build(removed))


def test_sums_pass_64_bits_without_loss():
    baskets = [b"a\x1f999999999999999999.999999999999999999\t"] * 5000
    assert held(PaneTree.merged([PaneTree.build(baskets)] * 3)) == tally(baskets * 3)


@pytest.mark.parametrize(
    "factors",
    [
        *(
            "",
            "-",
            "x",
            "1.",
            ".5",
            "01",
            "+1",
            "1 ",
            "1,5",
            "NaN",
            "1e",
            "1\x1f",
            "1e18",
            "1e99999",
        ),
        *("1000000000\x1f1000000000", "9" * 19, "0." + "1" * 200, "\x1f".join("1" * 9)),
    ],
)
def test_an_unsound_amount_is_named_and_never_sealed(factors):
    baskets = [b"a\x1f1.5\t", b"b\tc\x1f%b\t" % factors.encode(), b"", b"d\x1f1e-3\t"]
    ends = np.cumsum([len(basket) for basket in baskets])
    reasons = check_amounts(b"".join(baskets), np.append(0, ends[:-1]), ends)
    assert list(reasons) == [1]
    assert "amount" in reasons[1]
    with pytest.raises(ValueError, match="amount"):
        PaneTree.build(baskets[:2])


@pytest.mark.parametrize("neighbour", [["a"], [object()]])
def test_a_mapping_is_a_basket_with_amounts(neighbour):
    good = [{"a": 2, "b": -0.1, "c": 1e-7}, {"a": None, "": 3}, {}]
    bad = [{"a": "2"}, {"a": True}, {"a": float("nan")}, {"a": 10**18}, {"a": [1]}]
    packed = pack([*good, *bad, neighbour])
    assert packed.refused.keys() - {8} == {3, 4, 5, 6, 7}
    assert tally(packed.baskets[:3]) == tally([b"a\x1f2\tb\x1f-0.1\tc\x1f1e-7\t", b"a\t", b""])


def test_amounts_may_be_decimals_and_numpy_numbers():
    (basket,) = pack([{7: Decimal("1.10"), "7": np.int8(2), "b": np.float32(0.1)}]).baskets
    assert tally([basket]) == tally([b"7\x1f3.1\tb\x1f0.1\t"])


def test_cut_or_padded_amounts_are_refused():
    data = PaneTree.build([b"a\x1f2\tb\x1f300\t"]).to_bytes()
    for damaged in (data[:-1], data[:-5], data + b"\0", data + b"\0\3"):
        with pytest.raises(ValueError, match="pane"):
            PaneTree.from_bytes(damaged)
