"""The standing detector, from requests to the alert: on simulated time, and on real servers."""

import re
import shlex
import time
import tomllib
from collections import defaultdict

import pytest
import yaml

import miner
from consumer.demo.service import INCIDENTS, Service
from consumer.settings import load_settings
from consumer.telemetry.top_patterns import TopPatterns
from tests.deploy.prometheus import Prometheus
from tests.deploy.shipped import DEPLOY, panel_queries, read_yaml
from tests.support.tools import ROOT, output_of, tool

SETTINGS = DEPLOY / "incidents.toml"
GUIDE = (ROOT / "docs/guide-incidents.md").read_text()
FIRING = 'ALERTS{alertname="PanemineIncident", alertstate="firing"}'
BEGINS, ENDS, LAST = 60, 90, 105  # minutes


def name_of(incident):
    return " + ".join(sorted(incident.culprit))


def simulated_series(incident, seed):
    """Each gauge's values, a minute apart, as the shipped schedules would export them."""
    settings, service = load_settings(SETTINGS), Service(seed)
    assert settings.window.pane_seconds == 60
    window, gauges = miner.WindowTree(settings.window.panes), TopPatterns("panemine")
    series = defaultdict(lambda: ["stale"] * (LAST + 1))
    for minute in range(1, LAST + 1):
        window.slide(service.requests(600, incident if BEGINS < minute <= ENDS else None))
        for schedule in settings.schedule:
            gauges.show(schedule.id, window.mine(schedule.query))
        for name, labels, value, *_ in (s for gauge in gauges.collect() for s in gauge.samples):
            matchers = ", ".join(f'{label}="{text}"' for label, text in labels.items())
            series[f'{name}{{job="j", {matchers}}}'][minute] = repr(value)
    return [{"series": name, "values": " ".join(values)} for name, values in series.items()]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("incident", "schedule"), list(zip(INCIDENTS, ["errors", "latency"], strict=True))
)
def test_the_alert_keeps_one_name_through_half_an_hour(incident, schedule, tmp_path):
    labels = f'{{schedule="incident-{schedule}", pattern="{name_of(incident)}"}}'
    wanted = {minute: [] for minute in (*range(BEGINS + 1), LAST)}
    for minute in range(BEGINS + 6, ENDS + 1):
        wanted[minute] = [{"labels": labels, "value": 1}]
    query = f"max by (schedule, pattern) ({FIRING})"
    case = {
        "interval": "1m",
        "input_series": simulated_series(incident, seed=1),
        "promql_expr_test": [
            {"expr": query, "eval_time": f"{minute}m", "exp_samples": samples}
            for minute, samples in wanted.items()
        ],
    }
    rules = [str(DEPLOY / "prometheus/alerts.yml")]
    file = tmp_path / "test.yml"
    file.write_text(
        yaml.safe_dump({"rule_files": rules, "evaluation_interval": "15s", "tests": [case]})
    )
    assert "SUCCESS" in output_of(tool("promtool"), "test", "rules", file)


def as_span(request, end_ms):
    """In OTLP's JSON, with the status unset unless it failed, as tracers leave it."""
    fields = dict(item.split("=") for item in request)
    span = {
        "traceId": fields.pop("trace_id"),
        "name": "GET",
        "startTimeUnixNano": str((end_ms - int(fields.pop("duration_ms"))) * 10**6),
        "endTimeUnixNano": str(end_ms * 10**6),
        "status": {"code": 2} if fields.pop("status") == "ERROR" else {},
    }
    attributes = [{"key": key, "value": {"stringValue": text}} for key, text in fields.items()]
    return {"resource": {"attributes": attributes}, "scopeSpans": [{"spans": [span]}]}


def send_spans(deployment, service, incident, start, seconds):
    """A message of ten spans for each second of event time."""
    deployment.send(
        {"resourceSpans": [as_span(each, 1000 * second) for each in service.requests(10, incident)]}
        for second in range(start, start + seconds)
    )


@pytest.mark.slow
def test_the_guide_ends_in_an_alert_that_names_the_culprit(deploy, tmp_path):
    """The settings are as shipped. The spans are stamped in the past, and the alert waits less."""
    tables = tomllib.loads(SETTINGS.read_text())
    deployment = deploy(1, **{name: tables[name] for name in ("input", "window", "schedule")})
    assert tables.keys() == {"name", "kafka", "topics", "input", "window", "schedule"}
    service, incident, now = Service(), INCIDENTS[0], int(time.time())
    send_spans(deployment, service, None, now - 1800, 1500)
    commands = [shlex.split(line)[1:] for line in re.findall(r"^panemine .*", GUIDE, re.MULTILINE)]
    check, worker_command, *requests = commands
    assert worker_command == ["worker"]
    assert "service.name=" in deployment.run(*check).out

    worker = deployment.start()
    worker.wait_ready()
    rules = read_yaml("prometheus/alerts.yml")
    rules["groups"][0]["rules"][0]["for"] = "2s"
    (tmp_path / "alerts.yml").write_text(yaml.safe_dump(rules))
    config = yaml.safe_load(re.search(r"```yaml\n(.*?)```", GUIDE, re.DOTALL)[1])
    prometheus = deployment.enter_context(Prometheus(tmp_path, config, [worker]))
    prometheus.wait_ready()
    calm = deployment.wait_for_results("incident-errors", 24)
    assert {(result["status"], len(result["patterns"])) for result in calm} == {("ok", 0)}
    prometheus.wait_until(lambda: prometheus.values("panemine_results_total > 40"))
    assert not prometheus.values('max_over_time(ALERTS{alertname="PanemineIncident"}[1h])')

    send_spans(deployment, service, incident, now - 300, 300)
    prometheus.wait_until(lambda: prometheus.values(FIRING), 120)
    [alert] = prometheus.ask("alerts")["alerts"]
    assert alert["labels"]["pattern"] == name_of(incident)
    shown = re.search(r"```text\n(.*)\n```", GUIDE)[1]
    assert re.sub(r"[\d.]+%", "", alert["annotations"]["summary"]) == re.sub(r"\d+%", "", shown)
    for title, query in panel_queries():
        if title.startswith("Causes") or "window_end" in query:
            assert prometheus.values(query.replace("$job", "incidents")), query

    follow_up, always_bad, traffic = (deployment.run(*request) for request in requests)
    assert "service.version=2.4.0" in follow_up.out
    assert "trace_id=" in follow_up.out
    assert "http.route=/invoice" in always_bad.out
    assert traffic.out.startswith("0 causes")
