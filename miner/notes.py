"""Sentences on what would otherwise pass for "nothing found"."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

import numpy as np

from miner.conditions.condition import Condition
from miner.conditions.matching import Matcher
from miner.conditions.syntax import FieldTest, OneOf, tests_in
from miner.panes.baskets import names_in
from miner.query import Query
from miner.search.scope import Scope
from miner.selection import Selection

_CONDITIONS = ("where", "target_where", "baseline_where")
_ITEM_LISTS = ("target", "include", "consequents")
_FIELDS_WITH_NAMES = (*_CONDITIONS, *_ITEM_LISTS, "exclude", "exclude_fields", "basket")
_MOST_UNKNOWN_NAMES = 8
_MOST_SUGGESTIONS = 3
_MOST_ITEMS_COMPARED = 100_000
_LEAST_LIKENESS = 65  # out of 100


def notes_on(query: Query, window: Scope, selection: Selection) -> list[str]:
    if not window.baskets:
        return ["The window has no baskets."]
    unknown = islice(_unknown_names(query, window, selection), _MOST_UNKNOWN_NAMES)
    notes = [*unknown, *_empty_parts(query, selection)]
    if ungrouped := selection.ungrouped:
        notes.append(
            f"by: the catalog has no {query.by!r} for {len(ungrouped):,} of the items, such as "
            f"{min(ungrouped)!r}. They are mined as they are."
        )
    return notes


def _empty_parts(query: Query, selection: Selection) -> Iterator[str]:
    mined = selection.mined
    if not mined.panes:
        yield "No pane of the window overlaps the time from since to until."
    elif not selection.original.baskets:
        yield "The panes that were chosen have no baskets."
    elif not mined.baskets and query.where:
        yield "No basket meets where."
    else:
        if mined.target_baskets == 0:
            yield "No basket is in the target, so there is nothing to compare."
        if mined.baseline_baskets == 0:
            yield "No basket is in the baseline, so there is nothing to compare."


def _unknown_names(query: Query, window: Scope, selection: Selection) -> Iterator[str]:
    if query.model_fields_set.isdisjoint(_FIELDS_WITH_NAMES):
        return
    names = _Names(window)
    for option in _CONDITIONS:
        if text := getattr(query, option):
            condition = Condition(text)
            yield from names.unknown_fields(option, condition.fields)
            values = [
                f"{test.field}={value}"
                for test in tests_in(condition.root)
                if isinstance(test, FieldTest) and isinstance(test.comparison, OneOf)
                if names.has_field(test.field)
                for value in test.comparison.values
                if isinstance(value, str)
            ]
            yield from names.unknown_items(option, [*condition.items, *sorted(values)])
    yield from names.unknown_fields("exclude_fields", query.exclude_fields)
    if query.by:  # these name groups, and every group that is left has a number
        groups = selection.scope
        names = _Names(groups._replace(counts=np.ones_like(groups.counts)), "group")
    else:
        yield from names.unknown_items("exclude", query.exclude)
    for option in _ITEM_LISTS:
        yield from names.unknown_items(option, getattr(query, option))
    if selection.scope.baskets and query.include:
        absent = set(_Names(selection.scope).lacking(query.include))
        for item in sorted(absent.difference(names.lacking(query.include))):
            yield f"include: {item!r} is left out, or is in no basket that was mined."
    if ignored := names.lacking(query.basket):  # usual in a cart, so not worth a search
        yield f"basket: the window lacks {len(ignored):,} of the items, such as {ignored[0]!r}."


class _Names:
    """The items and fields that a scope has."""

    def __init__(self, scope: Scope, noun: str = "item") -> None:
        self._noun = noun
        self._scope, self._matcher = scope, Matcher(scope.vocabulary, len(scope.counts))

    def has_field(self, field: str) -> bool:
        return bool(self._scope.counts[self._matcher.of_field(field)].any())

    def lacking(self, items: Sequence[str]) -> list[str]:
        numbers = self._scope.numbers(items)
        if len(numbers) == len(items):
            return []
        known = set(names_in(self._scope.vocabulary.packed(numbers)))
        return [item for item in dict.fromkeys(items) if item not in known]

    def unknown_items(self, option: str, items: Sequence[str]) -> Iterator[str]:
        for item in self.lacking(items):
            nearest = _nearest(item, self._items, "=")
            yield f"{option}: the window has no {self._noun} {item!r}.{nearest}"

    def unknown_fields(self, option: str, fields: Sequence[str]) -> Iterator[str]:
        for field in fields:
            if not self.has_field(field):
                known = sorted({item.partition("=")[0] for item in self._items if "=" in item})
                yield f"{option}: the window has no field {field!r}.{_nearest(field, known, '.')}"

    @cached_property
    def _items(self) -> list[str]:
        """The commonest ones."""
        counts = self._scope.counts
        numbers = np.flatnonzero(counts)
        if len(numbers) > _MOST_ITEMS_COMPARED:
            numbers = np.argpartition(-counts, _MOST_ITEMS_COMPARED)[:_MOST_ITEMS_COMPARED]
        return names_in(self._scope.vocabulary.packed(numbers))


def _nearest(name: str, known: Sequence[str], separator: str) -> str:
    """A sentence with the names that end in the separator and this one, or are spelt like it."""
    from rapidfuzz import fuzz, process  # only a mistaken query pays for this import

    ending = separator + name
    alike = process.extract(
        name,
        known,
        scorer=fuzz.ratio,
        processor=str.lower,
        score_cutoff=_LEAST_LIKENESS,
        limit=None,
    )
    ranked = [(-100.0, other) for other in known if other.endswith(ending)]
    ranked += [(-likeness, other) for other, likeness, _ in alike]
    nearest = list(dict.fromkeys(other for _, other in sorted(ranked)))[:_MOST_SUGGESTIONS]
    return f" Nearest: {', '.join(map(repr, nearest))}." if nearest else ""
