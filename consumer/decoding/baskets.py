"""Each record's basket, from `items`, `amount`, `fields` and `ignore`."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np

import miner
from consumer.batches.texts import Texts
from consumer.decoding.amounts import Amounts
from consumer.decoding.document import Document
from consumer.decoding.matching import MEMBERS, SINGLE
from consumer.decoding.packing import Packed, Packer, unions
from consumer.decoding.selection import Found, Goal, Selector
from consumer.decoding.subtrees import FAULTS, Subtrees
from consumer.decoding.tokens import LIST, NULL
from consumer.settings.input import InputSettings
from consumer.settings.paths import JsonPath, Steps, is_pattern
from miner.jit.compiling import Array

ITEMS: Steps = ("items",)
MAX_WITH_REPEATS = 100 * miner.MAX_BASKET_ITEMS


class BasketReader:
    """`singles` are more paths to find in the same pass, each with one value in a record."""

    def __init__(self, settings: InputSettings, singles: Sequence[Steps]) -> None:
        self.ignored = [
            each if is_pattern(each) else JsonPath(each).name for each in settings.ignore
        ]
        fields = settings.fields.items()
        self.patterns = [name for name, path in fields if name == path and is_pattern(name)]
        self.fields = {
            name: JsonPath(path)
            for name, path in fields
            if name not in self.patterns and not _fits(name, self.ignored)
        }
        self.items = JsonPath(settings.items) if settings.items else None
        self._is_default = not (settings.items or settings.fields)
        goals = [Goal(steps, SINGLE) for steps in singles]
        goals += [Goal.field(name, path) for name, path in self.fields.items()]
        goals += [Goal.members(self.items)] if self.items else []
        if self._is_default:
            goals += [Goal((), MEMBERS), Goal(ITEMS, MEMBERS), Goal(ITEMS, SINGLE)]
        # A step below a subtree's root opens it, if it is JSON inside a string.
        stems = [pattern.partition("*")[0].split(".")[:-1] for pattern in self.patterns]
        goals += [Goal((*stem, ""), SINGLE) for stem in stems if stem]
        self._selector = Selector(goals) if goals else None
        left_out = [*self.ignored, *([JsonPath(settings.time).name] if settings.time else [])]
        self._subtrees = Subtrees(self.patterns, left_out) if self.patterns else None
        self._amounts = (
            Amounts(settings.amount, self.items) if self.items and settings.amount else None
        )
        self._packer = Packer()

    def takes(self, name: str) -> bool:
        """Whether a pattern takes in the field that has this dotted name."""
        return _fits(name, self.patterns) and not _fits(name, self.ignored)

    def read(
        self, document: Document, roots: Array
    ) -> tuple[Texts, dict[int, str], dict[Steps, Array]]:
        """The baskets, why some records are unreadable, and the tokens of `singles`."""
        parts: list[Packed] = []
        problems: dict[int, str] = {}
        singles: dict[Steps, Array] = {}
        if self._selector:
            found, factors = self._selector.find(document, roots), None
            singles = found.singles
            if self._amounts:
                factors, problems = self._amounts.factors(document, roots, found)
            if self._is_default:
                problems = _not_lists(document, roots, found)
            if self.items or self.fields or self._is_default:
                parts.append(self._packer.pack(document, found, factors))
        if self._subtrees:
            found, faults = self._subtrees.find(document, roots)
            faults[document.kinds(roots) <= NULL] = 0
            problems |= {place: FAULTS[faults[place]] for place in faults.nonzero()[0].tolist()}
            parts.append(self._packer.pack(document, found))
        baskets = parts[0].baskets if parts else Texts.of([b""] * len(roots))
        if len(parts) > 1:
            baskets = unions(baskets, parts[1].baskets)
        for part in parts:
            for place in part.faults.nonzero()[0].tolist():
                problems[place] = _why_no_item(document.value(part.faults[place]))
        if self._amounts:
            problems = miner.check_amounts(baskets.data, baskets.starts, baskets.ends) | problems
        return baskets, _too_large(baskets) | problems, singles


def _fits(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, each) or fnmatchcase(name, f"{each}.*") for each in patterns)


def _not_lists(document: Document, roots: Array, found: Found) -> dict[int, str]:
    kinds, under_items = document.kinds(roots), document.kinds(found.singles[ITEMS])
    fits = (kinds == LIST) | (kinds <= NULL) | (under_items == LIST) | (under_items == NULL)
    reason = 'not a list, and has none under "items": set input.items'
    return dict.fromkeys(np.flatnonzero(~fits).tolist(), reason)


def _why_no_item(value: object) -> str:
    hint = ": check input.items, and input.records if a message holds many"
    reason = miner.pack([[value]]).refused.get(0, "an item is too long")
    return reason + hint * isinstance(value, list | dict)


def _too_large(baskets: Texts) -> dict[int, str]:
    problems, limit = {}, miner.MAX_BASKET_ITEMS
    for place in np.flatnonzero(baskets.lengths > 2 * limit).tolist():
        basket = baskets.item(place)
        size = basket.count(b"\t")
        if limit < size <= MAX_WITH_REPEATS:
            size = len(miner.unpack(basket))
        if size > limit:
            problems[place] = f"a basket has {size:,} items; the limit is {limit:,}"
    return problems
