"""What each of the demo's scenarios sends, mines and shows."""

from collections.abc import Callable
from typing import Literal, NamedTuple, Protocol

from consumer.demo.service import Service
from consumer.demo.shop import Shop

ScenarioName = Literal["shop", "incident"]
ROWS = 10


class Source(Protocol):
    def baskets(self, count: int, seconds: float) -> list[list[str]]: ...

    def status(self, seconds: float) -> str: ...


class Listing(NamedTuple):
    """How one schedule's result is shown. With no columns, its rows are causes."""

    meaning: str
    colour: str
    columns: tuple[str, ...] = ()


class Scenario(NamedTuple):
    source: Callable[[], Source]
    # The embedded broker drops what is past 5 MiB a partition: over ten seconds, at these rates.
    baskets_a_second: int
    settings: str
    listings: dict[str, Listing]  # by schedule
    commands: tuple[str, ...]


_SHOP_SETTINGS = f"""
[window]
panes = 8
pane_baskets = 2500

[[schedule]]
id = "closed"
every_panes = 1
query = {{ kind = "closed", top_k = {ROWS}, min_length = 2 }}

[[schedule]]
id = "weighted"
every_panes = 1
query = {{ kind = "weighted", top_k = {ROWS}, min_length = 2 }}

[[schedule]]
id = "changing"
every_panes = 2
query = {{ kind = "causes", recent_panes = 2 }}

[[schedule]]
id = "partners"
every_panes = 4
query = {{ kind = "partners", per_item = 3 }}
"""

_INCIDENT_SETTINGS = """
[input]
fields = ["*"]

[window]
panes = 120
pane_baskets = 1250

[[schedule]]
id = "errors"
every_panes = 1
query = { kind = "causes", target_where = "status = 'ERROR'", recent_panes = 4, examples = 2 }

[[schedule]]
id = "slow"
every_panes = 1
query = { kind = "causes", target_where = "duration_ms > 1000", recent_panes = 4, examples = 2 }
"""

SCENARIOS: dict[ScenarioName, Scenario] = {
    "shop": Scenario(
        Shop,
        5000,
        _SHOP_SETTINGS,
        {
            "closed": Listing("bought together most", "cyan", ("count", "support")),
            "weighted": Listing("worth the most", "magenta", ("count", "weighted_count")),
        },
        (
            "panemine request --kind rules --min-support 0.02 --top-k 10",
            "panemine request --kind contrast --recent-panes 2 --min-count 50",
            "panemine watch --id closed",
        ),
    ),
    "incident": Scenario(
        Service,
        2500,
        _INCIDENT_SETTINGS,
        {
            "errors": Listing("why more requests fail", "red"),
            "slow": Listing("why more take over a second", "yellow"),
        },
        (
            "panemine request --kind causes --target status=ERROR --examples 1",
            "panemine watch --id errors",
        ),
    ),
}
