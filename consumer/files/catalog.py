"""A catalog, from a table with a row for each item."""

from consumer.errors import BadSettings
from consumer.files.lookups import Rows, open_lookup, rows_of
from consumer.files.source import File
from consumer.settings.catalog import CatalogSettings
from miner import Catalog

NAME = "name"


def read_catalog(settings: CatalogSettings, options: str = "catalog.") -> Catalog | None:
    """The catalog in `settings.file`, or None without one. `options` is as for `File`."""
    if settings.file is None:
        return None
    with open_lookup(settings.file, settings.encoding, settings.delimiter, options) as table:
        named = [settings.item_column, *filter(None, [settings.name_column])]
        header = table.find_header(named)
        if header is None:
            cells = ", ".join(map(repr, filter(None, table.require_header([]).cells)))[:400]
            raise BadSettings(
                f"{settings.file} has no header with {' and '.join(map(repr, named))}, "
                f"but {cells}: choose among those with {table.file.option('item_column')} and "
                f"{table.file.option('name_column')}"
            )
        item_place = header.places[0]
        places = {cell: at for at, cell in enumerate(header.cells) if cell and at != item_place}
        for cell in places:
            if header.cells.count(cell) > 1:
                raise table.file.fault(header.line, f"two columns are called {cell!r}")
        rows = rows_of(table, header, [item_place, *places.values()])
        columns = _columns(table.file, rows, list(places))
    if not any(columns.values()):
        raise BadSettings(f"{settings.file} has no names, nor any other values, for its items")
    if (name_place := header.place_of(settings.name_column or NAME)) not in (None, item_place):
        columns[NAME] = columns[header.cells[name_place or 0]]
    return Catalog(columns)


def _columns(file: File, rows: Rows, names: list[str]) -> dict[str, dict[str, str]]:
    """An item may come again, but not with another value."""
    columns: dict[str, dict[str, str]] = {name: {} for name in names}
    for line, (item, *cells) in rows:
        if not item:
            raise file.fault(line, "the row has no item")
        for (name, values), cell in zip(columns.items(), cells, strict=True):
            if cell and values.setdefault(item, cell) != cell:
                cause = f"the {name} of {item!r} is {cell[:60]!r}, but above {values[item][:60]!r}"
                raise file.fault(line, cause)
    return columns
