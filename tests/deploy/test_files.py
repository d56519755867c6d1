"""Each shipped file passes its own validator, and keeps the promises that no validator knows."""

import json
import shutil
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from consumer.settings import load_settings
from tests.deploy.shipped import DEPLOY, alerts, read_yaml
from tests.support.tools import output_of, tool

ALERT_TESTS = Path(__file__).with_name("alerts.test.yml")


def test_promtool_accepts_the_settings_and_the_rules():
    report = output_of(tool("promtool"), "check", "config", DEPLOY / "prometheus/prometheus.yml")
    assert f"{len(alerts())} rules found" in report


def test_each_alert_fires_when_it_should_and_only_then():
    output_of(tool("promtool"), "test", "rules", ALERT_TESTS)
    cases = [
        case
        for test in yaml.safe_load(ALERT_TESTS.read_text())["tests"]
        for case in test["alert_rule_test"]
    ]
    fired = {case["alertname"] for case in cases if case.get("exp_alerts")}
    assert fired == {alert["alert"] for alert in alerts()}


def test_hadolint_accepts_the_dockerfile():
    assert output_of(tool("hadolint"), DEPLOY / "image/Dockerfile") == ""


@pytest.fixture(scope="module")
def services():
    config = ["--file", DEPLOY / "compose.yaml", "config", "--format", "json"]
    return json.loads(output_of(tool("docker-compose"), *config))["services"]


def test_compose_publishes_on_localhost_only(services):
    ports = [port for service in services.values() for port in service.get("ports", ())]
    assert {(port["host_ip"], port["published"]) for port in ports} == {
        ("127.0.0.1", published) for published in ("3000", "8765", "9090", "9092")
    }


def test_compose_names_files_that_exist(services):
    volumes = [volume for service in services.values() for volume in service.get("volumes", ())]
    build = services["worker"]["build"]
    paths = [Path(volume["source"]) for volume in volumes if volume["type"] == "bind"]
    assert [path for path in paths if not path.exists()] == []
    assert Path(build["context"], build["dockerfile"]).is_file()


def test_grafana_has_no_password_and_opens_on_the_provisioned_dashboard(services):
    grafana = services["grafana"]
    environment = grafana["environment"]
    assert environment["GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION"] == "true"
    assert environment["GF_AUTH_ANONYMOUS_ORG_ROLE"] == "Viewer"
    (provider,) = read_yaml("grafana/provisioning/dashboards/panemine.yaml")["providers"]
    home = Path(environment["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    mounts = {volume["target"]: volume["source"] for volume in grafana["volumes"]}
    assert str(home.parent) == provider["options"]["path"]
    assert Path(mounts[str(home.parent)], home.name).is_file()


@pytest.fixture(scope="module")
def manifests():
    return build(DEPLOY / "kubernetes")


def build(folder):
    built = output_of(tool("kustomize"), "build", folder)
    return {manifest["kind"]: manifest for manifest in yaml.safe_load_all(built)}


def test_the_manifests_fit_the_kubernetes_schemas(manifests):
    assert set(manifests) == {"ConfigMap", "Deployment", "PodDisruptionBudget", "Service"}
    for manifest in manifests.values():
        kubernetes_validate.validate(manifest, kubernetes_validate.latest_version(), strict=True)


def test_the_page_joins_the_worker_in_its_pod(tmp_path):
    shutil.copytree(DEPLOY / "kubernetes", tmp_path, dirs_exist_ok=True)
    file = tmp_path / "kustomization.yaml"
    file.write_text(file.read_text().replace("# patches:", "patches:"))
    deployment = build(tmp_path)["Deployment"]
    kubernetes_validate.validate(deployment, kubernetes_validate.latest_version(), strict=True)
    worker, page = deployment["spec"]["template"]["spec"]["containers"]
    assert page["args"] == ["serve"]
    assert all(page[part] == worker[part] for part in ("image", "env", "securityContext"))


def test_the_pod_gets_valid_settings_from_its_config_map_and_secret(manifests, monkeypatch):
    template = manifests["Deployment"]["spec"]["template"]
    (worker,) = template["spec"]["containers"]
    for variable in worker["env"]:
        monkeypatch.setenv(variable["name"], variable["valueFrom"]["secretKeyRef"]["key"])
    settings = load_settings(DEPLOY / "kubernetes/panemine.toml")

    assert settings.kafka["sasl.username"] == "username"
    assert settings.kafka["sasl.password"] == "password"
    assert worker["ports"][0]["containerPort"] == settings.metrics.port
    requested, limit = (
        int(worker["resources"][bound]["memory"].removesuffix("Gi")) << 30
        for bound in ("requests", "limits")
    )
    idle, query = 500e6 + 1.5 * settings.limits.window_bytes, 512 << 20  # as docs/scaling.md says
    assert requested > idle + query
    assert limit > idle + 6 * query
    assert template["spec"]["volumes"][0]["configMap"] == {
        "name": manifests["ConfigMap"]["metadata"]["name"]
    }
    labels = template["metadata"]["labels"]
    assert manifests["Service"]["spec"]["selector"] == labels
    assert manifests["PodDisruptionBudget"]["spec"]["selector"]["matchLabels"] == labels
