"""A result's columns as a frame."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas
    import polars


def to_pandas(columns: Mapping[str, Any]) -> "pandas.DataFrame":
    """Each column is a list or an array."""
    try:
        import pandas
    except ImportError as error:
        raise ImportError("to_pandas needs pandas: pip install 'panemine[pandas]'") from error
    return pandas.DataFrame(dict(columns))


def to_polars(columns: Mapping[str, Any]) -> "polars.DataFrame":
    """Each column is a list or an array. NaN becomes null."""
    import polars

    return polars.DataFrame(dict(columns), nan_to_null=True, strict=False, infer_schema_length=None)
