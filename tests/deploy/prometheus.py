"""A real Prometheus on loopback."""

import json
import math
from urllib.parse import urlencode

import yaml

from tests.support.processes import Process, free_port, http_get
from tests.support.tools import tool


class Prometheus(Process):
    """With these workers for the targets of the config's one job, and a faster scrape."""

    def __init__(self, folder, config, workers):
        config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        (job,) = config["scrape_configs"]
        job.pop("dns_sd_configs", None)
        job["static_configs"] = [{"targets": [f"127.0.0.1:{worker.port}" for worker in workers]}]
        (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        self.port = free_port()
        # Debian's build would otherwise use the system's settings and data.
        paths = [f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/data"]
        super().__init__(
            [tool("prometheus"), *paths, f"--web.listen-address=127.0.0.1:{self.port}"]
        )

    def wait_ready(self):
        self.wait_until(lambda: http_get(self.port, "/-/ready")[0] == 200)

    def ask(self, path, **parameters):
        status, text = http_get(self.port, f"/api/v1/{path}?{urlencode(parameters)}")
        assert status == 200, f"{parameters}: {text}"
        return json.loads(text)["data"]

    def values(self, query):
        series = self.ask("query", query=query)["result"]
        return [value for one in series if math.isfinite(value := float(one["value"][1]))]
