import pytest

from consumer.errors import Failure
from consumer.settings import MetricsSettings
from consumer.telemetry.metrics import Metrics
from consumer.telemetry.server import serve
from tests.support.processes import http_get

ANY_PORT = MetricsSettings(port=0)


def well():
    return None


def test_metrics_are_scraped_and_known_labels_start_at_zero():
    metrics = Metrics()
    metrics.baskets.inc(3)
    with serve(ANY_PORT, metrics.registry, well, well) as port:
        status, text = http_get(port, "/metrics")
    assert status == 200
    assert "\npanemine_baskets_total 3.0\n" in text
    assert '\npanemine_dead_letters_total{reason="late"} 0.0\n' in text
    assert '\npanemine_results_total{status="error",trigger="schedule"} 0.0\n' in text
    assert "_created" not in text


def test_each_probe_gives_its_own_reason():
    troubles = {"unready": "restoring"}
    probes = (lambda: troubles.get("unhealthy"), lambda: troubles.get("unready"))
    with serve(ANY_PORT, Metrics().registry, *probes) as port:
        assert http_get(port, "/healthz") == (200, "ok\n")
        assert http_get(port, "/readyz?verbose") == (503, "restoring\n")
        troubles = {"unhealthy": "stuck"}
        assert http_get(port, "/healthz") == (503, "stuck\n")
        assert http_get(port, "/readyz") == (200, "ok\n")
        assert http_get(port, "/")[0] == 404


def test_a_port_in_use_is_named_and_is_free_again_afterwards():
    registry = Metrics().registry
    with serve(ANY_PORT, registry, well, well) as port:
        same = MetricsSettings(port=port)
        message = rf"port {port}: Address already in use.*metrics\.port"
        with pytest.raises(Failure, match=message), serve(same, registry, well, well):
            pass
    with serve(same, registry, well, well):
        assert http_get(port, "/healthz")[0] == 200
