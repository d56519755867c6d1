"""The settings that every text file has: of baskets, of weights or of a catalog."""

from typing import Annotated

from pydantic import AfterValidator


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError(f"there is no text encoding called {name!r}") from None
    return name


def _delimiter(text: str) -> str:
    delimiter = "\t" if text in ("tab", r"\t") else text
    if len(delimiter) != 1 or delimiter in '"\r\n ':
        raise ValueError("a delimiter is 'tab', or one character other than a quote or a space")
    return delimiter


Encoding = Annotated[str, AfterValidator(_encoding)]
Delimiter = Annotated[str, AfterValidator(_delimiter)]
