"""Answers a `causes` query."""

from collections.abc import Iterator

import numpy as np

from miner.causes.counting import Conjunction, TermCounter, parents
from miner.causes.evidence import (
    LEAST_ODDS_RATIO,
    RISE,
    Tally,
    difference,
    odds_ratio,
    overall_rate,
    usual_rate,
)
from miner.causes.explaining import Explainer
from miner.causes.preparing import prepare
from miner.causes.rows import OTHER, TARGET
from miner.causes.search import Candidate, Trial
from miner.causes.symptoms import bar_symptoms
from miner.kinds.examples import whole_baskets
from miner.query import Query
from miner.results.columns import Column, Columns
from miner.results.patterns import Cause
from miner.selection import Selection

_EVEN_RISE_EVIDENCE = 10
_MOST_FIELDS_NOTED = 10
_NUMBERS = {"baskets": int, "count": int, "rate": float, "expected_rate": float}


def mine_causes(query: Query, selection: Selection) -> Columns:
    trial = prepare(query, selection)
    explainer, symptoms = bar_symptoms(trial)
    whole = explainer.without(frozenset()).whole
    can_compare = whole[3] if trial.question.mode == RISE else whole[0] < whole[1]
    found = explainer.explain() if whole[0] and can_compare else []
    causes = [_described(query, selection, trial, explainer, each, found) for each in found]
    columns: dict[str, Column] = {
        field: [getattr(cause, field) for cause in causes]
        for field in ("items", "aliases", "direction")
    }
    for field, kind in _NUMBERS.items():
        columns[field] = np.array([getattr(cause, field) for cause in causes], kind)
    if query.examples:
        columns["examples"] = [cause.examples for cause in causes]
    notes = tuple(_notes(trial, whole, symptoms, bool(found)))
    return Columns(columns, np.arange(len(causes)), notes)


def _described(
    query: Query,
    selection: Selection,
    trial: Trial,
    explainer: Explainer,
    cause: Candidate,
    causes: list[Candidate],
) -> Cause:
    """Its counts are of all the baskets that hold it, whichever other causes they hold too."""
    counter = trial.counter
    hits, size, old_hits, old_size = counter.tallies(cause.pattern)[:, -1].tolist()
    if trial.question.mode == RISE:
        overall = overall_rate(*counter.tallies(())[2:, -1])
        expected = usual_rate(old_hits, old_size, overall)
    else:
        expected = explainer.background_rate(causes)
    is_rising = hits >= expected * size
    examples = None
    if query.examples:
        is_wanted = counter.rows.heads["side"] == (TARGET if is_rising else OTHER)
        is_wanted &= explainer.is_in(frozenset([cause.pattern]))
        examples = whole_baskets(selection.original, is_wanted, query.examples)
    return Cause(
        items=tuple(sorted(map(counter.terms.name, cause.pattern))),
        aliases=tuple(sorted(map(counter.terms.name, _aliases(counter, cause.pattern)))),
        direction="rising" if is_rising else "falling",
        baskets=int(size),
        count=int(hits),
        rate=hits / size,
        expected_rate=expected,
        examples=examples,
    )


def _aliases(counter: TermCounter, pattern: Conjunction) -> set[int]:
    """The terms that can stand in for one of the pattern's, and leave the same baskets examined."""
    table, own = counter.terms.table, counter.tallies(pattern)[1]
    is_implied = (own[:-1] == own[-1]) & np.isfinite(table["cost"])
    is_implied &= ~np.isin(table["field"], table["field"][list(pattern)])
    is_alias = np.zeros(len(table), bool)
    for parent in parents(pattern):
        is_alias |= is_implied & (counter.tallies(parent)[1, :-1] == own[-1])
    aliases = set(np.flatnonzero(is_alias[: counter.terms.items]).tolist())
    for run in counter.terms.ranges:
        if is_alias[run].any():
            aliases.add(
                run.start + int(np.where(is_alias[run], table["cost"][run], np.inf).argmin())
            )
    return aliases


def _notes(trial: Trial, whole: Tally, symptoms: list[str], has_causes: bool) -> Iterator[str]:
    hits, size, old_hits, old_size = whole
    if restatements := (trial.counter.terms.restatements + symptoms)[:_MOST_FIELDS_NOTED]:
        yield f"Left out for only restating the target: {', '.join(map(repr, restatements))}."
    if trial.question.mode != RISE or has_causes:
        return
    if not size or not old_size:
        yield f"There are no {'earlier' if size else 'recent'} baskets to compare."
    elif (
        difference(*whole) >= _EVEN_RISE_EVIDENCE * trial.dispersion
        and odds_ratio(hits, size, overall_rate(old_hits, old_size)) >= LEAST_ODDS_RATIO
    ):
        yield (
            f"The target's rate rose from {old_hits / old_size:.2%} to {hits / size:.2%}, "
            "but no pattern rose more than the rest."
        )
