"""Where to listen, and who is let in."""

import hmac
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address
from urllib.parse import urlsplit

from consumer.errors import BadSettings

DEFAULT_PORT = 8765
TOKEN = re.compile(r"[\w.~+/=-]{16,}", re.ASCII)


@dataclass(frozen=True)
class Listener:
    """Raises `BadSettings` for an address that others can reach, unless it has a token."""

    host: str = "127.0.0.1"
    port: int = DEFAULT_PORT
    token: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.token is None and not _is_loopback(self.host):
            raise BadSettings(
                f"others can reach {self.host!r}, so it needs a token: "
                "set PANEMINE_TOKEN, or pass --new-token"
            )
        if self.token is not None and not TOKEN.fullmatch(self.token):
            raise BadSettings("a token is 16 or more letters, digits or any of . ~ + / = _ -")

    def address(self, port: int) -> str:
        """For a browser on this machine."""
        host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"

    def lacks_token(self, headers: Mapping[str, str]) -> bool:
        if self.token is None:
            return False
        scheme, _, given = headers.get("Authorization", "").partition(" ")
        is_bearer = scheme.lower() == "bearer" and given.isascii()
        return not (is_bearer and hmac.compare_digest(given, self.token))

    def is_misnamed(self, headers: Mapping[str, str]) -> bool:
        """With no token, whether we were called by a name that another site could point at us."""
        if self.token is not None:
            return False
        with suppress(ValueError):
            return not _is_loopback(urlsplit(f"//{headers.get('Host', '')}").hostname or "")
        return True


def is_from_another_site(headers: Mapping[str, str]) -> bool:
    """Whether a browser sent this for a page that isn't ours. Programs send neither header."""
    origin = headers.get("Origin")
    if origin is not None and origin.partition("://")[2] != headers.get("Host"):
        return True
    return headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none")


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"
