"""What a pattern may be made of: single items, and ranges of a numeric field.

Rows hold slots. A slot stands for one item, or for the other values in one bin of a numeric field.
A field's slots are in the order of its bins, so every term is a run of slots.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from miner.causes.cuts import Cuts, cut, spelt
from miner.causes.fields import (
    MANY_VALUES,
    Counts,
    Fields,
    read_fields,
    restates_target,
    restates_time,
)
from miner.jit.compiling import Array
from miner.panes.baskets import unpack
from miner.search.scope import Scope

NO_SLOT = -1

_HEAVY = 20  # an id in this many times the baskets of its average fellow can still be a cause

# `cost` is -ln of the term's share of the tests: rare items and exact cuts must prove more.
# `subject` is an item's number or a range's cut.
TERM = np.dtype([("low", "i8"), ("high", "i8"), ("cost", "f8"), ("field", "i8"), ("subject", "f8")])


class Terms(NamedTuple):
    """The items come first, by name. Then each numeric field's `>=` terms, and its `<` terms."""

    table: Array
    items: int
    ranges: list[slice]
    slots: Array  # for each item of the vocabulary
    slot_count: int
    fields: Fields
    scope: Scope
    restatements: list[str]  # the fields that were left out as restating the target

    def name(self, term: int) -> str:
        _, _, _, field, subject = self.table[term]
        if term < self.items:
            return unpack(self.scope.vocabulary.packed(np.array([int(subject)])))[0]
        run = next(place for place, run in enumerate(self.ranges) if term < run.stop)
        return self.fields.prefix(field)[:-1] + (">=", "<")[run % 2] + spelt(subject)


class _Ranged(NamedTuple):
    field: int
    items: Array
    cuts: Cuts


def list_terms(scope: Scope, counts: Counts, may_matter: Array, target_baskets: int) -> Terms:
    """Of the scope's items, only those that `may_matter` are terms by themselves.

    `target_baskets` is 0 if there is no target to restate.
    """
    numbers = np.flatnonzero(scope.counts)
    counts, is_term = counts.take(numbers), may_matter[numbers]
    fields = read_fields(scope.vocabulary, numbers)
    size, values = fields.prefixes.size, np.bincount(fields.of_item)
    has_terms = fields.total(is_term) > 0
    least = np.zeros(size)
    for field in np.flatnonzero(has_terms & (values == 1)).tolist():
        least[field] = 0 if fields.prefix(field).endswith("=") else target_baskets
    is_restating = restates_target(fields.of_item, counts, least) & has_terms
    is_id = restates_time(fields.of_item, counts, size) & (values > MANY_VALUES)
    most_for_an_id = np.where(is_id, _HEAVY * fields.total(counts.baskets) / values, 0)
    is_term &= counts.baskets > most_for_an_id[fields.of_item]

    ranged = []
    for each in _cut_fields(fields):
        scope.budget.check_time()
        in_bins = counts.take(each.items).grouped(each.cuts.bins)
        as_one = np.zeros(len(in_bins.baskets), np.int64)
        is_restating[each.field] = restates_target(as_one, in_bins, np.zeros(1))[0]
        if not is_restating[each.field] and not restates_time(as_one, in_bins, 1)[0]:
            ranged.append(each)
    is_term &= ~is_restating[fields.of_item]

    is_chosen = np.zeros(len(scope.counts), bool)
    is_chosen[numbers[is_term]] = True
    singles = numbers.searchsorted(scope.vocabulary.by_name(is_chosen))
    slots, slot_count, bounds = _slots(len(numbers), singles, ranged)
    all_items = counts.baskets.sum()
    costs = np.log(all_items / counts.baskets[singles])
    tables = [
        _table(slots[singles], slots[singles] + 1, costs, fields.of_item[singles], numbers[singles])
    ]
    for (field, _, cuts), edges in zip(ranged, bounds, strict=True):
        costs = np.log(all_items / scope.baskets * cuts.choices) + 1
        tables.append(_table(edges[1:-1], edges[-1], costs, field, cuts.at))
        tables.append(_table(edges[0], edges[1:-1], costs, field, cuts.at))
    ends = np.cumsum([len(table) for table in tables]).tolist()
    of_vocabulary = np.full(len(scope.counts), NO_SLOT, np.int32)
    of_vocabulary[numbers] = slots
    prefixes = map(fields.prefix, np.flatnonzero(is_restating).tolist())
    restating = sorted(prefix.removesuffix("=") for prefix in prefixes)
    runs = list(map(slice, ends[:-1], ends[1:]))
    return Terms(
        np.concatenate(tables), ends[0], runs, of_vocabulary, slot_count, fields, scope, restating
    )


def _cut_fields(fields: Fields) -> Iterator[_Ranged]:
    """The fields with many numeric values, by name."""
    numeric = np.flatnonzero(~np.isnan(fields.values))
    owners = fields.of_item[numeric]
    has_many = np.bincount(owners, minlength=fields.prefixes.size) > MANY_VALUES
    for field in fields.prefixes.by_name(has_many):
        items = numeric[owners == field]
        if len((cuts := cut(fields.values[items])).at):
            yield _Ranged(field, items, cuts)


def _slots(size: int, singles: Array, ranged: list[_Ranged]) -> tuple[Array, int, list[Array]]:
    """Each item's slot, how many slots there are, and the edges of each ranged field's bins."""
    slots, used, bounds = np.full(size, NO_SLOT, np.int32), 0, []
    is_single = np.zeros(size, bool)
    is_single[singles] = True
    for _, items, cuts in ranged:
        own = np.flatnonzero(is_single[items])
        own = own[cuts.bins[own].argsort(kind="stable")]
        widths = 1 + np.bincount(cuts.bins[own], minlength=len(cuts.at) + 1)
        edges = used + np.append(0, widths.cumsum())
        slots[items] = edges[cuts.bins]
        slots[items[own]] = used + 1 + cuts.bins[own] + np.arange(len(own))
        used = int(edges[-1])
        bounds.append(edges)
    others = singles[slots[singles] == NO_SLOT]
    slots[others] = used + np.arange(len(others))
    return slots, used + len(others), bounds


def _table(*columns: Array | int) -> Array:
    table: Array = np.rec.fromarrays(np.broadcast_arrays(*columns), TERM).view(np.ndarray)
    return table
