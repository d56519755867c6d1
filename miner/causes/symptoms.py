"""Tells a symptom from a cause, where there are no earlier panes to say that it was always bad."""

import numpy as np

from miner.causes.evidence import TARGET_ONLY
from miner.causes.explaining import Explainer
from miner.causes.fields import NEARLY_ONLY
from miner.causes.search import Trial, sharpness

_MOST_SYMPTOMS = 8


def bar_symptoms(trial: Trial) -> tuple[Explainer, list[str]]:
    """Give their fields an infinite cost. Returns an explainer of the rest, and their names."""
    terms, names = trial.counter.terms, list[str]()
    while True:
        explainer = Explainer(trial)
        term = _symptom(trial, explainer) if len(names) < _MOST_SYMPTOMS else None
        if term is None:
            return explainer, names
        field = terms.table["field"][term]
        terms.table["cost"][terms.table["field"] == field] = np.inf
        names.append(terms.fields.prefix(field).removesuffix("="))


def _symptom(trial: Trial, explainer: Explainer) -> int | None:
    """The best pattern's one term, if it is a symptom, such as a timeout's duration.

    A symptom is found nearly only in the target, as a host that is down is too. But the target's
    other baskets have a cause, and the symptom gathers where that cause is.
    """
    everything = explainer.without(frozenset())
    hits, size, _, _ = everything.whole
    if trial.question.mode != TARGET_ONLY or not 0 < hits < size:
        return None
    best = everything.best(sharpness)
    if not best or len(best.pattern) > 1 or best.tally[0] < NEARLY_ONLY * best.tally[1]:
        return None
    if not (cause := explainer.without(frozenset([best.pattern])).best(sharpness)):
        return None
    [term], baskets = best.pattern, trial.counter.tallies(cause.pattern)[1]
    return term if baskets[term] / baskets[-1] >= 2 * best.tally[1] / size else None
