"""`panemine request`."""

import time
import uuid
from contextlib import suppress
from typing import Annotated, Any

from cyclopts import Parameter
from pydantic import ValidationError

from consumer.commands import terminal
from consumer.commands.options import (
    WEIGHTS,
    Config,
    Json,
    QueryOptions,
    Seconds,
    WeightsOptions,
    describe_options,
    settings_from,
)
from consumer.commands.results import print_result
from consumer.commands.sending import Sender
from consumer.commands.topics import Results, following_results, never_ran, partitions_of
from consumer.errors import BadSettings, Failure
from consumer.kafka.clients import Clients
from consumer.messages import Request
from consumer.reading.weights import read_weights
from consumer.settings import Settings
from consumer.settings.input import WeightsFile

SLACK_SECONDS = 30  # beyond the query's own limit: for a queue, a restore or a failover
NO_WORKER_SECONDS = 8


def request(
    *,
    config: Config = None,
    query: QueryOptions,
    key: str | None = None,
    weight: Annotated[tuple[str, ...], Parameter(group=WEIGHTS)] = (),
    weights: WeightsOptions = WeightsOptions(),  # noqa: B008 - immutable
    id: str | None = None,
    wait_seconds: Seconds | None = None,
    json: Json = False,
) -> None:
    """Ask the worker a query, wait, and print its answer.

    Args:
        key: Which window to mine, when per_key is on.
        weight: A what-if, as ITEM=WEIGHT, for this request alone. Repeat it for several.
        id: The request's id. Default: a new one.
        wait_seconds: Wait this long, even with no worker. Default: the query's timeout + 30.
    """
    settings = settings_from(config)
    what_if = read_weights(weights.laid_over(WeightsFile()), "--weights-")
    what_if |= dict(map(_item_and_weight, weight))
    try:
        asked = Request(
            id=id or uuid.uuid4().hex[:12], key=key, query=query, weights=what_if or None
        )
    except ValidationError as error:
        raise BadSettings(describe_options(error)) from None
    _check(asked, settings)

    clients = Clients(settings)
    sender = Sender(settings, clients)  # connects while the reader does
    with following_results(settings, clients, only_id=asked.id) as results:
        if not partitions_of(clients, sender.producer, settings.control_topic):
            raise never_ran(settings, settings.control_topic)
        value = asked.model_dump_json(exclude_unset=True, exclude_none=True).encode()
        sender.send(settings.control_topic, [value], [key], partition=0)  # so they stay in order
        sender.finish()
        with terminal.progress() as show:
            show("waiting for the answer")
            last, parts = _await(results, asked, settings, clients, wait_seconds)
    if json or last["status"] == "ok":
        print_result(parts, json)
    if last["status"] == "error":
        raise Failure(f"{last['error']['message']} ({last['error']['code']})")


def _item_and_weight(text: str) -> tuple[str, float]:
    item, _, number = text.rpartition("=")  # an item may have an = of its own
    with suppress(ValueError):
        if item:
            return item, float(number)
    raise BadSettings(f"--weight takes ITEM=WEIGHT, such as milk=1.2, not {text!r}")


def _check(asked: Request, settings: Settings) -> None:
    if settings.window.per_key and asked.key is None:
        raise BadSettings("per_key is on: pick a window with --key")
    if not settings.window.per_key and asked.key is not None:
        raise BadSettings("--key needs window.per_key: this worker has one window")
    if asked.weights and asked.query.kind != "weighted":
        raise BadSettings("weights apply only to --kind weighted")


def _await(
    results: Results, asked: Request, settings: Settings, clients: Clients, seconds: float | None
) -> tuple[dict[str, Any], list[bytes]]:
    started = time.monotonic()
    limit = seconds or asked.query.timeout_seconds + SLACK_SECONDS
    next_look = NO_WORKER_SECONDS
    while (answer := results.poll()) is None or answer[0]["trigger"] != "request":
        waited = time.monotonic() - started
        if waited > limit or (not seconds and waited > next_look):
            next_look += NO_WORKER_SECONDS
            later = f"Request {asked.id} stays queued, and its answer will go to the output topic"
            if not results.is_connected():
                if waited > limit:
                    raise Failure(f"the broker at {clients.servers} has gone away. {later}")
                continue
            if _has_no_worker(settings, clients):
                raise Failure(
                    f"no worker named {settings.name} is running, or it is still starting. {later}"
                )
            if waited > limit:
                raise Failure(f"no answer in {limit:g} s: raise --wait-seconds. {later}")
    return answer


def _has_no_worker(settings: Settings, clients: Clients) -> bool:
    from consumer.kafka.admin import KafkaAdmin

    try:
        return KafkaAdmin(clients).members(settings.name) == 0
    except Failure:
        return False  # we may not be allowed to ask
