import json
import re
import tomllib

import jsonschema
import pytest

from consumer.messages import Request, ResultMessage
from consumer.settings import load_settings
from consumer.settings.model import FIXED_PROPERTIES
from docs.generate import pages
from tests.support.deployment import as_toml
from tests.support.tools import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert found
    return found


def test_generated_pages_follow_the_models():
    for path, text in pages().items():
        assert path.read_text() == text, "run: python -m docs.generate"


def test_the_fixed_properties_are_listed():
    listed = set(re.findall(r"`([a-z.]+)`", (ROOT / "docs/settings.md").read_text()))
    assert FIXED_PROPERTIES - listed == {"request.required.acks", "test.mock.num.brokers"}


@pytest.mark.parametrize("page", ["README.md", "docs/settings.md", "docs/windows.md"])
def test_settings_examples_load(page, tmp_path):
    for block in blocks(page, "toml"):
        tables = {"name": "shop", "topics": {"input": "baskets"}} | tomllib.loads(block)
        config = tmp_path / "example.toml"
        config.write_text("".join(f"{name} = {as_toml(value)}\n" for name, value in tables.items()))
        assert load_settings(config).name == "shop"


def test_message_examples_fit_their_schemas():
    examples = map(json.loads, blocks("docs/messages.md", "json"))
    for example, name, model in zip(
        examples, ("request", "result"), (Request, ResultMessage), strict=True
    ):
        jsonschema.validate(example, json.loads((ROOT / f"docs/schemas/{name}.json").read_text()))
        model.model_validate(example, extra="forbid")


def test_the_readmes_python_prints_what_it_says(capsys):
    (code,) = blocks("README.md", "python")
    exec(code, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"^# (.*)", code, re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert anchor in slugs, f"{target}#{anchor}"
