"""Options that several commands share."""

import re
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from cyclopts import Group, Parameter, validators
from pydantic import ValidationError

from consumer.commands import terminal
from consumer.settings import Settings, WindowSettings, load_settings
from consumer.settings.catalog import CatalogSettings
from consumer.settings.section import Section
from consumer.settings.text_files import Delimiter, Encoding
from consumer.settings.weights import WeightsFile
from miner import Query

Table = TypeVar("Table", bound=Section)

Config = Annotated[
    Path | None,
    Parameter(
        alias="-c",
        env_var="PANEMINE_CONFIG",
        help="The settings file. PANEMINE_ variables override it, or stand in for it.",
    ),
]
Data = Annotated[
    list[Path],
    Parameter(
        help="CSV, Parquet, Excel, JSON or .dat files, folders or globs, or - for standard input."
    ),
]
Json = Annotated[bool, Parameter(help="Print one result message a line, and nothing else.")]
Output = Annotated[
    Path | None,
    Parameter(alias="-o", help="Write the result to this .csv, .parquet, .json or .jsonl file."),
]
Seconds = Annotated[float, Parameter(validator=validators.Number(gt=0))]

QUERY = Group("Query", sort_key=1)
WEIGHTS = Group("Weights", sort_key=3)
CATALOG = Group("Catalog", sort_key=4)
FILE = Group("Reading the files", sort_key=5)
QueryOptions = Annotated[Query, Parameter(name="*", group=QUERY)]

FIELDS = {*Query.model_fields, *WindowSettings.model_fields, "default_weight"}
FIELD_NAME = re.compile(r"(?<![\w'])[a-z]+(_[a-z]+)+(?![\w'])")


@Parameter(name="*", group=WEIGHTS)
class WeightsOptions(Section):
    weights: Path | None = None
    """A CSV, Parquet or Excel file of item and weight."""
    weights_item_column: str | None = None
    """The header of the items, in a file with more than two columns."""
    weights_weight_column: str | None = None
    """The header of the weights."""
    weights_delimiter: Delimiter | None = None
    """Between its cells. Default: the one that the file uses."""
    weights_decimal: Literal[".", ","] | None = None
    """Its decimal mark, where the numbers leave that open."""
    weights_encoding: Encoding | None = None
    """Its text encoding. Default: utf-8."""

    def laid_over(self, settings: WeightsFile) -> WeightsFile:
        return _laid_over(self, "weights", WeightsFile() if self.weights else settings)


@Parameter(name="*", group=CATALOG)
class CatalogOptions(Section):
    catalog: Path | None = None
    """A table of item, name, and any other columns, which --by can mine."""
    catalog_item_column: str | None = None
    """The header of the items. Default: item."""
    catalog_name_column: str | None = None
    """The header of the names. Default: name."""
    catalog_delimiter: Delimiter | None = None
    """Between its cells. Default: the one that the file uses."""
    catalog_encoding: Encoding | None = None
    """Its text encoding. Default: utf-8."""

    def laid_over(self, settings: CatalogSettings) -> CatalogSettings:
        return _laid_over(self, "catalog", CatalogSettings() if self.catalog else settings)


def _laid_over(options: Section, prefix: str, settings: Table) -> Table:
    """The option that is only `prefix` gives the file, which is then read on its own terms."""
    given = {
        name.removeprefix(prefix).removeprefix("_") or "file": value
        for name, value in options.model_dump(exclude_none=True).items()
    }
    return settings.model_copy(update=given)


def settings_from(config: Path | None) -> Settings:
    """Load the settings, and keep their secrets off the terminal from now on."""
    settings = load_settings(config)
    terminal.hide(settings.secrets())
    if "debug" in settings.kafka:
        terminal.show_client_log()
    return settings


def describe_options(error: ValidationError) -> str:
    """A model's complaints, with its fields spelt as the options that they are."""
    problems = []
    for problem in error.errors():
        text = as_options(problem["msg"].removeprefix("Value error, "))
        option = _option(str(problem["loc"][0])) if problem["loc"] else ""
        problems.append(text if option in text else f"{option}: {text}")
    return "; ".join(problems)


def as_options(message: str) -> str:
    """With the names of fields as options. A user's own names, as in a condition, stay."""
    return FIELD_NAME.sub(lambda name: _option(name[0]) if name[0] in FIELDS else name[0], message)


def _option(field: str) -> str:
    return "--" + field.replace("_", "-")
