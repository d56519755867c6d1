"""The syntax of paths: JSONPath's field, index and wildcard steps."""

import json
import re

Step = str | int | None  # a field, an index, or the wildcard
Steps = tuple[Step, ...]

STEP = re.compile(
    r"""\s*(?:
        \.(?P<name>[^\s.*'"\[\]()?,]+) | \.\*
        | \[\s*(?:
            \* | (?P<index>0|-?[1-9][0-9]{0,8})
            | '(?P<single>(?:[^'\\]|\\.)*)' | (?P<double>"(?:[^"\\]|\\.)*")
        )\s*\]
    )""",
    re.VERBOSE,
)
OTHER_JSONPATH_STEP = re.compile(r"\.\.|\[.*[:?,].*\]")


class JsonPath:
    """A parsed path. Without the leading `$.`, it is field names with dots between them."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.steps = _parse(text)
        self.singular = None not in self.steps

    @property
    def name(self) -> str:
        """What a `field=value` item calls it."""
        return ".".join(str(step) for step in self.steps if step is not None) or "value"

    @property
    def stem(self) -> Steps:
        """The steps up to and including the last wildcard."""
        if self.singular:
            return ()
        return self.steps[: len(self.steps) - self.steps[::-1].index(None)]


def is_pattern(text: str) -> bool:
    """Whether it is a dotted name in which `*` stands for any text, as `http.*` is."""
    return "*" in text and not text.startswith("$") and "[" not in text


def _parse(text: str) -> Steps:
    if not text.startswith("$") and not set("[]*") & set(text):
        if "" in text.split("."):
            raise ValueError(f"{text!r} is not a path: write one like $.line_items[*].sku")
        return tuple(text.split("."))
    rest, steps = text[1:] if text.startswith("$") else f".{text}", []
    while step := STEP.match(rest):
        steps.append(_step(step, text))
        rest = rest[step.end() :]
    if OTHER_JSONPATH_STEP.match(rest):
        raise ValueError(
            f"the step {rest} of {text} is not supported: a path has fields, indexes "
            "and [*], and input.where filters records"
        )
    if rest:
        raise ValueError(f"{text} is not a JSONPath: it can't go on with {rest!r}")
    return tuple(steps)


def _step(step: re.Match[str], text: str) -> Step:
    if step["index"]:
        return int(step["index"])
    quoted = step["double"]
    if step["single"] is not None:
        requoted = {r"\'": "'", '"': r"\""}
        quoted = '"' + re.sub(r'\\.|"', lambda m: requoted.get(m[0], m[0]), step["single"]) + '"'
    try:
        name: str | None = json.loads(quoted) if quoted else step["name"]
        (name or "").encode()
    except ValueError:
        raise ValueError(f"{text} is not a JSONPath: {step[0]} has a bad escape") from None
    return name
