"""A column's cells as text, as truth values, or as lists."""

import polars as pl

from miner.frames.columns import BadRow

TRUE = ("true", "t", "yes", "y", "x")
FALSE = ("false", "f", "no", "n", "", "?", "na", "nan", "null")

# A quoted member of a list, and a whole list, as Python, JSON or PostgreSQL writes them.
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_BRACKETED = rf"^[\[{{](?:{_QUOTED}|[^\[\]{{}}])*[\]}}]$"


def is_list(column: pl.Series) -> bool:
    return isinstance(column.dtype, pl.List | pl.Array)


def as_text(column: pl.Series) -> pl.Series:
    """Null where a cell is missing. 12.0 is 12: one missing value makes floats of integers."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    try:
        if not column.dtype.is_nested():
            return column.cast(pl.String)
    except pl.exceptions.PolarsError:
        pass
    raise BadRow(0, f"{column.name!r} holds {column.dtype}, not text or numbers")


def as_truth(column: pl.Series) -> pl.Series:
    """Whether each cell is true or above 0. Null where it is neither a flag nor a number."""
    if column.dtype == pl.Boolean:
        return column.fill_null(False)
    if column.dtype.is_numeric():
        return (column.cast(pl.Float64).fill_nan(None) > 0).fill_null(False)
    texts = as_text(column).fill_null("")
    truths = {text: _truth(text.strip().lower()) for text in texts.unique().to_list()}
    if None in truths.values():
        return texts.replace_strict(truths, return_dtype=pl.Boolean)
    return texts.is_in([text for text, truth in truths.items() if truth])


def _truth(text: str) -> bool | None:
    if text in TRUE or text in FALSE:
        return text in TRUE
    try:
        return float("".join(text.replace(",", "").split())) > 0  # marks don't change the sign
    except ValueError:
        return None


def split(texts: pl.Series, separator: str) -> pl.Series:
    """Each cell's parts, trimmed. `['a', 'b']` and `{a,b}` lose their brackets and quotes."""
    lists = texts.str.split(separator)
    if (is_bracketed := texts.str.contains(_BRACKETED).fill_null(False)).any():
        bare = rf"""[^\s'"{pl.escape_regex(separator)}][^{pl.escape_regex(separator)}]*"""
        inner = texts.str.slice(1).str.head(-1)
        members = inner.str.extract_all(f"{_QUOTED}|{bare}").list.eval(_unquoted(pl.element()))
        lists = members.zip_with(is_bracketed, lists)
    return lists.list.eval(pl.element().str.strip_chars())


def _unquoted(member: pl.Expr) -> pl.Expr:
    inner = member.str.slice(1).str.head(-1).str.replace_all(r"\\(.)", "$1")
    from_json = member.str.json_path_match("$").fill_null(inner)
    return (
        pl.when(member.str.starts_with('"'))
        .then(from_json)
        .when(member.str.starts_with("'"))
        .then(inner)
        .when(~member.str.strip_chars().is_in(["None", "null", "NULL", "nan"]))
        .then(member)
    )
