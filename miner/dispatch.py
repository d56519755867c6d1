"""Hands a query to its kind, and adds what every kind's rows can have."""

from itertools import chain

import numpy as np

from miner.causes.answer import mine_causes
from miner.kinds.complete import mine_complete
from miner.kinds.contrast import mine_contrast
from miner.kinds.counted import mine_counted
from miner.kinds.examples import examples_of
from miner.kinds.partners import mine_partners
from miner.kinds.rules.ranking import mine_rules
from miner.kinds.utility import mine_utility
from miner.kinds.weighted import mine_weighted
from miner.query import Query
from miner.results.columns import Columns, Reader, take
from miner.results.patterns import row_type
from miner.search.narrowing import narrowed
from miner.selection import Selection
from miner.standing.memory import Memory
from miner.weights import Weights


def answer(query: Query, selection: Selection, memory: Memory, weights: Weights | None) -> Columns:
    """The rows of the answer, cut to the query's `limit`, with their examples."""
    columns = _rows(query, selection, memory, weights)
    columns = columns._replace(order=columns.order[: query.limit])
    selection.scope.budget.check_answer(len(columns.order), 0)
    if query.examples and "examples" not in columns.fields:
        columns = _with_examples(query, selection, columns, query.examples)
    return columns


def _rows(query: Query, selection: Selection, memory: Memory, weights: Weights | None) -> Columns:
    scope = selection.scope
    match query.kind:
        case "frequent" | "closed" | "maximal" as shape:
            return mine_counted(query, scope, memory, shape)
        case "weighted":
            assert weights is not None
            return mine_weighted(query, scope, memory, weights)
        case "rules":
            return mine_rules(query, scope, memory)
        case "partners":
            return mine_partners(query, scope)
        case "complete":
            return mine_complete(query, scope)
        case "utility":
            return mine_utility(query, scope, selection.original)
        case "contrast":
            return mine_contrast(query, selection)
        case "causes":
            return mine_causes(query, selection)


def _with_examples(query: Query, selection: Selection, columns: Columns, most: int) -> Columns:
    """Examples come from the side on which a pattern is the more common."""
    side = selection.scope
    if selection.in_target is not None:
        is_on_side = selection.in_target != (query.direction == "falling")
        side = side._replace(forest=narrowed(side.forest, is_on_side))
    parts = (
        Reader().values(columns.fields[f], columns.order) for f in row_type(query.kind).identity
    )
    patterns = [
        list(chain.from_iterable([part] if isinstance(part, str) else part for part in row))
        for row in zip(*parts, strict=True)
    ]
    fields = {field: take(column, columns.order) for field, column in columns.fields.items()}
    fields["examples"] = examples_of(patterns, side, selection.original, most)
    return columns._replace(fields=fields, order=np.arange(len(patterns)))
