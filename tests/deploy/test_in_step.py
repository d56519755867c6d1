"""The catalogue, the dashboard, the alerts and the docs name the same things."""

import re
from collections import defaultdict

import pytest
from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from consumer.telemetry.metrics import Metrics
from miner import Cause, Pattern
from tests.deploy.shipped import alerts, doc_table, panel_queries
from tests.support.tools import ROOT


def catalogue():
    """Each family of ours, by the name under which it is scraped."""
    metrics = Metrics()
    rows = [Pattern(("a",), 1, 1.0), Cause(("b",), (), "rising", 2, 1, 0.5, 0.1)]
    metrics.top_patterns.show("any", rows)
    families = text_string_to_metric_families(generate_latest(metrics.registry).decode())
    return {
        family.name + "_total" * (family.type == "counter"): family
        for family in families
        if family.name.startswith("panemine_")
    }


def label_values(family):
    values = defaultdict(dict)
    for sample in family.samples:
        for label, value in sample.labels.items():
            values[label][value] = None
    values.pop("le", None)
    return values


def metrics_named_in(text):
    names = re.findall(r"\bpanemine_\w+", text)
    return {re.sub(r"_seconds_(bucket|sum|count)$", "_seconds", name) for name in names}


# The SDK favours its newer schema. We keep the classic one, which older Grafanas load too.
@pytest.mark.filterwarnings("ignore:Prefer using dashboardv2")
def test_the_dashboard_is_what_grafanas_builders_make():
    from deploy.grafana.dashboard import FILE, build

    assert FILE.read_text() == build(), "run `make dashboard`"


def test_every_metric_is_watched_and_nothing_else_is():
    expressions = [query for _, query in panel_queries()] + [alert["expr"] for alert in alerts()]
    assert metrics_named_in(" ".join(expressions)) == set(catalogue())


def test_the_docs_list_the_catalogue():
    assert doc_table("metrics.md", "Catalogue") == [
        [name, family.type, ", ".join(label_values(family)), family.documentation]
        for name, family in catalogue().items()
    ]


def test_the_docs_list_every_fixed_label_value():
    assert doc_table("metrics.md", "Label values") == [
        [name, label, ", ".join(values)]
        for name, family in catalogue().items()
        for label, values in label_values(family).items()
        if "pattern" not in label_values(family)
    ]


def test_no_page_names_a_metric_that_does_not_exist():
    pages = " ".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    assert {name for name in metrics_named_in(pages) if name[-1] != "_"} <= set(catalogue())


def test_each_alert_links_to_its_own_runbook_entry():
    runbook = (ROOT / "docs/operations.md").read_text()
    entries = re.findall(r"^### (Panemine\w+)$", runbook, re.MULTILINE)
    assert {alert["alert"]: alert["annotations"]["runbook"] for alert in alerts()} == {
        entry: f"docs/operations.md#{entry.lower()}" for entry in entries
    }
