"""The examples in the manual, for tests to run."""

import re
import shlex
import tomllib
from typing import NamedTuple

from tests.support.tools import ROOT

SHAPE = re.compile(
    r"^### ([^\n]+)\n(?:(?!^#).)*?```toml\n(.*?)```\n```json\n(.*?)```\n```text\n(.*?)```",
    re.DOTALL | re.MULTILINE,
)


class Shape(NamedTuple):
    name: str
    settings: str
    records: list[str]
    outcomes: list[str]

    @property
    def format(self):
        return tomllib.loads(self.settings)["input"].get("format", "json")


def topic_shapes():
    found = SHAPE.findall((ROOT / "docs/input.md").read_text())
    return [
        Shape(name, toml, json.splitlines(), text.splitlines()) for name, toml, json, text in found
    ]


def console_session(page):
    """Each command of a page, as its words, and the text below it."""
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    for step in re.split(r"^\$ ", "".join(blocks).replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        command, _, output = step.partition("\n")
        yield shlex.split(command), output


def without_times(text):
    return re.sub(r"[\d.,]+ ms|\d{4}-\d\d-\d\dT[\d:.]+Z", "TIME", text)
