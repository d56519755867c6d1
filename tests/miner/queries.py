"""Random queries with every field in play, drawn from any `random.Random`."""

from datetime import UTC, datetime

from tests.support.conditions import random_condition

KINDS = ("weighted", "closed", "frequent", "maximal", "rules", "contrast")

_WEIGHT_SCALES = (
    (0.1, 0.2, 0.3, 0.6, 0.7, 2.1),  # sums and products that tie as decimals but not as floats
    (0, 0.5, 1),
    (1,),
    (0.001, 0.85, 2.95, 12.75, 11062.06),
    (1e-30, 1e-9, 0.333333333333333, 0.333333333333334, 1e12, 1e30),
    tuple(thousandths / 1000 for thousandths in range(100, 900, 7)),
)


def random_weights(random, items):
    """Weights for most items, and sometimes a default for the rest."""
    scale = random.choice(_WEIGHT_SCALES)
    weights = {item: random.choice(scale) for item in items if random.random() < 0.9}
    return weights, random.choice(scale) if not weights or random.random() < 0.5 else None


def random_query(random, kind, items, panes, counts, weights=()):
    """A valid query. Its thresholds land on or near one of `counts`, and filters favour the
    first `items`."""

    def sometimes(chance=0.25):
        return random.random() < chance

    query = {"kind": kind}
    if sometimes(0.5):
        query["top_k"] = random.choice((1, 2, 3, 5, 10, 40, 300, 5000))
    if not ("top_k" in query and kind in KINDS[:3] and sometimes(0.7)):
        query |= _threshold(random, kind, random.choice(counts), sum(map(len, panes)), weights)
    if sometimes(0.4):
        query["min_length"] = random.choice((2, 2, 3, 4))
    if sometimes(0.4):
        query["max_length"] = query.get("min_length", 1) + random.choice((0, 1, 2, 4))
    if sometimes():
        query["last_panes"] = random.randint(1, len(panes) + 1)
    if kind == "rules" and sometimes(0.5):
        query["min_confidence"] = random.choice((0.1, 0.25, 0.5, 0.6, 0.75, 1))
    if kind == "rules" and sometimes(0.5):
        query["min_lift"] = random.choice((0.5, 1, 1.2, 1.5, 2))
    if kind == "rules" and sometimes(0.5):
        query["min_improvement"] = random.choice((0, 0, 0.01, 0.1, 0.25))
    if kind == "contrast" and sometimes(0.4):
        query["direction"] = "falling"

    unused = [*random.sample(items[:8], len(items[:8])), "absent", "missing"]
    if kind == "contrast" and (sometimes(0.5) or query.get("last_panes") == 1):
        query["target"] = [unused.pop(0) for _ in range(random.choice((1, 1, 2)))]
    elif kind == "contrast":
        query["recent_panes"] = random.randint(1, max(1, query.get("last_panes", len(panes)) - 1))
    for field in ("include", "exclude", "consequents")[: 2 + (kind == "rules")]:
        if unused and sometimes():
            size = random.choice((1, 1, 2))
            query[field], unused = unused[:size], unused[size:]
    return query


def times_of(panes):
    """A second for each pane."""
    return [(1000 * second, 1000 * (second + 1)) for second in range(1, len(panes) + 1)]


def random_catalog(random, items):
    """Groups for most items, some of them named like items."""
    groups = [*items[:3], "group"]
    return {"group": {item: random.choice(groups) for item in items if random.random() < 0.7}}


def narrowed(random, query, items, panes):
    """The query, with some of the fields that choose baskets and items for every kind."""

    def moment(seconds):
        return datetime.fromtimestamp(seconds, UTC)

    fields = sorted({item.partition("=")[0] for item in items if "=" in item})
    start = 1 + random.randrange(len(panes) + 1) / 2
    choices = {
        "where": random_condition(random, items),
        "exclude_fields": random.sample([*fields, "absent"], 1),
        "since": moment(start),
        "until": moment(start + random.randint(1, 2 * len(panes)) / 2),
        "by": "group",
        "examples": random.choice((1, 3)),
    }
    if query["kind"] == "contrast":
        choices["baseline_where"] = random_condition(random, items)
        if random.random() < 0.5:
            query = {f: v for f, v in query.items() if f not in ("target", "recent_panes")}
            query["target_where"] = random_condition(random, items, depth=1)
    return query | {field: value for field, value in choices.items() if random.random() < 0.3}


def _threshold(random, kind, count, baskets, weights):
    support = min(1, float(f"{count / max(baskets, 1):.2g}"))
    if kind != "weighted":
        return random.choice(({"min_count": count}, {"min_support": support}))
    weight = random.choice([weight for weight in weights if weight] or [1])
    field, base = random.choice((("min_weighted_count", count), ("min_weighted_support", support)))
    return {field: float(f"{base * weight:.15g}")}
