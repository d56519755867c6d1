"""`panemine check`."""

from typing import Annotated

from cyclopts import Parameter, validators

from consumer.commands.options import Config, settings_from
from consumer.errors import Failure
from consumer.files.catalog import read_catalog
from consumer.files.weights import read_weights
from consumer.wording import counted


def check(
    *,
    config: Config = None,
    records: Annotated[int, Parameter(validator=validators.Number(gte=0))] = 5,
) -> None:
    """Check the settings, broker and topics, and show the baskets that would be read.

    It changes nothing.

    Args:
        records: How many of the newest records to show beside their baskets.
    """
    from consumer.commands.checkup import Checkup  # loads numba

    settings = settings_from(config)
    weights = read_weights(settings.weights)
    catalog = read_catalog(settings.catalog)
    settings.require_columns(catalog or ())
    checkup = Checkup(settings)
    partitions = checkup.topics()
    items = checkup.records(partitions, records)
    checkup.weights(weights, items)
    checkup.catalog(catalog, items)
    if checkup.problems:
        raise Failure(f"found {counted(len(checkup.problems), 'problem')}: {checkup.problems[0]}")
