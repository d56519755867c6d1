"""JSONPath's field, index and wildcard steps, as direct look-ups over a whole batch of records.

A step runs over every record at once, so the interpreter's cost is one subscript a value. A missing
value and a null are both None.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

Step = str | int | None  # a field, an index, or the wildcard


class JsonPath:
    """A parsed path. Without the leading `$.`, it is field names with dots between them."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.steps = _parse(text)
        self.singular = None not in self.steps
        wildcard = len(self.steps) if self.singular else self.steps.index(None)
        self._before_wildcard = self.steps[:wildcard]
        self._after_wildcard = self.steps[wildcard + 1 :]

    @property
    def name(self) -> str:
        """What a `field=value` item calls it."""
        return ".".join(str(step) for step in self.steps if step is not None) or "value"

    def values(self, records: Sequence[Any]) -> Sequence[Any]:
        """Each record's value, or with a wildcard the list of its matches."""
        values = records
        for step in self._before_wildcard:
            values = _follow(values, step)
        if self.singular:
            return values
        matches = [value if type(value) is list else _members(value) for value in values]
        for step in self._after_wildcard:
            matches = _follow_each(matches, step)
        return matches

    def lists(self, records: Sequence[Any]) -> Sequence[list[Any]]:
        """Each record's matches. A path with no wildcard that ends at a list gives its members."""
        values = self.values(records)
        if self.singular:
            return [value if type(value) is list else [value] for value in values]
        return values

    def put(self, record: Any, values: Sequence[Any]) -> Any:
        """`record`, or a new one for None, changed so that `lists` finds `values` in it."""
        return _put(record, self.steps, values)


@cache
def _parse(text: str) -> tuple[Step, ...]:
    if not text.startswith("$") and not set("[]*") & set(text):
        if "" in text.split("."):
            raise ValueError(f"{text!r} is not a path: write one like $.line_items[*].sku")
        return tuple(text.split("."))

    # Imported here: it takes 50 ms, and most commands meet no path.
    import jsonpath_rfc9535 as jsonpath
    from jsonpath_rfc9535.segments import JSONPathChildSegment
    from jsonpath_rfc9535.selectors import IndexSelector, NameSelector, WildcardSelector

    try:
        query = jsonpath.compile(text if text.startswith("$") else f"$.{text}")
    except jsonpath.JSONPathError as error:
        raise ValueError(f"{text} is not a JSONPath: {error}") from None
    steps: list[Step] = []
    for segment in query.segments:
        match segment.selectors if isinstance(segment, JSONPathChildSegment) else None:
            case [NameSelector(name=step) | IndexSelector(index=step)]:
                steps.append(step)
            case [WildcardSelector()]:
                steps.append(None)
            case _:
                raise ValueError(
                    f"the step {segment} of {text} is not supported: a path has fields, indexes "
                    "and [*], and input.where filters records"
                )
    return tuple(steps)


def _members(value: Any) -> list[Any]:
    if type(value) is dict:
        return list(value.values())
    return value if type(value) is list else []


def _follow(values: Sequence[Any], step: Step) -> list[Any]:
    if isinstance(step, int):
        return [
            value[step] if type(value) is list and -len(value) <= step < len(value) else None
            for value in values
        ]
    try:
        return [value[step] for value in values]
    except (KeyError, TypeError):
        return [value.get(step) if type(value) is dict else None for value in values]


def _follow_each(matches: list[list[Any]], step: Step) -> list[list[Any]]:
    if step is None:
        return [[member for value in values for member in _members(value)] for values in matches]
    if isinstance(step, str):
        try:
            return [[value[step] for value in values] for values in matches]
        except (KeyError, TypeError):
            pass
    return [_follow(values, step) for values in matches]


def _put(node: Any, steps: tuple[Step, ...], values: Sequence[Any]) -> Any:
    if not steps:
        return values[0] if len(values) == 1 else list(values)
    step, rest = steps[0], steps[1:]
    if step is None:
        return [_put(None, rest, [value]) for value in values] if rest else list(values)
    if isinstance(step, str):
        node = node if isinstance(node, dict) else {}
        node[step] = _put(node.get(step), rest, values)
    else:
        node = node if isinstance(node, list) else []
        node += [None] * (max(step + 1, -step) - len(node))
        node[step] = _put(node[step], rest, values)
    return node
