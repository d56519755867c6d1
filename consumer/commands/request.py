"""`panemine request`."""

from contextlib import suppress
from typing import Annotated

from cyclopts import Parameter

from consumer.client import Client, Refused
from consumer.client.requests import new_id, parse_request
from consumer.commands import terminal
from consumer.commands.options import (
    WEIGHTS,
    Config,
    Json,
    Output,
    QueryOptions,
    Seconds,
    WeightsOptions,
    as_options,
    settings_from,
)
from consumer.commands.results import print_result
from consumer.errors import BadSettings
from consumer.files.output import check_output, write_output
from consumer.files.weights import read_weights
from consumer.settings.weights import WeightsFile


def request(
    *,
    config: Config = None,
    query: QueryOptions,
    key: str | None = None,
    weight: Annotated[tuple[str, ...], Parameter(group=WEIGHTS)] = (),
    weights: WeightsOptions = WeightsOptions(),  # noqa: B008 - immutable
    id: str | None = None,
    wait_seconds: Seconds | None = None,
    output: Output = None,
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
    if output:
        check_output(output, [weights.weights, settings.weights.file, settings.catalog.file])
    fields = {"id": id or new_id(), "key": key, "query": query, "weights": what_if or None}
    try:
        asked = parse_request(fields, settings)
    except Refused as refusal:
        raise BadSettings(as_options(refusal.message).replace('"key"', "--key")) from None

    with Client(settings) as client, terminal.progress() as show:
        show("waiting for the answer")
        result = client.send(asked, wait_seconds)
    if output and not result.error:
        for sentence in write_output(output, [result.json()]):
            terminal.note(sentence)
    if json or not (output or result.error):
        print_result([part.value for part in result.parts], json)
    if result.error:
        raise Refused(**result.error)


def _item_and_weight(text: str) -> tuple[str, float]:
    item, _, number = text.rpartition("=")  # an item may have an = of its own
    with suppress(ValueError):
        if item:
            return item, float(number)
    raise BadSettings(f"--weight takes ITEM=WEIGHT, such as milk=1.2, not {text!r}")
