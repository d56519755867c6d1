"""A message's headers."""

from typing import Any

Headers = list[tuple[str, str | bytes | None]]


def headers_of(message: Any) -> Headers | None:
    """None also if a name isn't UTF-8: the client then can't give any."""
    try:
        headers: Headers | None = message.headers()
    except (UnicodeError, SystemError):
        return None
    return headers
