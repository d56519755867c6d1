"""What a few records hold, and where the settings don't seem to fit them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from consumer.decoding.matching import WHOLE
from consumer.decoding.records import RecordReader
from consumer.decoding.selection import Goal, Selector
from consumer.decoding.splitting import Records
from consumer.decoding.subtrees import Subtrees
from consumer.decoding.tokens import LIST, NULL
from consumer.settings.input import InputSettings
from consumer.settings.paths import JsonPath, Steps

MOST_PATHS_SHOWN = 30
DEEPEST_PATH_SHOWN = 6


class Sample(NamedTuple):
    records: list[Any]
    """Parsed, or None where there is nothing to parse. They line up with those of the batch."""
    paths: str
    """The paths at which the records have a value, to help with a wrong one."""
    unmatched: list[str]
    """The settings, such as `fields status`, that find a value in no record."""
    merging: str | None
    """A warning, if what look like many records become one basket."""


class Advisor:
    def __init__(self, settings: InputSettings, reader: RecordReader) -> None:
        self._settings, self._baskets = settings, reader.baskets
        singles = {"time": reader.time, "basket_id": reader.basket_id, "id": reader.id}
        paths = [
            *(("items", path) for path in [reader.baskets.items] if path),
            *(("amount", JsonPath(path)) for path in settings.amount),
            *(("fields", path) for path in reader.baskets.fields.values()),
            *((setting, path) for setting, path in singles.items() if path),
        ]
        self._paths = [(f"{setting} {path.text}", path, False) for setting, path in paths]
        for setting, test in (("where", reader.where), ("delete_where", reader.delete_where)):
            named = test.paths.items() if test else ()
            self._paths += [(f"{setting} {name}", path, True) for name, path in named]

    @property
    def may_merge(self) -> bool:
        """Whether these paths could make one basket of many records."""
        is_suspect = self._baskets.patterns or any(self._suspect_stems([]))
        return bool(is_suspect) and not self._settings.records

    def sample(self, runs: Iterable[Records]) -> Sample:
        records: list[Any] = []
        messages: list[Any] = []
        matches: Counter[str] = Counter()
        merging = None
        for run in runs:
            parsed = [run.document.value(root) for root in run.roots.tolist()]
            records += parsed
            if not run.roots.any():  # `records` may be what is wrong
                messages += [run.document.value(root) for root in run.document.roots.tolist()]
            matches.update(dict(self._matches(run)))
            merging = merging or self._merging(run, parsed)
        is_blank = all(record is None for record in records)
        unmatched = [setting for setting, count in matches.items() if not count]
        return Sample(
            records, describe_paths(messages if is_blank else records), unmatched, merging
        )

    def _matches(self, run: Records) -> Iterator[tuple[str, int]]:
        document, roots = run.document, run.roots
        for setting, path, through_lists in self._paths:
            selector = Selector([Goal(path.steps, WHOLE)], through_lists=through_lists)
            tokens = selector.find(document, roots).hits["token"]
            yield setting, int((document.kinds(tokens) > NULL).sum())
        if self._baskets.patterns:
            self._baskets.read(document, roots)  # which opens JSON inside strings
            for pattern in self._baskets.patterns:
                yield (
                    f"fields {pattern}",
                    len(Subtrees([pattern], ()).find(document, roots)[0].hits),
                )
            for each in self._baskets.ignored:
                yield f"ignore {each}", len(Subtrees([each], ()).find(document, roots)[0].hits)

    def _merging(self, run: Records, parsed: Sequence[Any]) -> str | None:
        if not self.may_merge:
            return None
        for stem in self._suspect_stems(parsed):
            found = Selector([Goal(stem, WHOLE)]).find(run.document, run.roots)
            is_container = run.document.kinds(found.hits["token"]) >= LIST
            if (most := np.bincount(found.records[is_container], minlength=1).max()) > 1:
                path = _written(stem)
                return (
                    f"the {most:,} members of {path} in one message became one basket. If each is "
                    f'a record, set input.records = "{path}" and start the other paths there; '
                    'if not, set input.records = "$"'
                )
        return None

    def _suspect_stems(self, parsed: Sequence[Any]) -> Iterator[Steps]:
        """The lists that have a list of items in each member, or give several fields."""
        items = self._baskets.items
        if items and items.steps.count(None) > 1:
            yield items.steps[: items.steps.index(None) + 1]
        fields = [path.steps for path in self._baskets.fields.values() if not path.singular]
        stems = Counter(steps[: steps.index(None) + 1] for steps in fields)
        yield from (stem for stem, count in stems.items() if count > 1 or stem == (None,))
        for steps in _distinct_paths(parsed):
            name = ".".join(step for step in steps if isinstance(step, str))
            if None in steps[:-1] and self._baskets.takes(name):
                yield steps[: steps.index(None) + 1]


def describe_paths(records: Sequence[Any]) -> str:
    paths = [_written(steps) for steps in _distinct_paths(records)]
    more = ", ..." if len(paths) > MOST_PATHS_SHOWN else ""
    return ", ".join(paths[:MOST_PATHS_SHOWN]) + more if paths else "none"


def _distinct_paths(records: Sequence[Any]) -> list[Steps]:
    every = (steps for record in records for steps in _paths(record, ()))
    return list(dict.fromkeys(islice(every, 100 * MOST_PATHS_SHOWN)))


def _paths(value: Any, steps: Steps) -> Iterator[Steps]:
    if len(steps) < DEEPEST_PATH_SHOWN and type(value) is dict:
        for name, member in value.items():
            yield from _paths(member, (*steps, name))
    elif len(steps) < DEEPEST_PATH_SHOWN and type(value) is list:
        for member in value[:3]:
            yield from _paths(member, (*steps, None))
    elif value is not None:
        yield steps


def _written(steps: Steps) -> str:
    path = "$"
    for step in steps:
        if isinstance(step, str):
            is_plain = step.replace(".", "_").isidentifier()
            path += f".{step:.60}" if is_plain else f"[{step[:60]!r}]"
        else:
            path += "[*]" if step is None else f"[{step}]"
    return path
