"""Logging in with OAuth tokens: from the user's own function, or signed for Amazon MSK."""

import logging
import os
import pkgutil
import re
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

from consumer.errors import BadSettings, Failure, Outage

log = logging.getLogger(__name__)

Token = tuple[Any, ...]
"""The token and its expiry in epoch seconds, then perhaps a principal and SASL extensions."""

MSK_IAM = "AWS_MSK_IAM"  # the Java client's name for it; on the wire ours is OAUTHBEARER
MECHANISM = ("sasl.mechanism", "sasl.mechanisms")
MSK_REGION = re.compile(r"\.kafka(?:-serverless)?\.([a-z0-9-]+)\.amazonaws\.com")
SHARED_SECONDS = 10.0
YEAR_SECONDS = 366 * 86_400


class Tokens:
    """The `oauth_cb` of all clients. Each calls it from a thread of its own, polled or not."""

    def __init__(self, fetch: Callable[[str | None], Token]) -> None:
        self._fetch = fetch
        self._lock = threading.Lock()
        self._token: Token = ("", 0.0)
        self._renew_at = 0.0

    def __call__(self, config: str | None) -> Token:
        try:
            return self.current(config)
        except Failure as failure:
            log.warning("%s", failure)  # the client would drop the reason
            raise

    def current(self, config: str | None) -> Token:
        """A fresh token or, while none can be had, one that is still valid. Else `Outage`."""
        with self._lock:
            if (now := time.time()) >= self._renew_at:
                try:
                    self._token = self._fetched(config)
                    self._renew_at = min(now + SHARED_SECONDS, (now + self._token[1]) / 2)
                except Outage:
                    if self._token[1] <= time.time():
                        raise
            return self._token

    def _fetched(self, config: str | None) -> Token:
        try:
            token = self._fetch(config)
        except Exception as error:
            raise Outage(f"could not get a token to log in to Kafka: {error!r}") from None
        match token:
            case (str(), int() | float() as expiry, *_) if 0 < expiry - time.time() < YEAR_SECONDS:
                return tuple(token)
        raise BadSettings(
            "kafka.oauth_cb must return a token and when it expires: "
            "in epoch seconds, within the coming year"
        )


def with_tokens(properties: Mapping[str, Any]) -> dict[str, Any]:
    """The `[kafka]` table as the client takes it: `oauth_cb`, if one is needed, is `Tokens`."""
    others = {name: value for name, value in properties.items() if name not in MECHANISM}
    if any(str(properties.get(name)).upper() == MSK_IAM for name in MECHANISM):
        if "oauth_cb" in properties:
            raise BadSettings(f"kafka.oauth_cb can't go with {MSK_IAM}, which makes its own tokens")
        fetch = _msk_signer(str(properties.get("bootstrap.servers")))
    elif "oauth_cb" in properties:
        fetch = _function(str(properties["oauth_cb"]))
    else:
        return dict(properties)
    login = {"sasl.mechanism": "OAUTHBEARER", "oauth_cb": Tokens(fetch)}
    return {"security.protocol": "SASL_SSL"} | others | login


def _function(name: str) -> Callable[[str | None], Token]:
    try:
        function: Callable[[str | None], Token] = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise BadSettings(
            f"kafka.oauth_cb must be module:function, installed or on PYTHONPATH: {error}"
        ) from None
    if not callable(function):
        raise BadSettings(f"kafka.oauth_cb must be module:function, and {name} is no function")
    return function


def _msk_signer(servers: str) -> Callable[[str | None], Token]:
    try:
        from aws_msk_iam_sasl_signer.MSKAuthTokenProvider import generate_auth_token
    except ImportError:
        raise BadSettings(f"{MSK_IAM} needs AWS's signer: pip install 'panemine[msk]'") from None
    named = MSK_REGION.search(servers)
    region = named[1] if named else os.getenv("AWS_REGION") or os.getenv("AWS_DEFAULT_REGION")
    if not region:
        raise BadSettings(f"{MSK_IAM} needs a region, and {servers} names none: set AWS_REGION")

    def sign(_: str | None) -> Token:
        try:
            token, expiry_ms = generate_auth_token(region)
        except AttributeError:  # how the signer reports it
            raise LookupError("found no AWS credentials") from None
        return token, expiry_ms / 1000

    return sign
