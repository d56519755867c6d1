"""The files under deploy/ and docs/, as the tests read them."""

import json
import re

import yaml

from tests.support.tools import ROOT

DEPLOY = ROOT / "deploy"


def read_yaml(path):
    return yaml.safe_load((DEPLOY / path).read_text())


def dashboard():
    return json.loads((DEPLOY / "grafana/dashboards/panemine.json").read_text())


def panel_queries():
    return [
        (panel["title"], target["expr"])
        for panel in dashboard()["panels"]
        for target in panel.get("targets", ())
    ]


def alerts():
    (group,) = read_yaml("prometheus/alerts.yml")["groups"]
    return group["rules"]


def doc_example(page, start):
    """The rest of the code block that begins with `start`."""
    return re.search(
        rf"```\w+\n{re.escape(start)}(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL
    )[1]


def doc_table(page, heading):
    """The rows of the table under a heading, without its head or any backticks."""
    text = (ROOT / "docs" / page).read_text()
    section = re.split(r"^#+ ", text.partition(f"# {heading}\n")[2], flags=re.MULTILINE)[0]
    lines = [line for line in section.splitlines() if line.startswith("|")][2:]
    assert lines, f"{page} has no table under {heading!r}"
    return [[cell.strip().replace("`", "") for cell in line[1:-1].split("|")] for line in lines]
