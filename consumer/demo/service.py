"""A made-up web shop's requests, as a tracer would describe them. Now and then something breaks."""

import random
from typing import NamedTuple

ROUTES = {
    "storefront": ("/", "/product", "/offers"),
    "search": ("/search", "/suggest"),
    "basket": ("/basket", "/basket/add"),
    "checkout": ("/pay", "/invoice"),
}
REGIONS = ("eu-west", "eu-north", "us-east", "ap-south")
BUILDS = {"2.3.0": "5f1c", "2.3.1": "a9e2", "2.4.0": "c07d"}
CLIENTS = ("web", "android", "ios")
USUAL_FAILURES = 0.008
FLAKY_ROUTE, FLAKY_FAILURES = "/invoice", 0.12
CHANCE_IN_AN_INCIDENT = 0.3
CALM_SECONDS, INCIDENT_SECONDS = 12, 10


class Incident(NamedTuple):
    story: str
    culprit: frozenset[str]
    is_slow: bool  # rather than failing


INCIDENTS = (
    Incident(
        "release 2.4.0 fails in eu-west",
        frozenset({"service.version=2.4.0", "cloud.region=eu-west"}),
        is_slow=False,
    ),
    Incident(
        "search is slow on android",
        frozenset({"service.name=search", "client=android"}),
        is_slow=True,
    ),
)


class Service:
    """One route is always flaky, and each version has one build."""

    def __init__(self, seed: int = 0) -> None:
        self._random = random.Random(seed)

    def baskets(self, count: int, seconds: float) -> list[list[str]]:
        """`count` requests, as they are `seconds` after the start."""
        return self.requests(count, incident_at(seconds))

    def requests(self, count: int, incident: Incident | None) -> list[list[str]]:
        return [self._request(incident) for _ in range(count)]

    def status(self, seconds: float) -> str:
        incident = incident_at(seconds)
        return f"planted: {incident.story}" if incident else "all is well"

    def _request(self, incident: Incident | None) -> list[str]:
        chance = self._random
        service, version = chance.choice(list(ROUTES)), chance.choice(list(BUILDS))
        route = chance.choice(ROUTES[service])
        items = [
            f"service.name={service}",
            f"service.version={version}",
            f"vcs.ref.head.revision={BUILDS[version]}",
            f"http.route={route}",
            f"cloud.region={chance.choice(REGIONS)}",
            f"client={chance.choice(CLIENTS)}",
            f"trace_id={chance.getrandbits(128):032x}",
        ]
        fails = chance.random() < (FLAKY_FAILURES if route == FLAKY_ROUTE else USUAL_FAILURES)
        duration = chance.lognormvariate(4.5, 0.9)
        if incident and incident.culprit <= {*items} and chance.random() < CHANCE_IN_AN_INCIDENT:
            fails, duration = fails or not incident.is_slow, duration + 1500 * incident.is_slow
        return [*items, f"status={'ERROR' if fails else 'OK'}", f"duration_ms={duration:.0f}"]


def incident_at(seconds: float) -> Incident | None:
    turn, since = divmod(seconds, CALM_SECONDS + INCIDENT_SECONDS)
    return INCIDENTS[int(turn) % len(INCIDENTS)] if since >= CALM_SECONDS else None
